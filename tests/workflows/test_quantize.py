import json

import numpy as np
import pytest
from PIL import Image, ImageCms
from sklearn.cluster import KMeans
from sklearn.datasets import load_sample_image

from centroidal.cli import main
from centroidal.workflows.quantize.quantize import quantize

PHOTO = load_sample_image("china.jpg")[::4, ::4]
SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


def test_pixels_take_the_nearest_colour_and_the_error_is_below_scikit_learns():
    result = quantize(PHOTO, 16)
    squares = ((PHOTO[:, :, None].astype(int) - result.codebook) ** 2).sum(axis=-1)
    assert np.array_equal(result.codes, squares.argmin(axis=-1))
    assert result.mse == pytest.approx(squares.min(axis=-1).mean() / 3)
    peer = KMeans(16, random_state=0).fit(PHOTO.reshape(-1, 3).astype(float))
    assert result.mse <= peer.inertia_ / PHOTO.size
    assert np.array_equal(result.codes, quantize(PHOTO, 16, n_threads=1).codes)


def test_the_command_writes_an_upright_palette_image(tmp_path, capsys):
    source, out, exif = tmp_path / "in.jpg", tmp_path / "new" / "out.png", Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(PHOTO).save(source, exif=exif, icc_profile=SRGB)
    assert main(["quantize", str(source), "--colors", "8", "--out", str(out), "--json"]) == 0
    answer = json.loads(capsys.readouterr().out)
    with Image.open(out) as written, Image.open(source) as read:
        assert (written.mode, len(written.getpalette())) == ("P", 24)
        assert (written.info["icc_profile"], dict(written.getexif())) == (SRGB, {})
        gaps = np.asarray(written.convert("RGB"), float) - np.rot90(np.asarray(read), -1)
    assert answer["mse"] == pytest.approx(np.mean(gaps**2))
    assert answer["output_bytes"] == out.stat().st_size


@pytest.mark.parametrize("colors", [3, 16])
def test_clear_translucent_and_opaque_pixels_stay_so(tmp_path, colors):
    alpha = np.broadcast_to(np.linspace(-200, 600, PHOTO.shape[1]).clip(0, 255), PHOTO.shape[:2])
    pixels = np.dstack([PHOTO, alpha.astype(np.uint8)])
    result = quantize(pixels, colors)
    result.save(tmp_path / "out.png")
    with Image.open(tmp_path / "out.png") as written:
        found = np.asarray(written.convert("RGBA"))
    assert len(result.codebook) == colors
    assert np.array_equal(found, result.decode())
    for level in (0, 255):
        assert np.array_equal(found[..., 3] == level, pixels[..., 3] == level)

    def over(rgba, background):
        return background + (rgba[..., :3] - background) * (rgba[..., 3:] / 255)

    errors = [(over(found, shade) - over(pixels, shade)) ** 2 for shade in (0.0, 255.0)]
    assert result.mse == pytest.approx(np.mean(errors), rel=1e-4)


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGB", "RGBA", "CMYK"])
def test_few_colours_are_kept_exactly(mode):
    pixels = np.array([[[9, 8, 7, 1], [0, 99, 0, 255], [255, 255, 255, 90]]], np.uint8)
    image = Image.fromarray(pixels).convert(mode)
    result = quantize(image)
    expected = np.asarray(image.convert("RGBA"))[..., : result.codebook.shape[1]]
    assert (result.decode().tolist(), result.mse) == (expected.tolist(), 0)


@pytest.mark.parametrize("shape", [(600,), (600, 5), (20, 30, 3)])
def test_any_vectors(shape):
    vectors = np.random.default_rng(0).normal(size=shape)
    result = quantize(vectors, 300)
    assert (result.codes.dtype, len(result.codebook)) == (np.uint16, 300)
    assert result.decode().shape == shape
    assert result.mse == pytest.approx(np.mean((result.decode() - vectors) ** 2))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("in.png --out in.png", "overwrite the input"),
        ("in.png --out a.jpg", "end in .png"),
        ("in.png --colors 257", "at most 256"),
        ("none.png", "No such file"),
        ("text.png", "not a picture"),
        ("cut.png", "damaged"),
        ("film.gif", "several frames"),
    ],
)
def test_mistakes_get_one_line(tmp_path, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(tmp_path)
    image = Image.fromarray(PHOTO)
    image.save("in.png")
    image.save("film.gif", append_images=[image.rotate(180)], save_all=True)
    (tmp_path / "text.png").write_text("x,y")
    (tmp_path / "cut.png").write_bytes((tmp_path / "in.png").read_bytes()[:999])
    assert main(["quantize", *arguments.split()]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert len(list(tmp_path.iterdir())) == 4

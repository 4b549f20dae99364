"""Each picture is read as a viewer shows it."""

import io
import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageOps, PngImagePlugin, TiffImagePlugin

from centroidal import quantize
from centroidal.tables.images import read_picture

PIXELS = np.kron(np.arange(18, dtype=np.uint8).reshape(2, 3, 3) * 14, np.ones((16, 16, 1), "u1"))


def gaps(picture, expected):
    return np.abs(picture.pixels[..., :3] - np.asarray(expected, int))


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "WEBP", "AVIF", "TIFF"])
def test_a_turned_picture_is_set_upright_and_the_callers_is_left_alone(tmp_path, kind):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(PIXELS).save(path := tmp_path / "picture", kind, exif=exif)
    with Image.open(path) as image:
        size = image.size
        for source in (path, image):
            assert gaps(read_picture(source), np.rot90(PIXELS, -1)).mean() < 3
        assert image.size == size


@pytest.mark.parametrize("kind", ["BMP", "GIF", "PPM"])
def test_the_other_formats(tmp_path, kind):
    Image.fromarray(PIXELS).save(tmp_path / "picture", kind)
    assert not gaps(read_picture(tmp_path / "picture"), PIXELS).any()


@pytest.mark.parametrize(
    ("depth", "color_type", "row", "key"),
    [
        (1, 0, "80", "0001"),
        (2, 0, "90", "0002"),
        (4, 0, "f3", "000f"),
        (16, 0, "12341235", "1234"),
        (16, 2, "123456789abc 34007800bc00", "123456789abc"),
    ],
)
def test_a_pngs_clear_colour_at_any_depth(tmp_path, depth, color_type, row, key):
    with (path := tmp_path / "two.png").open("wb") as file:
        file.write(b"\x89PNG\r\n\x1a\n")
        for name, content in [
            (b"IHDR", struct.pack(">2I5B", 2, 1, depth, color_type, 0, 0, 0)),
            (b"tRNS", bytes.fromhex(key)),
            (b"IDAT", zlib.compress(bytes.fromhex("00" + row))),
            (b"IEND", b""),
        ]:
            PngImagePlugin.putchunk(file, name, content)
    assert read_picture(path).pixels[0, :, 3].tolist() == [0, 255]


def grey_tiff(bits, photometric, row, odd=()):
    tags = {256: 2, 257: 1, 258: bits, 262: photometric, 273: 86 + 12 * len(odd), 279: len(row)}
    tags |= odd
    entries = b"".join(struct.pack("<2H2I", tag, 3, 1, value) for tag, value in tags.items())
    return b"II*\0" + struct.pack("<IH", 8, len(tags)) + entries + bytes(4) + row


@pytest.mark.parametrize(
    "content",
    [
        grey_tiff(16, 1, struct.pack("<2H", 13107, 65535)),
        grey_tiff(16, 0, struct.pack("<2H", 52428, 0)),
        grey_tiff(12, 1, bytes.fromhex("333fff")),
        b"P2 2 1 1000 200 1000",
    ],
    ids=["16 bits", "white is zero", "12 bits", "PGM"],
)
def test_deep_grey_is_scaled(tmp_path, content):
    (tmp_path / "picture").write_bytes(content)
    assert read_picture(tmp_path / "picture").pixels[0, :, 0].tolist() == [51, 255]


@pytest.mark.parametrize("dtype", [np.int32, np.float32])
def test_values_of_unknown_range_are_refused(dtype):
    with pytest.raises(ValueError, match="32-bit"):
        read_picture(Image.fromarray(np.array([[0, 255]], dtype)))


def test_lab_is_opaque():
    assert read_picture(Image.new("LAB", (1, 1), 100)).pixels[0, 0, 3] == 255


def profile(space, connection, tag, content):
    header = struct.pack(">I4xI", 144 + len(content), 0x02100000) + b"scnr" + space + connection
    header = (header + bytes(12) + b"acsp").ljust(128, b"\0")
    return header + struct.pack(">I4s2I", 1, tag, 144, len(content)) + content


def test_a_grey_profile_is_applied():
    image = Image.new("LA", (1, 1), (128, 90))
    image.info["icc_profile"] = profile(b"GRAY", b"XYZ ", b"kTRC", b"curv" + bytes(8))  # linear
    picture = read_picture(image)
    assert gaps(picture, 188).max() <= 1
    assert (picture.pixels[0, 0, 3], picture.space.profile) == (90, None)


def test_a_cmyk_profile_is_applied(tmp_path):
    ramp, identity = bytes(range(256)), np.eye(3).astype(int).ravel() << 16
    table = b"mft1" + bytes([0, 0, 0, 0, 4, 3, 2, 0]) + struct.pack(">9i", *identity)
    lightness = [255, 0] * 4 + [128, 0] * 4  # Its cyan prints mid-grey, and its black black.
    table += ramp * 4 + b"".join(bytes([value, 128, 128]) for value in lightness) + ramp * 3
    inks = profile(b"CMYK", b"Lab ", b"A2B0", table)
    Image.new("CMYK", (8, 8), (255, 0, 0, 0)).save(tmp_path / "cyan.jpg", icc_profile=inks)
    assert gaps(read_picture(tmp_path / "cyan.jpg"), 119).max() <= 2


def test_a_pngs_gamma_is_kept(tmp_path):
    chunks = PngImagePlugin.PngInfo()
    chunks.add(b"gAMA", struct.pack(">I", 100_000))
    chunks.add(b"cHRM", struct.pack(">8I", 31270, 32900, 68000, 32000, 26500, 69000, 15000, 6000))
    Image.fromarray(PIXELS).save(tmp_path / "in.png", pnginfo=chunks)
    quantize(tmp_path / "in.png").save(tmp_path / "out.png")
    with Image.open(tmp_path / "in.png") as before, Image.open(tmp_path / "out.png") as after:
        assert after.info == before.info
        assert after.info["gamma"] == 1


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("kind", ["PNG", "JPEG", "WEBP", "AVIF", "TIFF", "PPM"])
def test_damage_is_an_error_that_names_the_file(tmp_path, kind):
    Image.fromarray(PIXELS).save(whole := io.BytesIO(), kind)
    path, messages = tmp_path / "picture", []
    for position in range(0, min(whole.tell(), 400), 3):
        path.write_bytes(whole.getvalue()[:position] + b"\1" + whole.getvalue()[position + 1 :])
        try:
            read_picture(path)
        except ValueError as error:
            messages.append(str(error))
    assert messages
    assert all(message.startswith(str(path)) for message in messages)


def test_big_endian_deep_grey(tmp_path):
    Image.fromarray(np.array([[13107, 65535] * 64] * 128, ">u2")).save(tmp_path / "deep.tif")
    assert read_picture(tmp_path / "deep.tif").pixels[0, :2, 0].tolist() == [51, 255]


def exif_with(*entries):
    """Turned by a quarter, with further entries of a tag, a type, a count and a value."""
    entries = sorted([(0x0112, 3, 1, 6), *entries])
    packed = b"".join(struct.pack("<2H2I", *entry) for entry in entries)
    return b"Exif\0\0II*\0" + struct.pack("<IH", 8, len(entries)) + packed + bytes(4)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", ["PNG", "JPEG", "WEBP"])
@pytest.mark.parametrize(
    "entry",
    [(0x011A, 2, 3, 0x3237), (0x010F, 11, 1, 7), (0x0128, 4, 1, 2**31), (0x8769, 4, 1, 9999)],
    ids=["text for a number", "a number for text", "too large", "a pointer to nowhere"],
)
def test_an_odd_exif_tag_is_passed_over(tmp_path, kind, entry):
    Image.fromarray(PIXELS).save(tmp_path / "picture", kind, exif=exif_with(entry))
    assert gaps(read_picture(tmp_path / "picture"), np.rot90(PIXELS, -1)).mean() < 3


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "WEBP"])
def test_unreadable_exif_is_passed_over(tmp_path, kind):
    Image.fromarray(PIXELS).save(tmp_path / "picture", kind, exif=b"Exif\0\0nonsense")
    assert gaps(read_picture(tmp_path / "picture"), PIXELS).mean() < 3


@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_orientation(orientation):
    image = Image.fromarray(PIXELS)
    image.getexif()[0x0112] = orientation
    assert not gaps(read_picture(image), ImageOps.exif_transpose(image)).any()


def save_pages(path, *pages):
    with TiffImagePlugin.AppendingTiffWriter(path, new=True) as file:
        for pixels, tags in pages:
            Image.fromarray(pixels).save(file, "TIFF", tiffinfo=tags)
            file.newFrame()
    return path


@pytest.mark.parametrize("mark", [{254: 1}, {254: 4}, {255: 2}])
def test_a_tiffs_thumbnail_is_no_page(tmp_path, mark):
    page, thumbnail = (PIXELS, {}), (PIXELS[::8, ::8, 0], mark)
    for pages in ([page, thumbnail], [thumbnail, page, thumbnail]):
        assert not gaps(read_picture(save_pages(tmp_path / "picture", *pages)), PIXELS).any()
    with pytest.raises(ValueError, match="several frames"):
        read_picture(save_pages(tmp_path / "picture", page, thumbnail, page))


@pytest.mark.parametrize("tag", [700, 34665, 40965])
def test_an_odd_tag_in_a_tiff_is_passed_over(tmp_path, tag):
    (tmp_path / "picture").write_bytes(grey_tiff(8, 1, b"\1\2", {274: 3, tag: 9}))
    assert read_picture(tmp_path / "picture").pixels[0, :, 0].tolist() == [2, 1]

"""Pictures in, as RGBA pixels the right way up, and palette PNGs out."""

import io
import itertools
import os
import struct
import warnings
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageCms, PngImagePlugin, TiffImagePlugin, UnidentifiedImageError
from PIL.ExifTags import Base as Tag

from centroidal.runtime.memory import require_memory
from centroidal.tables.replacing import replacing

# Pillow knows more, but hands some of them to other programs.
_FORMATS = ("PNG", "JPEG", "WEBP", "AVIF", "TIFF", "BMP", "GIF", "PPM")
# What its decoders raise for a damaged file.
_DAMAGE = (OSError, SyntaxError, EOFError, RuntimeError, TypeError, struct.error)
_BYTES_PER_PIXEL = 24
# By PNG raw mode: Pillow scales these pixels to 8 bits, but not the colour that stands for clear.
_KEY_SCALES = {"1": 255, "L;2": 85, "L;4": 17, "RGB;16B": 1 / 256}
_WHITE_IS_ZERO = 0
# How a TIFF marks thumbnails and masks, in its newer tag and in its older one.
_ASIDES, _REDUCED = (1, 3, 4, 5, 6, 7, 9), 2
_TURNS = {  # by EXIF orientation
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


class ColorSpace(NamedTuple):
    """What the RGB values mean. With none of these, they are sRGB."""

    profile: bytes | None = None
    gamma: float | None = None
    chromaticity: tuple[float, ...] | None = None


class Picture(NamedTuple):
    pixels: NDArray[np.uint8]  # height x width x RGBA
    space: ColorSpace


def read_picture(source: str | os.PathLike[str] | Image.Image) -> Picture:
    if isinstance(source, Image.Image):
        return _as_picture(source)
    with Path(source).open("rb") as file, warnings.catch_warnings():
        # Free memory is checked instead.
        warnings.simplefilter("ignore", Image.DecompressionBombWarning)
        warnings.filterwarnings("ignore", module="PIL.TiffImagePlugin")  # about odd tags
        try:
            frames = _frames(Image.open(file, formats=_FORMATS))
            if len(frames) > 1:
                raise ValueError("it has several frames; save one as a still picture")
            image = Image.open(file, formats=_FORMATS)  # Seeking leaves other frames' details.
            image.seek(frames[0])
            if image.format == "TIFF":
                _drop_other_tags(image)
            return _as_picture(image)
        except UnidentifiedImageError:
            raise ValueError(f"{source} is not a picture in {', '.join(_FORMATS)}") from None
        except (ValueError, Image.DecompressionBombError) as error:
            raise ValueError(f"{source} cannot be read: {error}") from None
        except _DAMAGE as error:
            raise ValueError(f"{source} is damaged: {error}") from None


def _frames(image: Image.Image) -> Sequence[int]:
    """Those that are pictures in their own right."""
    if image.format == "MPO":  # A phone's JPEG holds previews or depth maps as further frames.
        return [0]
    if not isinstance(image, TiffImagePlugin.TiffImageFile):
        return range(getattr(image, "n_frames", 1))
    pages, has_nested = [], Tag.SubIFDs in image.tag_v2
    for page in itertools.count():
        # Pillow reads a page's tags before it finds that it cannot show the page.
        with suppress(*_DAMAGE, ValueError):
            image.seek(page)
        if image.tell() != page:
            break
        tags = image.tag_v2
        is_aside = tags.get(Tag.NewSubfileType) in _ASIDES or tags.get(Tag.SubfileType) == _REDUCED
        if Tag.ImageWidth in tags and not is_aside:
            pages.append(page)
    if has_nested and not pages:
        raise ValueError("only its thumbnail can be read, as in a camera's raw file; export it")
    return pages or [0]


def _drop_other_tags(tiff: Image.Image) -> None:
    """Loading would follow and rewrite them, and fail on odd ones."""
    if not isinstance(tiff.info.get("xmp", b""), bytes):
        del tiff.info["xmp"]
    exif = tiff.getexif()
    for tag in set(exif) - {Tag.Orientation}:
        del exif[tag]


def _upright(image: Image.Image) -> Image.Image:
    """A copy. Pillow's `exif_transpose` also rewrites the other tags, and fails on odd ones."""
    image.load()  # This turns a TIFF, and drops its tag.
    turn = None
    with suppress(*_DAMAGE, ValueError):  # Viewers pass over EXIF data that they cannot read.
        turn = _TURNS.get(image.getexif().get(Tag.Orientation, 1))
    return image.copy() if turn is None else image.transpose(turn)


def _as_picture(given: Image.Image) -> Picture:
    require_memory(_BYTES_PER_PIXEL * given.width * given.height, "This picture", "Scale it down.")
    tiles = getattr(given, "tile", None) if given.format == "PNG" else None  # gone once loaded
    key_scale = _KEY_SCALES.get(tiles[0][3]) if tiles else None
    image = _upright(given)
    if key_scale and "transparency" in image.info:
        key = (np.array(image.info["transparency"]) * key_scale).clip(0, 255).astype(int).tolist()
        image.info["transparency"] = tuple(key) if image.mode == "RGB" else key
    if image.mode in ("I", "F") or image.mode.startswith("I;16"):
        image = _in_eight_bits(image, given)
    return _in_rgb(image, given.info)


def _in_eight_bits(image: Image.Image, given: Image.Image) -> Image.Image:
    """Deep grey, which Pillow would clip to 255 instead of scaling."""
    # Only a PGM's 32-bit values have a known range: Pillow stretches them to 65,535.
    if image.mode == "F" or (image.mode == "I" and given.format != "PPM"):
        raise ValueError("the picture has signed or 32-bit values; save it with 8 or 16 bits")
    tags = getattr(given, "tag_v2", {})
    # NumPy before 2.2.2 crashes on comparing big-endian values with a number out of their range.
    deep = np.asarray(image).astype(np.int32)
    top = 2 ** tags.get(Tag.BitsPerSample, (16,))[0] - 1
    grey = (deep * 255 + top // 2) // top
    if tags.get(Tag.PhotometricInterpretation) == _WHITE_IS_ZERO:
        grey = 255 - grey
    opaque = deep != image.info.get("transparency", -1)
    return Image.fromarray(np.dstack([grey, 255 * opaque]).astype(np.uint8))


def _in_rgb(image: Image.Image, info: dict[Any, Any]) -> Picture:
    profile = info.get("icc_profile") or b""
    described = profile[16:20]  # the header's colour space
    mode = {b"GRAY": "L", b"CMYK": "CMYK"}.get(described)
    if image.mode == "LAB":  # Straight to RGBA, its padding would become the alpha.
        image = image.convert("RGB")
    rgba = image.convert("RGBA")
    if mode and image.mode.startswith(mode):
        # A palette cannot carry such a profile, and `convert` ignores it.
        try:
            theirs = ImageCms.ImageCmsProfile(io.BytesIO(profile))
            to_srgb = ImageCms.buildTransform(theirs, ImageCms.createProfile("sRGB"), mode, "RGB")
        except (OSError, ImageCms.PyCMSError) as error:
            raise ValueError(f"the picture's colour profile is damaged ({error})") from None
        shown = to_srgb.apply(image.convert(mode))
        shown.putalpha(rgba.getchannel("A"))
        return Picture(np.asarray(shown), ColorSpace())
    if described == b"RGB ":
        return Picture(np.asarray(rgba), ColorSpace(profile))
    said = {} if "srgb" in info else info
    return Picture(np.asarray(rgba), ColorSpace(None, said.get("gamma"), said.get("chromaticity")))


def write_palette_png(
    path: Path, codes: NDArray[np.uint8], palette: NDArray[np.uint8], space: ColorSpace
) -> None:
    """`palette` has a row of RGB or RGBA for each code. Pillow packs the codes into fewest bits."""
    image = Image.fromarray(codes)
    image.putpalette(palette.tobytes(), "RGBA"[: palette.shape[1]])
    chunks = PngImagePlugin.PngInfo()
    for name, values in ((b"gAMA", space.gamma), (b"cHRM", space.chromaticity)):
        if values:
            chunks.add(name, np.round(np.ravel(values) * 1e5).astype(">u4").tobytes())
    with replacing(path) as file:
        image.save(file, "PNG", icc_profile=space.profile, pnginfo=chunks)

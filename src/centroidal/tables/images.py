"""Pictures in, as RGBA pixels the right way up, and palette PNGs out."""

import io
import os
import struct
import warnings
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageCms, ImageOps, PngImagePlugin, UnidentifiedImageError
from PIL.ExifTags import Base as Tag

from centroidal.runtime.memory import require_memory
from centroidal.tables.writing import replacing

# Pillow knows more, but hands some of them to other programs.
_FORMATS = ("PNG", "JPEG", "WEBP", "AVIF", "TIFF", "BMP", "GIF", "PPM")
# What its decoders raise for a damaged file.
_DAMAGE = (OSError, SyntaxError, EOFError, RuntimeError, TypeError, struct.error)
_BYTES_PER_PIXEL = 24
# By PNG raw mode: Pillow scales these pixels to 8 bits, but not the colour that stands for clear.
_KEY_SCALES = {"1": 255, "L;2": 85, "L;4": 17, "RGB;16B": 1 / 256}
_WHITE_IS_ZERO = 0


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
        try:
            image = Image.open(file, formats=_FORMATS)
            # A phone's JPEG (MPO) holds previews or depth maps as further frames.
            if getattr(image, "n_frames", 1) > 1 and image.format != "MPO":
                raise ValueError("it has several frames; save one as a still picture")
            return _as_picture(image)
        except UnidentifiedImageError:
            raise ValueError(f"{source} is not a picture in {', '.join(_FORMATS)}") from None
        except (ValueError, Image.DecompressionBombError) as error:
            raise ValueError(f"{source} cannot be read: {error}") from None
        except _DAMAGE as error:
            raise ValueError(f"{source} is damaged: {error}") from None


def _as_picture(given: Image.Image) -> Picture:
    require_memory(_BYTES_PER_PIXEL * given.width * given.height, "This picture", "Scale it down.")
    tiles = getattr(given, "tile", None) if given.format == "PNG" else None  # gone once loaded
    key_scale = _KEY_SCALES.get(tiles[0][3]) if tiles else None
    image = ImageOps.exif_transpose(given)  # a copy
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
    deep, top = np.asarray(image), 2 ** tags.get(Tag.BitsPerSample, (16,))[0] - 1
    grey = (deep.astype(np.int32) * 255 + top // 2) // top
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

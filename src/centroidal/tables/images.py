"""Pictures in, as RGBA pixels the right way up, and palette PNGs out."""

import os
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from centroidal.runtime.memory import require_memory
from centroidal.tables.writing import replacing

# Pillow knows more, but hands some of them to other programs.
_FORMATS = ("PNG", "JPEG", "WEBP", "AVIF", "TIFF", "BMP", "GIF", "PPM")
_BYTES_PER_PIXEL = 24


class Picture(NamedTuple):
    pixels: NDArray[np.uint8]  # height x width x RGBA
    color_profile: bytes | None


def read_picture(source: str | os.PathLike[str] | Image.Image) -> Picture:
    if isinstance(source, Image.Image):
        return _as_picture(source.copy())
    with Path(source).open("rb") as file, warnings.catch_warnings():
        warnings.simplefilter("ignore", Image.DecompressionBombWarning)
        try:
            image = Image.open(file, formats=_FORMATS)
            # A phone's JPEG (MPO) holds previews or depth maps as further frames.
            if getattr(image, "n_frames", 1) > 1 and image.format != "MPO":
                raise ValueError(f"{source} has several frames; save one as a still picture")
            return _as_picture(image)
        except Image.UnidentifiedImageError:
            raise ValueError(f"{source} is not a picture in {', '.join(_FORMATS)}") from None
        except (OSError, SyntaxError, EOFError, Image.DecompressionBombError) as error:
            raise ValueError(f"{source} is damaged or too large: {error}") from None


def _as_picture(image: Image.Image) -> Picture:
    require_memory(_BYTES_PER_PIXEL * image.width * image.height, "This picture", "Scale it down.")
    ImageOps.exif_transpose(image, in_place=True)
    # A profile for grey or CMYK does not describe a palette.
    profile = image.info.get("icc_profile") if image.mode in ("RGB", "RGBA", "P") else None
    if image.mode in ("I", "F") or image.mode.startswith("I;16"):
        # Pillow would clip these to 255 instead of scaling them.
        deep = np.asarray(image)
        if image.mode == "F" or deep.min() < 0 or deep.max() > 65535:
            raise ValueError("the picture has 32 bits a channel; save it with 8 or 16")
        clear = deep == image.info.get("transparency", -1)
        grey = (deep.astype(np.int32) + 128) // 257
        image = Image.fromarray(np.dstack([grey, 255 * ~clear]).astype(np.uint8))
    return Picture(np.asarray(image.convert("RGBA")), profile)


def write_palette_png(
    path: Path, codes: NDArray[np.uint8], palette: NDArray[np.uint8], color_profile: bytes | None
) -> None:
    """`palette` has a row of RGB or RGBA for each code. Pillow packs the codes into fewest bits."""
    image = Image.fromarray(codes)
    image.putpalette(palette.tobytes(), "RGBA"[: palette.shape[1]])
    with replacing(path) as file:
        image.save(file, "PNG", icc_profile=color_profile)

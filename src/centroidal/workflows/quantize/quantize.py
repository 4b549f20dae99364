"""`quantize`: a picture to a palette, or any vectors to a codebook and codes."""

import math
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from centroidal.geometry.vector_columns import stack_vectors
from centroidal.runtime.arrays import Array
from centroidal.runtime.checks import Seed, as_random_state, check_count, check_seed
from centroidal.runtime.docstrings import documented
from centroidal.selection.kmeans import kmeans
from centroidal.tables.images import ColorSpace, Picture, read_picture, write_palette_png
from centroidal.tables.replacing import refuse_overwriting
from centroidal.workflows.quantize.colors import reduce_colors

MAX_COLORS = 256
_SEARCH_PAIRS = 16_000_000  # of a colour and a centre, over all searches
_MOST_SEARCHES = 5


@dataclass(frozen=True, eq=False)
class Quantization:
    """What `quantize` returns.

    Attributes
    ----------
    codebook : ndarray of shape (n_codes, n_features)
        For a picture, the palette: uint8 RGB, or RGBA if it has any transparency.
    codes : ndarray
        Each vector's or pixel's row of the codebook, in the smallest unsigned type.
    mse : float
        The mean squared error of one feature, or of one colour channel from 0 to 255.
    psnr : float or None
        For a picture, the peak signal-to-noise ratio in decibels.

    See Also
    --------
    centroidal.quantize : Makes one, and has an example.
    """

    codebook: Array = field(repr=False)
    codes: Array = field(repr=False)
    mse: float
    psnr: float | None = None
    _space: ColorSpace | None = field(default=None, repr=False)
    _source: Path | None = field(default=None, repr=False)

    def decode(self) -> Array:
        """The vectors or pixels that the codes stand for."""
        return self.codebook.take(self.codes, axis=0)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the picture to `path` as a palette PNG. The input is never overwritten."""
        if self._space is None:
            raise ValueError("Only a picture can be saved; use numpy.savez for codebook and codes.")
        check_target(self._source, Path(path))
        write_palette_png(Path(path), self.codes, self.codebook, self._space)


def check_target(source: Path | None, target: Path) -> None:
    if target.suffix.lower() != ".png":
        raise ValueError(f"the result is a PNG, so its name should end in .png, unlike {target}")
    refuse_overwriting(source, target)


@documented()
def quantize(
    data: Any, colors: int = 16, *, random_state: Seed = 0, n_threads: int | None = None
) -> Quantization:
    """Replace each pixel or vector by the nearest of a few, chosen by k-means.

    Parameters
    ----------
    data : path, Pillow image or array
        A uint8 array of shape (height, width, 3 or 4) is a picture. In any other array the last
        axis holds the vectors; one of a single axis holds scalars. It is never changed.
    colors : int
        The most entries in the codebook; for a picture, up to 256.
    random_state, n_threads

    Returns
    -------
    Quantization
        With `codebook`, `codes`, `mse` and `psnr`, and the methods `decode` and `save`.

    References
    ----------
    Celebi, "Improving the Performance of k-means for Color Quantization", Image and Vision
    Computing, 2011.

    Examples
    --------
    >>> from centroidal import quantize
    >>> quantize([[0, 0], [0, 2], [9, 9]], 2).decode().tolist()
    [[0.0, 1.0], [0.0, 1.0], [9.0, 9.0]]
    """
    size = check_count(colors, "colors")
    check_seed(random_state)
    path = Path(data).absolute() if isinstance(data, str | os.PathLike) else None
    if path is None and not isinstance(data, Image.Image):
        data = np.asarray(stack_vectors(data, "data"))
        if data.size == 0 or data.ndim == 0:
            raise ValueError(f"There are no vectors in an array of shape {data.shape}.")
        if data.dtype != np.uint8 or data.ndim != 3 or data.shape[2] not in (3, 4):
            return _quantize_vectors(data, size, random_state, n_threads)
        data = Image.fromarray(data)
    if size > MAX_COLORS:
        raise ValueError(f"a palette holds at most {MAX_COLORS} colours, not {size}")
    return _quantize_picture(read_picture(data), path, size, random_state, n_threads)


def _quantize_vectors(array: Array, size: int, seed: Seed, n_threads: int | None) -> Quantization:
    rows = array.reshape(-1, array.shape[-1] if array.ndim > 1 else 1)
    fit = kmeans(rows, min(size, len(rows)), random_state=seed, n_threads=n_threads)
    codes = fit.labels.astype(np.min_scalar_type(len(fit.cluster_centers) - 1))
    codebook = fit.cluster_centers if array.ndim > 1 else fit.cluster_centers[:, 0]
    return Quantization(codebook, codes.reshape(array.shape[:-1] or -1), fit.inertia / array.size)


def _quantize_picture(
    picture: Picture, path: Path | None, size: int, seed: Seed, n_threads: int | None
) -> Quantization:
    random = as_random_state(seed)

    def find_centers(rows: Array, weights: Array, count: int) -> Array:
        # A lucky plain run can beat one search, so small problems get several.
        n_searches = min(max(_SEARCH_PAIRS // (len(rows) * count), 1), _MOST_SEARCHES)
        fits = (
            kmeans(rows, count, sample_weight=weights, random_state=random, n_threads=n_threads)
            for _ in range(n_searches)
        )
        return min(fits, key=lambda fit: fit.inertia).cluster_centers

    palette, codes, mse = reduce_colors(picture.pixels, size, find_centers, n_threads)
    if np.all(palette[:, 3] == 255):
        palette = palette[:, :3].copy()
    psnr = 10 * math.log10(255**2 / mse) if mse else math.inf
    return Quantization(palette, codes, mse, psnr, picture.space, path)

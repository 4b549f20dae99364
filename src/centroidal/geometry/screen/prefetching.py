"""Prefetching, a little at a time: the processor drops a burst, and its own guesses come late."""

from typing import Any, NamedTuple

from centroidal.geometry.screen.tiles import LINE, Tiles
from centroidal.runtime.arrays import Array
from centroidal.runtime.jit import inline
from centroidal.runtime.simd import prefetch


class Prefetch(NamedTuple):
    """A walk over flat positions, of the fine words until `turn` and of the words from there."""

    at: int
    turn: int
    end: int
    step: int  # for each word that is scored


@inline
def prefetch_lines(array: Array, first: int, last: int) -> None:
    """Of 32-bit elements, at once."""
    for at in range(first, last, LINE):
        prefetch(array, at)


@inline
def walk_over(tiles: Tiles, first: int, count: int, n_groups: int) -> Prefetch:
    """A walk over `count` rows from position `first` on, spread over the groups to be scored."""
    depth = tiles.words.shape[1]
    step = min(count // n_groups + 1, LINE)
    return Prefetch(first * depth, first * depth, (first + count) * depth, step)


@inline
def next_stretch(tiles: Tiles, walk: Prefetch) -> tuple[Any, int, int, Prefetch]:
    """The array, start and step for one loop over the words, and the rest of the walk."""
    at, turn, end, step = walk
    step = step if at < end else 0
    rest = Prefetch(at + step * tiles.words.shape[1], turn, end, step)
    return tiles.fine if at < turn else tiles.words, at, step, rest

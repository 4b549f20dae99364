"""Orders of rows in which neighbours share a tile, so that the tile can skip the same centres."""

import numpy as np

from centroidal.geometry.screen.packing import Packing
from centroidal.geometry.screen.tiles import TILE, load_word
from centroidal.runtime.arrays import Array
from centroidal.runtime.jit import kernel
from centroidal.runtime.simd import maximum, minimum, splat, store, where
from centroidal.runtime.threads import claimed

_MAX_CELL_BITS = 16
_SAMPLED_TILES = 512


@kernel
def _counting_sort(keys: Array, order: Array, starts: Array, sorted_order: Array) -> None:
    for position in range(sorted_order.size):
        starts[np.uint32(keys[position])] += 1
    first = 0
    for key in range(starts.size):
        first, starts[key] = first + starts[key], first
    for position in range(sorted_order.size):
        own = np.uint32(keys[position])
        sorted_order[starts[own]] = order[position]
        starts[own] += 1


def sort_by_key(keys: Array, items: Array, count: int, n_keys: int) -> tuple[Array, Array]:
    """The first `count` int32 items in a stable order of their keys, and where each key ends."""
    ordered, ends = np.empty(count, np.int32), np.zeros(n_keys, np.uint32)
    _counting_sort(keys, items, ends, ordered)
    return ordered, ends


def group_by_key(keys: Array, n_keys: int) -> tuple[Array, Array]:
    """`sort_by_key` for the positions of all the keys."""
    return sort_by_key(keys, np.arange(len(keys), dtype=np.int32), len(keys), n_keys)


def sort_rows(packing: Packing, keys: Array, n_keys: int) -> Array:
    """Pack the rows again, in the order of their keys. Gives each key's end position."""
    order, ends = sort_by_key(keys, packing.tiles.order, packing.n_rows, n_keys)
    packing.reorder(order)
    return ends


@kernel
def _grid_cells(
    queue: Array, words: Array, lows: Array, side: float, bits: int, cells: Array
) -> None:
    """Number the cells of a cube along a Z-order curve (Morton, 1966): a bit for each halving."""
    depth = words.shape[1]
    for tile in claimed(queue):
        cell = splat(np.int32(0), TILE)
        for feature in range(depth):
            value = load_word(words, tile * TILE, feature, cell)
            place = minimum(maximum((value - lows[feature]) * (1 / side), 0.0), 1.0)
            for bit in range(bits - 1 - feature, -1, -depth):
                upper = place > 0.5
                cell = where(upper, cell + (1 << bit), cell)
                place = where(upper, place - 0.5, place) * 2.0
        store(cells, tile * TILE, cell)


def sort_by_place(packing: Packing) -> None:
    """Order float32 rows of few features by a grid over all but their outliers."""
    words, n_tiles = packing.tiles.words, packing.n_tiles
    sample = np.sort(words[:: 2 * -(-n_tiles // _SAMPLED_TILES), :, 0], axis=0)
    trim = len(sample) // 128
    lows = sample[trim]
    side = max(float((sample[-1 - trim] - lows).max()), 1e-20)
    bits = min(_MAX_CELL_BITS, packing.n_rows.bit_length())
    cells = np.empty(n_tiles * TILE, np.int32)
    packing.team.run(
        lambda queue, _: _grid_cells(queue, words, lows, side, bits, cells), n_tiles, 12 * bits
    )
    sort_rows(packing, cells, 1 << bits)

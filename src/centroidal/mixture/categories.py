"""Categorical columns, as in a latent class model (Goodman, 1974). Here components are lanes."""

from centroidal.mixture.tile import CHUNK, MixtureTile
from centroidal.runtime.arrays import Array
from centroidal.runtime.jit import inline
from centroidal.runtime.simd import load, splat, store


@inline
def score_levels(tile: MixtureTile, count: int, levels: Array, log_probabilities: Array) -> None:
    stride = log_probabilities.shape[1]
    for lane in range(count):
        own = levels[tile.rows[lane]]
        for first in range(0, stride, CHUNK):
            sums = splat(0.0, CHUNK)
            for column in range(own.size):
                sums += load(log_probabilities, own[column] * stride + first, CHUNK)
            store(tile.by_component, lane * stride + first, sums)
    for component in range(tile.scores.shape[0]):
        for lane in range(count):
            tile.scores[component, lane] += tile.by_component[lane, component]


@inline
def count_levels(tile: MixtureTile, count: int, levels: Array, counts: Array) -> None:
    stride = tile.by_component.shape[1]
    for component in range(tile.scores.shape[0]):
        for lane in range(count):
            tile.by_component[lane, component] = tile.scores[component, lane]
    for lane in range(count):
        own = levels[tile.rows[lane]]
        for first in range(0, stride, CHUNK):
            shares = load(tile.by_component, lane * stride + first, CHUNK)
            for column in range(own.size):
                at = own[column] * stride + first
                store(counts, at, load(counts, at, CHUNK) + shares)

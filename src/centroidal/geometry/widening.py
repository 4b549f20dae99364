"""Narrow rows as floats, for the kernels that are not compiled to read them as they are."""

from typing import Any

from centroidal.runtime.arrays import Array
from centroidal.runtime.jit import kernel
from centroidal.runtime.narrow import Narrow
from centroidal.runtime.simd import convert, load_some, store_some
from centroidal.runtime.threads import Team, claimed

_BATCH, _LANES = 4096, 16


@kernel
def _widen(queue: Array, values: Any, first: int, out: Array) -> None:
    for batch in claimed(queue):
        for at in range(batch * _BATCH, min((batch + 1) * _BATCH, out.size), _LANES):
            lanes = load_some(values, first + at, out.size - at, _LANES)
            store_some(out, at, out.size - at, convert(lanes, out.dtype))


def widen(values: Narrow, first: int, out: Array, team: Team) -> Array:
    """Fill `out`, of either float type, with the rows from `first` on. NumPy is far slower."""
    at = first * values.shape[1]
    team.run(lambda queue, _: _widen(queue, values, at, out), -(-out.size // _BATCH), _BATCH // 2)
    return out

"""Disjoint sets that threads may join at once (Anderson and Woll, 1991).

`parents` is int32 and starts as 0, 1, 2, ... A set's root is always its lowest member.
"""

from typing import Any

import numpy as np
from numba.core import types

from centroidal.runtime.arrays import Array
from centroidal.runtime.jit import inline
from centroidal.runtime.simd import intrinsic


@intrinsic
def _replace(_: Any, array: Any, at: Any, expected: Any, value: Any) -> Any:
    """Atomically write an element if it holds what is expected, and say whether it did."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, args[0]).data
        outcome = builder.cmpxchg(builder.gep(data, [args[1]]), args[2], args[3], "seq_cst")
        return builder.extract_value(outcome, 1)

    return types.boolean(array, types.intp, array.dtype, array.dtype), emit


@inline
def find_root(parents: Array, member: Any) -> Any:
    at = np.int32(member)
    while True:
        parent = parents[np.uintp(at)]
        if parent == at:
            return at
        grandparent = parents[np.uintp(parent)]
        if grandparent != parent:
            parents[np.uintp(at)] = grandparent
        at = grandparent


@inline
def unite(parents: Array, first: Any, second: Any) -> None:
    while True:
        one, other = find_root(parents, first), find_root(parents, second)
        if one == other or _replace(parents, max(one, other), max(one, other), min(one, other)):
            return

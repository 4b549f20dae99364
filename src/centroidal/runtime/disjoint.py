"""Disjoint sets that threads may join at once (Anderson and Woll, 1991).

`parents` is int32 and starts as 0, 1, 2, ... A set's root is always its lowest member.

It needs no order between plain reads and writes, so it holds on ARM too. Only an atomic exchange
changes a root. Any other write gives a non-root another of its ancestors, so a stale read is still
an ancestor: it costs a step, or an exchange that fails and is tried again.
"""

from typing import Any

import numpy as np

from centroidal.runtime.arrays import Array
from centroidal.runtime.atomics import replace_if
from centroidal.runtime.jit import inline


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
        if one == other or replace_if(parents, max(one, other), max(one, other), min(one, other)):
            return

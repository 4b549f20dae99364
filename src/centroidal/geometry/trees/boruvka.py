"""The rounds of Borůvka's algorithm (1926): components take their shortest edge to another.

How those edges are found is the caller's part: see `kdspanning.py` and `table_spanning.py`.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from centroidal.runtime.arrays import Array
from centroidal.runtime.disjoint import find_root
from centroidal.runtime.jit import kernel

NO_ONE = -1
RESTING = -1.0  # the bound of a component that takes no edge in this round


class Forest(NamedTuple):
    """Arrays by row, but for `bounds`."""

    components: Array  # numbered from 0 in each round
    partners: Array  # a row of another component, where one is known
    costs: Array  # to the partner, or else a lower bound
    bounds: Array  # by component: the cost of some edge that leaves it


@kernel
def _join(forest: Forest, sources: Array, parents: Array, edges: Array, costs: Array) -> Any:
    """Add each component's shortest edge, and give how many. Only equal edges can form a cycle."""
    components, partners, added = forest.components, forest.partners, 0
    for row in range(components.size):
        own, cost = np.uintp(components[row]), forest.costs[row]
        is_first = (sources[own] < 0) & (cost == forest.bounds[own])
        if (partners[row] >= 0) & (is_first | (cost < forest.bounds[own])):
            sources[own], forest.bounds[own] = row, cost
    for component in range(sources.size):
        source = sources[component]
        if source < 0:
            continue
        own, other = find_root(parents, component), find_root(parents, components[partners[source]])
        if own != other:
            parents[max(own, other)] = min(own, other)
            edges[added, 0], edges[added, 1] = source, partners[source]
            costs[added] = forest.costs[source]
            added += 1
    count = 0
    for component in range(sources.size):  # A parent comes before its children.
        is_root = parents[component] == component
        parents[component] = count if is_root else parents[parents[component]]
        sources[count] = 0
        count += is_root
    for row in range(components.size):
        components[row] = own = parents[np.uintp(components[row])]
        sources[np.uintp(own)] += 1
    largest = 0
    for component in range(count):
        forest.bounds[component] = np.inf
        largest = component if sources[component] > sources[largest] else largest
    forest.bounds[largest] = RESTING  # It has the most rows to ask, and the others will find it.
    return added


def span_in_rounds(
    n_rows: int, least_costs: Array, find_partners: Callable[[Forest, int], None]
) -> tuple[Array, Array]:
    """The edges and their costs. Past `n_rows`, `least_costs` may be filled up with repeats.

    `find_partners` is given the number of components. It must leave the shortest edge of each that
    is not resting among the partners of its rows.
    """
    forest = Forest(
        components=np.arange(len(least_costs), dtype=np.int32).clip(max=n_rows - 1),
        partners=np.full(len(least_costs), NO_ONE, np.int32),
        costs=least_costs.copy(),
        bounds=np.full(n_rows, np.inf),
    )
    edges, costs, done = np.empty((n_rows - 1, 2), np.int32), np.empty(n_rows - 1), 0
    while (count := n_rows - done) > 1:
        find_partners(forest, count)
        sources, parents = np.full(count, NO_ONE, np.int32), np.arange(count, dtype=np.int32)
        done += _join(forest, sources, parents, edges[done:], costs[done:])
    return edges, costs

"""The hierarchy that holds DBSCAN's core rows at every eps (Campello, Moulavi and Sander, 2013)."""

from typing import NamedTuple

from centroidal.geometry.pairwise.spaces import Space
from centroidal.geometry.pairwise.spanning import (
    SpanningTree,
    choose_spanner,
    minimum_spanning_tree,
)
from centroidal.hierarchy.merging import Merges
from centroidal.hierarchy.tree import as_linkage
from centroidal.runtime.arrays import Array


class Reachability(NamedTuple):
    cores: Array  # each row's distance to its `min_samples`-th nearest, counting itself
    spanning: SpanningTree
    linkage_matrix: Array


def reachability(
    space: Space, min_samples: int, alpha: float = 1.0, cores: Array | None = None
) -> Reachability:
    """Two rows join at their distance / `alpha`, or at either's core distance if that is more."""
    spanner = choose_spanner(space)
    cores = spanner.core_distances(min_samples) if cores is None else cores
    edges, lengths = minimum_spanning_tree(spanner, cores * alpha)
    spanning = SpanningTree(edges, lengths / alpha)
    return Reachability(cores, spanning, as_linkage(Merges(*spanning)))

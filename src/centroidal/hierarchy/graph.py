"""Linkage in which only clusters that an edge joins may merge.

Ward's, centroid and median linkage measure between the clusters' points. The others know only the
lengths of the edges: a union's two edges to one neighbour become one, by the method's formula.

A row's slot watches all of its edges, and its partner is an edge. Edge e has the ends 2e and
2e + 1, and a slot's ends form a linked list.

A merge walks the union's edges, so on a flat region one cluster must not take in all the others.
Hence each union draws a new ticket, its place in the agenda: of equal costs the oldest goes first,
and takes its smallest neighbour.
"""

from typing import Any, NamedTuple

import numpy as np

from centroidal.hierarchy import merging
from centroidal.hierarchy.merging import Agenda, Merges, set_bound
from centroidal.hierarchy.points import Points, absorb, cost_between
from centroidal.hierarchy.updates import Formula, Union, updated
from centroidal.runtime.arrays import Array
from centroidal.runtime.disjoint import find_root
from centroidal.runtime.jit import inline, kernel, overrides
from centroidal.runtime.threads import Team, claimed

_NONE = -1


class Graph(NamedTuple):
    points: Points  # without features where the lengths decide
    rule: Formula
    costs: Array  # by edge; infinite once it is gone
    owners: Array  # by end: its slot
    following: Array  # by end
    firsts: Array  # by slot: the first of its ends
    marks: Array  # by slot, during a merge: its edge to the union
    tickets: Array  # by slot
    holders: Array  # by ticket: its slot


@inline
def _prepend(graph: Graph, slot: int, end: int) -> None:
    graph.owners[end], graph.following[end], graph.firsts[slot] = slot, graph.firsts[slot], end


@overrides(merging.is_current, Graph)
def _is_current(graph: Graph, agenda: Agenda, ticket: int) -> Any:
    end = agenda.partners[ticket]
    return end != _NONE and graph.costs[end >> 1] == agenda.bounds[ticket]


@overrides(merging.find_partner, Graph)
def _find_partner(graph: Graph, agenda: Agenda, ticket: int) -> Any:
    """Edges that are gone leave the list on the way."""
    slot = graph.holders[ticket]
    end, least, smallest, work = graph.firsts[slot], np.inf, 0.0, 100
    graph.firsts[slot] = agenda.partners[ticket] = _NONE
    while end != _NONE:
        upcoming, cost = graph.following[end], graph.costs[end >> 1]
        if cost < np.inf:
            _prepend(graph, slot, end)
        if cost <= least:
            size = graph.points.sizes[graph.owners[end ^ 1]]
            if cost < least or size < smallest:
                least, smallest, agenda.partners[ticket] = cost, size, end
        end, work = upcoming, work + 40
    set_bound(agenda, ticket, least)
    return work


@inline
def _move_edges(graph: Graph, a: int, b: int, union: Union) -> None:
    """Give `a` the edges of `b`, and leave it one for each neighbour."""
    costs, end = graph.costs, graph.firsts[a]
    while end != _NONE:
        if costs[end >> 1] < np.inf:
            graph.marks[graph.owners[end ^ 1]] = end >> 1
        end = graph.following[end]
    end = graph.firsts[b]
    while end != _NONE:
        upcoming, edge, other = graph.following[end], end >> 1, graph.owners[end ^ 1]
        if costs[edge] < np.inf:
            twin = graph.marks[other]
            if twin == _NONE:
                _prepend(graph, a, end)
            else:
                size = graph.points.sizes[other]
                costs[twin] = updated(graph.rule, union, costs[twin], costs[edge], size)
                costs[edge] = np.inf
        end = upcoming


@overrides(merging.join, Graph)
def _join(graph: Graph, agenda: Agenda, ticket: int, merges: Merges, step: int) -> Any:
    points, costs, end = graph.points, graph.costs, agenda.partners[ticket]
    a, b = graph.holders[ticket], graph.owners[end ^ 1]
    sizes, width = points.sizes, points.anchors.shape[1]
    if sizes[a] < sizes[b]:
        a, b = b, a
    merges.pairs[step, 0], merges.pairs[step, 1] = a, b
    union = Union(costs[end >> 1], sizes[a], sizes[b], sizes[b] / (sizes[a] + sizes[b]))
    costs[end >> 1] = np.inf
    _move_edges(graph, a, b, union)
    absorb(points, a, b)
    end, work = graph.firsts[a], 200
    while end != _NONE:
        edge, other = end >> 1, graph.owners[end ^ 1]
        if costs[edge] < np.inf:
            graph.marks[other] = _NONE
            if width:
                costs[edge] = cost_between(points, a, other)
            if costs[edge] < agenda.bounds[graph.tickets[other]]:
                agenda.partners[graph.tickets[other]] = end ^ 1
                set_bound(agenda, graph.tickets[other], costs[edge])
        end, work = graph.following[end], work + 100 + width
    set_bound(agenda, graph.tickets[a], np.inf)
    set_bound(agenda, graph.tickets[b], np.inf)
    graph.tickets[a], graph.holders[sizes.size + step] = sizes.size + step, a
    work += merging.find_partner(graph, agenda, sizes.size + step)
    return work


@kernel
def _link_ends(graph: Graph) -> None:
    for end in range(graph.owners.size):
        _prepend(graph, graph.owners[end], end)


@kernel
def _measure_edges(queue: Array, graph: Graph) -> None:
    for edge in claimed(queue):
        a, b = graph.owners[2 * edge], graph.owners[2 * edge + 1]
        graph.costs[edge] = cost_between(graph.points, a, b)


def _graph(points: Points, method: str, edges: Array, costs: Array) -> Graph:
    owners, (firsts, marks) = edges.astype(np.int64).ravel(), np.full((2, len(points.sizes)), _NONE)
    tickets, holders = np.arange(len(firsts)), np.arange(2 * len(firsts))
    following, rule = np.empty_like(owners), Formula.of(method)
    graph = Graph(points, rule, costs, owners, following, firsts, marks, tickets, holders)
    _link_ends(graph)
    return graph


def _merge(graph: Graph) -> Merges:
    n_rows = len(graph.firsts)
    # Only a tournament of a power of two gives every tie to the lowest ticket.
    agenda, merges = Agenda.empty(2 << (n_rows - 1).bit_length()), Merges.empty(n_rows - 1)
    agenda.bounds[:n_rows], agenda.partners[:] = 0, _NONE
    merging.merge(graph, agenda, merges)
    return merges


def merge_neighboring_points(values: Array, edges: Array, method: str, team: Team) -> Merges:
    """`edges` are distinct pairs of different rows, and connect them all."""
    graph = _graph(Points.of(values, method), method, edges, np.empty(len(edges)))
    team.run(lambda queue, _: _measure_edges(queue, graph), len(edges), values.shape[1] + 50)
    pairs, costs = _merge(graph)
    return Merges(pairs, graph.points.heights(costs))


@kernel
def _keep_spanning(edges: Array, parents: Array, kept: Array) -> None:
    for edge in range(len(edges)):
        a, b = find_root(parents, edges[edge, 0]), find_root(parents, edges[edge, 1])
        parents[max(a, b)], kept[edge] = min(a, b), a != b


def merge_along_edges(n_rows: int, edges: Array, lengths: Array, method: str) -> Merges:
    if method != "single":
        sizes_only = Points.of(np.empty((n_rows, 0)), method)
        return _merge(_graph(sizes_only, method, edges, lengths.astype(np.float64)))
    # Kruskal's method (1956): one cluster takes in most rows, and would keep walking its edges.
    order, kept = np.argsort(lengths, kind="stable"), np.empty(len(edges), np.bool_)
    _keep_spanning(edges[order], np.arange(n_rows, dtype=np.int32), kept)
    return Merges(edges[order[kept]], lengths[order[kept]].astype(np.float64))

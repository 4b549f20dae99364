"""The segmentations that came next in the choice of k, as found on the choice's sample."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from centroidal.runtime.arrays import Array
from centroidal.workflows.explain.descriptions import describe
from centroidal.workflows.explain.profile import profile
from centroidal.workflows.explain.summaries import Clustering

if TYPE_CHECKING:
    from centroidal.workflows.segmentation import Segmentation

_MOST_SEGMENTS, _MOST_COLUMNS = 20, 24  # that are worth showing, and describing
_NOTABLE = 0.2  # of a segment's rows


class Rivals(NamedTuple):
    rows: Array  # a sample's numbers in the table
    labels: Mapping[int, Array]  # of those rows, by k


@dataclass(frozen=True, eq=False)
class RunnerUp:
    """Its segments, largest first, each with the chosen ones that hold a fifth of it or more."""

    k: int
    shares: Array
    descriptions: tuple[str, ...]
    overlaps: tuple[tuple[int, ...], ...]


def _refitted(result: Segmentation) -> Rivals:
    """The runner-up of a method that chose its own k."""
    k, method = result.choice and result.choice.runner_up, result.method.suited_to(result.rows)
    if not k or k in (1, result.k) or k > _MOST_SEGMENTS:
        return Rivals(np.arange(0), {})
    rows, random = result.table.space.where(result.fitted), np.random.default_rng(0)
    size = min(len(rows), method.resampling(k)[0])
    sample = rows[np.sort(random.choice(len(rows), size, replace=False))]
    method = method.weighted(result.by_cluster.weights_of(sample))
    points = np.asarray(method.view(result.rows, sample))
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return Rivals(sample, {k: method.refit(points, result, k, method.random_state)})


def find_runners_up(result: Segmentation) -> tuple[RunnerUp, ...]:
    rivals = result.rivals or _refitted(result)
    rows, chosen, found = result.rows.subset(rivals.rows), result.labels[rivals.rows], []
    mapped = [rows.features[i].column for g in rows.globes for i in (g.north, g.east)]
    numbers = {feature.name: feature.column for feature in rows.features}
    ranked = [numbers.get(name, name) for name in result.importance]
    rows = rows.only({*[name for name in ranked if name in rows.columns][:_MOST_COLUMNS], *mapped})
    prepared = replace(result.prepared, rows=rows, unused=())
    for labels in (rivals.labels[k] for k in sorted(rivals.labels) if k <= _MOST_SEGMENTS):
        masses = Clustering(labels, int(labels.max()) + 1, rows.weights, rows.space).masses
        order, k = np.argsort(-masses, kind="stable"), int(np.count_nonzero(masses))
        labels = np.append(np.where(masses, order.argsort(), -1), -1)[labels]
        traits = profile(prepared, labels, np.ones(len(labels), bool), k)
        overlaps = []
        for segment in range(k):
            counts = np.bincount(chosen[labels == segment] + 1)[1:]
            n_notable = np.count_nonzero(counts >= max(_NOTABLE * counts.sum(), 1))
            overlaps.append(tuple(np.argsort(-counts, kind="stable")[:n_notable].tolist()))
        shares = masses[order[:k]] / masses.sum()
        found.append(RunnerUp(k, shares, describe(traits, shares, result.lang), tuple(overlaps)))
    return tuple(found)

"""A choice of method and k, as the table and the verdict that users see."""

import math

import numpy as np

from centroidal.geometry.checking import check_rows
from centroidal.partition.choosing.choice import FIELDS, KChoice
from centroidal.runtime.arrays import Array, read_only
from centroidal.runtime.threads import Team
from centroidal.scores.dispersion import calinski_harabasz, davies_bouldin
from centroidal.selection.candidates import means_of
from centroidal.selection.choose_method import DECISIVE, Answer, is_useful
from centroidal.selection.contest import SILHOUETTE_ROWS, Scored
from centroidal.selection.sweep_silhouettes import mean_silhouettes


def _table(points: Array, by_k: list[Scored], n_rows: int) -> Array:
    team, step = Team(), -(-len(points) // SILHOUETTE_ROWS)
    rows, groupings = check_rows(points, team), [scored.entry.labels for scored in by_k]
    some = [labels[::step] for labels in groupings]
    silhouettes = mean_silhouettes(rows.subset(np.arange(0, len(points), step)), some, team)
    total = n_rows * float(points.var(axis=0).sum())
    lines = [(1, total, math.nan, math.nan, math.nan, math.nan)]
    for (entry, score), labels, silhouette in zip(by_k, groupings, silhouettes, strict=True):
        means = means_of(points, labels)
        costs = np.square(points - means[labels]).sum(axis=1)
        sse, radii = n_rows * float(costs.mean()), means_of(np.sqrt(costs)[:, None], labels)[:, 0]
        dispersion = calinski_harabasz(sse, total, n_rows, entry.k)
        overlap = davies_bouldin(means, radii, rows, team)
        lines.append((entry.k, sse, dispersion, overlap, silhouette, score))
    return read_only(np.array(lines, FIELDS))


def as_choice(answer: Answer, points: Array, n_rows: int) -> KChoice:
    """`points` are the sample's rows as prepared, which stand for `n_rows`."""
    winner, k = answer.winner, answer.winner.entry.k
    rivals = [rival for rival in answer.rivals if is_useful(rival.entry, answer.is_real)]
    rivals.sort(key=lambda rival: -rival.score)
    coarser = next((rival.entry.k for rival in rivals if rival.entry.k < k), None)
    finer = next((rival.entry.k for rival in rivals if rival.entry.k > k), None)
    table = _table(points, sorted([winner, *answer.rivals], key=lambda s: s.entry.k), n_rows)
    n_scored = len(points[:: -(-len(points) // SILHOUETTE_ROWS)])
    if not answer.is_real:
        return KChoice(1, k, 1 - min(answer.evidence, 1), table, n_scored, coarser, finer)
    runner_up, lead = (rivals[0].entry.k, winner.score - rivals[0].score) if rivals else (1, 1.0)
    if winner.entry.recipe.family == "density":  # Its score is a share of the votes.
        lead = DECISIVE * (lead if rivals else winner.score)
    return KChoice(k, runner_up, min(max(lead / DECISIVE, 0), 1), table, n_scored, coarser, finer)

"""Where customers stand on each measure, and segments whose names say so."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from centroidal.runtime.arrays import Array
from centroidal.runtime.language import joined, phrase, translated
from centroidal.tables.notes import Note
from centroidal.workflows.explain.profile import profile
from centroidal.workflows.model.fitting import sums_by_cluster
from centroidal.workflows.model.model import Model
from centroidal.workflows.prepare.rows import cluster_sizes
from centroidal.workflows.segmentation import Segmentation

# For each measure, from the worst fifth of the customers to the best.
_WORDS = (
    (
        phrase("long lapsed"),
        phrase("lapsed"),
        phrase("fairly recent"),
        phrase("recent"),
        phrase("very recent"),
    ),
    (
        phrase("very rare"),
        phrase("rare"),
        phrase("occasional"),
        phrase("frequent"),
        phrase("very frequent"),
    ),
    (
        phrase("very low spend"),
        phrase("low spend"),
        phrase("mid spend"),
        phrase("high spend"),
        phrase("top spend"),
    ),
)
_MIDDLE = 2


def standing(values: Array) -> Array:
    """The share of customers below each one. Equals count half, so they stand together."""
    _, which, counts = np.unique(values, return_inverse=True, return_counts=True)
    shares: Array = (np.cumsum(counts) - counts / 2)[which] / len(values)
    return shares


def fifth(standings: Array) -> Array:
    return (5 * standings).astype(np.int64)


def _segment_fifths(standings: Array, labels: Array, k: int) -> Array:
    """By measure and segment, the fifth in which its customers stand on average."""
    sums = np.array([sums_by_cluster(labels, part, k) for part in standings])
    return fifth(sums / np.maximum(cluster_sizes(labels, k), 1))


def segment_names(standings: Array, labels: Array, k: int, lang: str) -> tuple[str, ...]:
    names, seen = [], Counter[str]()
    for fifths in _segment_fifths(standings, labels, k).T:
        words = (scale[i] for scale, i in zip(_WORDS, fifths, strict=True))
        name = translated(joined(", ", words), lang)
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return tuple(names)


def segments_that_fit(
    cluster: Callable[[int | None], Segmentation], k: int | None, standings: Array
) -> Segmentation:
    """Segments for misfits count towards a given `k`, as long as they are at most half of it."""
    first = _with_segments_for_misfits(cluster(k), standings)
    if k is not None and first.k > k:
        for fewer in range(k - 1, (k - 1) // 2, -1):
            if (result := _with_segments_for_misfits(cluster(fewer), standings, k)).k == k:
                return result
    return first


def _with_segments_for_misfits(
    result: Segmentation, standings: Array, fewest: int = 1
) -> Segmentation:
    """Start a segment for each outlier whose scores the name of its segment contradicts.

    An outlier's extreme value alone picks its nearest centre, so a big spender who came yesterday
    would join big spenders who left long ago.
    """
    if result.model.parameters:  # It does not label by its centres, so a new one would stay empty.
        return result
    model, labels, matrix = result.model, result.labels, np.asarray(result.matrix)
    waiting = np.flatnonzero(~result.fitted & (labels >= 0))
    sides, founders = fifth(standings) - _MIDDLE, np.zeros((len(standings), result.k))
    while True:
        own, nearest = sides[:, waiting], labels[waiting]
        named = _segment_fifths(standings, labels, len(model.centers))[:, nearest] - _MIDDLE
        # Those opposite to its founder would draw a segment's name away from the founder.
        opposite = (own * named < 0) | (own * founders[:, nearest] < 0)
        misfits = waiting[opposite.any(axis=0)]
        if not len(misfits) and len(model.centers) < fewest:
            misfits = waiting
        if not len(misfits):
            return result if model is result.model else _relabelled(result, model, labels)
        row = misfits[np.argmax(np.abs(sides[:, misfits]).sum(axis=0))]
        center = _within_fences(matrix[row], model)
        model = replace(
            model,
            centers=np.vstack([model.centers, center]),
            anchors=np.vstack([model.anchors, center]),
            anchor_labels=np.append(model.anchor_labels, len(model.centers)),
        )
        labels, waiting = model.assign(matrix), waiting[waiting != row]
        founders = np.column_stack([founders, sides[:, row]])


def _within_fences(point: Array, model: Model) -> Array:
    """Centres that share an extreme coordinate part the outliers by their other measures."""
    low, high = np.array([f.apply(np.array([f.low, f.high], float)) for f in model.features]).T
    return np.asarray(np.clip(point, low, high))


def _relabelled(result: Segmentation, model: Model, labels: Array) -> Segmentation:
    k, is_added = len(model.centers), labels >= result.k
    order = np.argsort(-cluster_sizes(labels, k), kind="stable")
    number = np.append(np.argsort(order), -1)
    labels = number[labels]
    model = replace(model, centers=model.centers[order], anchor_labels=number[model.anchor_labels])
    distances, costs = model.measure(result.matrix, labels, result.table.space)
    sizes = cluster_sizes(labels, k)
    baseline = model.baseline and replace(model.baseline, sizes=tuple(sizes.tolist()))
    added = phrase(
        "segments added to the {k} for customers with an extreme value, whom the name of "
        "the nearest one would contradict: {n}",
        k=result.k,
        n=k - result.k,
    )
    return replace(
        result,
        labels=labels,
        distances=distances,
        sizes=sizes,
        cluster_inertia=sums_by_cluster(labels, costs * result.fitted, k),
        profile=profile(result.prepared, labels, result.fitted | is_added, k),
        notes=(*result.notes, Note(added)),
        model=replace(model, baseline=baseline),
    )

"""Pickles made by 0.1.0, which have no version and hold private objects.

They load only while these names under `centroidal.` can be imported. Stand-ins will do for all but
the estimators and the result, since only fields and names are read here.

    estimators.agglomerative.AgglomerativeClustering, estimators.dbscan.DBSCAN,
    estimators.kmeans.KMeans, estimators.kmedoids.KMedoids, estimators.minibatch.MiniBatchKMeans
    partition.result.KMeansResult, partition.choosing.choice.KChoice, partition.online.Stream
    geometry.metrics.registry.Metric, a named tuple of power, convert, by_direction, takes_sparse
    the functions in `_METRIC_NAMES`
"""

from typing import Any

_METRIC_NAMES = {
    "_unchanged": "euclidean",  # geometry.metrics.registry
    "as_directions": "cosine",  # geometry.metrics.cosine
    "_as_manhattan": "manhattan",  # geometry.metrics.manhattan
    "_as_powers": "minkowski",  # geometry.metrics.minkowski
}


def as_version_1(old: dict[str, Any]) -> dict[str, Any]:
    state = dict(old)
    if old.get("_metric") is not None:
        power, convert = old["_metric"][:2]
        state["_metric"] = {"name": _METRIC_NAMES[convert.__name__], "p": power}
    for name in ("choice", "choice_", "_stream"):
        if old.get(name) is not None:
            state[name] = vars(old[name])
    if "core_sample_indices_" in old:  # DBSCAN predicted by its current parameters.
        state["_fitted_metric"] = (old["metric"], old["metric_params"], old["p"])
    return state

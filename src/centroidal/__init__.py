"""Exact k-means, several times faster than its peers."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from centroidal.estimators.agglomerative import AgglomerativeClustering
    from centroidal.estimators.dbscan import DBSCAN
    from centroidal.estimators.kmeans import KMeans
    from centroidal.estimators.kmedoids import KMedoids
    from centroidal.estimators.minibatch import MiniBatchKMeans
    from centroidal.hierarchy.linkage import linkage
    from centroidal.partition.choosing.choice import choose_k
    from centroidal.partition.kmeans import kmeans
    from centroidal.scores.silhouette import silhouette_samples, silhouette_score

__all__ = [
    "DBSCAN",
    "AgglomerativeClustering",
    "KMeans",
    "KMedoids",
    "MiniBatchKMeans",
    "choose_k",
    "kmeans",
    "linkage",
    "silhouette_samples",
    "silhouette_score",
]

# Imported on first use: scikit-learn takes over a second, and only the estimators need it.
_HOMES = {
    "KMeans": "centroidal.estimators.kmeans",
    "AgglomerativeClustering": "centroidal.estimators.agglomerative",
    "DBSCAN": "centroidal.estimators.dbscan",
    "KMedoids": "centroidal.estimators.kmedoids",
    "MiniBatchKMeans": "centroidal.estimators.minibatch",
    "linkage": "centroidal.hierarchy.linkage",
    "choose_k": "centroidal.partition.choosing.choice",
    "kmeans": "centroidal.partition.kmeans",
    "silhouette_samples": "centroidal.scores.silhouette",
    "silhouette_score": "centroidal.scores.silhouette",
}


def __getattr__(name: str) -> object:
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version(__name__)
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(importlib.import_module(_HOMES[name]), name)
    return globals()[name]


def __dir__() -> list[str]:
    return [*__all__, "__version__"]

"""Exact k-means, several times faster than its peers."""

import importlib
from typing import TYPE_CHECKING

# threadpoolctl limits only the pools that it knows of when the limit is set.
import centroidal.runtime.thread_count  # noqa: F401

if TYPE_CHECKING:
    from centroidal.estimators.agglomerative import AgglomerativeClustering
    from centroidal.estimators.dbscan import DBSCAN
    from centroidal.estimators.kmeans import KMeans
    from centroidal.estimators.kmedoids import KMedoids
    from centroidal.estimators.minibatch import MiniBatchKMeans
    from centroidal.hierarchy.linkage import linkage
    from centroidal.scores.silhouette import silhouette_samples, silhouette_score
    from centroidal.selection.choose_k import choose_k
    from centroidal.selection.kmeans import kmeans
    from centroidal.workflows.model.model import load
    from centroidal.workflows.quantize.quantize import quantize
    from centroidal.workflows.rfm.rfm import rfm
    from centroidal.workflows.segment import segment

__all__ = [
    "DBSCAN",
    "AgglomerativeClustering",
    "KMeans",
    "KMedoids",
    "MiniBatchKMeans",
    "choose_k",
    "kmeans",
    "linkage",
    "load",
    "quantize",
    "rfm",
    "segment",
    "silhouette_samples",
    "silhouette_score",
]

# Imported on first use: scikit-learn takes over a second, and only the estimators need it.
_HOMES = {
    "AgglomerativeClustering": "centroidal.estimators.agglomerative",
    "DBSCAN": "centroidal.estimators.dbscan",
    "KMeans": "centroidal.estimators.kmeans",
    "KMedoids": "centroidal.estimators.kmedoids",
    "MiniBatchKMeans": "centroidal.estimators.minibatch",
    "linkage": "centroidal.hierarchy.linkage",
    "choose_k": "centroidal.selection.choose_k",
    "kmeans": "centroidal.selection.kmeans",
    "load": "centroidal.workflows.model.model",
    "quantize": "centroidal.workflows.quantize.quantize",
    "rfm": "centroidal.workflows.rfm.rfm",
    "segment": "centroidal.workflows.segment",
    "silhouette_samples": "centroidal.scores.silhouette",
    "silhouette_score": "centroidal.scores.silhouette",
}


def __getattr__(name: str) -> object:
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version(__name__)
    if name in ("plot", "report"):
        return importlib.import_module(f"{__name__}.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(importlib.import_module(_HOMES[name]), name)
    return globals()[name]


def __dir__() -> list[str]:
    return [*__all__, "__version__", "plot", "report"]

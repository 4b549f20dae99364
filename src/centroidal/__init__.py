"""Exact k-means, several times faster than its peers."""

import importlib
from typing import TYPE_CHECKING

# threadpoolctl limits only the pools that it knows of when the limit is set.
import centroidal.runtime.thread_count  # noqa: F401

if TYPE_CHECKING:  # `as` tells a type checker that the name is public.
    from centroidal.compiling.kernels import compile_kernels as compile_kernels
    from centroidal.estimators.agglomerative import (
        AgglomerativeClustering as AgglomerativeClustering,
    )
    from centroidal.estimators.constrained import KMeansConstrained as KMeansConstrained
    from centroidal.estimators.dbscan import DBSCAN as DBSCAN
    from centroidal.estimators.functions import k_means as k_means
    from centroidal.estimators.functions import kmeans_plusplus as kmeans_plusplus
    from centroidal.estimators.hdbscan import HDBSCAN as HDBSCAN
    from centroidal.estimators.kmeans import KMeans as KMeans
    from centroidal.estimators.kmedoids import KMedoids as KMedoids
    from centroidal.estimators.minibatch import MiniBatchKMeans as MiniBatchKMeans
    from centroidal.estimators.mixture import GaussianMixture as GaussianMixture
    from centroidal.hierarchy.linkage import linkage as linkage
    from centroidal.scores.dispersion import calinski_harabasz_score as calinski_harabasz_score
    from centroidal.scores.dispersion import davies_bouldin_score as davies_bouldin_score
    from centroidal.scores.silhouette import silhouette_samples as silhouette_samples
    from centroidal.scores.silhouette import silhouette_score as silhouette_score
    from centroidal.selection.choose_k import choose_k as choose_k
    from centroidal.selection.kmeans import kmeans as kmeans
    from centroidal.workflows.compare.compare import compare as compare
    from centroidal.workflows.model.model import load as load
    from centroidal.workflows.quantize.quantize import quantize as quantize
    from centroidal.workflows.rfm.rfm import rfm as rfm
    from centroidal.workflows.segment import segment as segment

# Imported on first use: scikit-learn takes over a second, and only the estimators need it.
_HOMES = {
    "compile_kernels": "compiling.kernels",
    "AgglomerativeClustering": "estimators.agglomerative",
    "KMeansConstrained": "estimators.constrained",
    "DBSCAN": "estimators.dbscan",
    "k_means": "estimators.functions",
    "kmeans_plusplus": "estimators.functions",
    "HDBSCAN": "estimators.hdbscan",
    "KMeans": "estimators.kmeans",
    "KMedoids": "estimators.kmedoids",
    "MiniBatchKMeans": "estimators.minibatch",
    "GaussianMixture": "estimators.mixture",
    "linkage": "hierarchy.linkage",
    "choose_k": "selection.choose_k",
    "kmeans": "selection.kmeans",
    "calinski_harabasz_score": "scores.dispersion",
    "davies_bouldin_score": "scores.dispersion",
    "silhouette_samples": "scores.silhouette",
    "silhouette_score": "scores.silhouette",
    "compare": "workflows.compare.compare",
    "load": "workflows.model.model",
    "quantize": "workflows.quantize.quantize",
    "rfm": "workflows.rfm.rfm",
    "segment": "workflows.segment",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version(__name__)
    if name in ("plot", "report"):
        return importlib.import_module(f"{__name__}.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return [*__all__, "__version__", "plot", "report"]

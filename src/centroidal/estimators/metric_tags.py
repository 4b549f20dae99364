"""scikit-learn's tags, for the estimators that take every metric."""

from typing import Any


def with_metric_tags(tags: Any, metric: object) -> Any:
    tags.input_tags.pairwise = tags.input_tags.positive_only = metric == "precomputed"
    tags.input_tags.allow_nan, tags.input_tags.sparse = metric == "nan_euclidean", True
    return tags

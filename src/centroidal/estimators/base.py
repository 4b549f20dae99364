"""What the estimators share: parameters, tags, pickling, and that a failed fit changes nothing."""

import contextlib
from collections.abc import Iterator
from typing import Any

from sklearn.base import BaseEstimator

from centroidal.partition.pickling import from_plain, to_plain


class Estimator(BaseEstimator):
    """A public subclass sets `__module__`, so that pickles name it wherever its file moves."""

    def _store_parameters(self, arguments: dict[str, Any]) -> None:
        """From the `locals()` of `__init__`."""
        for name, value in list(arguments.items()):
            if value is not self:
                setattr(self, name, value)

    @contextlib.contextmanager
    def _all_or_nothing(self) -> Iterator[None]:
        """Undo a fit that is refused or interrupted. It must replace attributes, not edit them."""
        before = vars(self).copy()
        try:
            yield
        except BaseException:
            self.__dict__ = before
            raise

    def __getstate__(self) -> dict[str, Any]:
        return to_plain(super().__getstate__())

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(from_plain(state))


class AnyMetricEstimator(Estimator):
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        tags.input_tags.allow_nan, tags.input_tags.sparse = self.metric == "nan_euclidean", True
        return tags

"""What all the estimators share: how they are pickled, and that a failed fit changes nothing."""

import contextlib
from collections.abc import Iterator
from typing import Any

from sklearn.base import BaseEstimator

from centroidal.partition.pickling import from_plain, to_plain


class Estimator(BaseEstimator):
    """A public subclass sets `__module__`, so that pickles name it wherever its file moves."""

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

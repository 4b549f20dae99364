"""The state that a fitted model pickles: a version, builtins and NumPy arrays.

No private class or function is named, so they are free to move. The user's own parameters, such as
a distance function, are pickled as they were given. To rename or reshape anything stored, raise
`VERSION` and convert the earlier states in `from_plain`.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

from centroidal.geometry.checking import METRICS, Metric, check_metric
from centroidal.partition.choosing.choice import KChoice
from centroidal.partition.online import OnlineCenters
from centroidal.partition.pickling_unversioned import as_version_1
from centroidal.runtime.arrays import read_only
from centroidal.sources.matrices import is_dask

State: TypeAlias = dict[str, Any]

VERSION = 1
_VERSION_KEY = "_centroidal_version"


def _metric_to_plain(metric: Metric) -> State:
    name = next(name for name, make in METRICS.items() if make(metric.power) == metric)
    return {"name": name, "p": metric.power}


def _choice_from_plain(plain: State) -> KChoice:
    return KChoice(**{**plain, "table": read_only(plain["table"])})


def _stream_from_plain(plain: State) -> OnlineCenters:
    stream = OnlineCenters(plain["centers"], plain["weights"])
    stream.n_steps, stream.n_rows_seen = plain["n_steps"], plain["n_rows_seen"]
    return stream


def _rows_to_plain(rows: Any) -> Any:
    if not hasattr(rows, "toarray"):
        return rows
    from scipy.sparse import sparray

    parts = (rows.data, rows.indices, rows.indptr)
    return {"csr": parts, "shape": rows.shape, "is_array": isinstance(rows, sparray)}


def _rows_from_plain(plain: State) -> Any:
    from scipy.sparse import csr_array, csr_matrix

    return (csr_array if plain["is_array"] else csr_matrix)(plain["csr"], plain["shape"])


class _PlainForm(NamedTuple):
    kind: type
    to_plain: Callable[[Any], Any]
    from_plain: Callable[[State], Any]


_CHOICE = _PlainForm(KChoice, vars, _choice_from_plain)
_FORMS = {
    "_metric": _PlainForm(Metric, _metric_to_plain, lambda plain: check_metric(**plain)),
    "_stream": _PlainForm(OnlineCenters, vars, _stream_from_plain),
    "choice": _CHOICE,
    "choice_": _CHOICE,
    "components_": _PlainForm(object, _rows_to_plain, _rows_from_plain),
}


def to_plain(attributes: State) -> State:
    state = {**attributes, _VERSION_KEY: VERSION}
    for name, value in attributes.items():
        if name in _FORMS and isinstance(value, _FORMS[name].kind):
            state[name] = _FORMS[name].to_plain(value)
        elif name in ("labels", "labels_") and is_dask(value):
            state[name] = None  # Lazy labels hold the rows that they are computed from.
    return state


def from_plain(state: State) -> State:
    attributes = dict(state) if _VERSION_KEY in state else as_version_1(state)
    if (version := attributes.pop(_VERSION_KEY, 1)) > VERSION:
        raise ValueError(
            f"This model was pickled by a newer centroidal, in format {version}, and this one "
            f"reads up to format {VERSION}. Upgrade centroidal to load it."
        )
    for name, form in _FORMS.items():
        if isinstance(attributes.get(name), dict):
            attributes[name] = form.from_plain(attributes[name])
    return attributes

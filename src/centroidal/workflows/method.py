"""What a clustering method must say about itself. Each file in `methods/` is one.

The command reads their options for `--help`, so these files import the engine only when they run.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import Field, dataclass, field, fields, replace
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

from centroidal.runtime.discovery import import_all
from centroidal.runtime.wording import option

if TYPE_CHECKING:
    from centroidal.geometry.checking import Metric
    from centroidal.partition.choosing.choice import KChoice
    from centroidal.runtime.arrays import Array
    from centroidal.workflows.explain.runners_up import Rivals
    from centroidal.workflows.model.model import Model
    from centroidal.workflows.prepare.columns import Prepared
    from centroidal.workflows.prepare.rows import PreparedRows
    from centroidal.workflows.segmentation import Segmentation

_METHODS: dict[str, type[Method]] = {}


def setting(parse: Callable[[str], Any], placeholder: str, purpose: str) -> Any:
    """An option of a method, as a keyword of `segment` and as a flag. None leaves it open."""
    return field(default=None, metadata={"type": parse, "metavar": placeholder, "help": purpose})


class Grouping(NamedTuple):
    """What a fit found. The centres, or else the `anchor_rows`, and `reach` are its saved form."""

    labels: Array  # -1 for a row in no cluster
    centers: Array | None = None  # by default the clusters' means
    anchor_rows: Array | None = None  # the rows that label new ones, under `keeps_rows`
    reach: float = math.inf  # A row farther than this from all of them is in no cluster.
    choice: KChoice | None = None  # how the number of clusters was chosen, unless it was given
    settings: Mapping[str, str | float] = {}  # what was chosen for the user
    centers_are_directions: bool = False
    inertia_history: Array | None = None
    linkage_matrix: Array | None = None
    neighbor_distances: Array | None = None
    is_choice_estimated: bool = False  # from a weighted sample
    parameters: Mapping[str, Array] = {}  # what else `predict` needs; never a value for each row


class Start(NamedTuple):
    """Clusters found on a sample, from which a fit to all rows goes on."""

    fitted: Array  # a mask of the rows to fit
    rows: Array  # the sample's numbers: in the table, or for `started` among the fitted rows
    labels: Array
    floors: Array  # for a mixture's variances


class Plan(NamedTuple):
    """What to fit, once the table has been seen."""

    method: Method
    prepared: Prepared
    start: Start | None = None
    choice: KChoice | None = None
    why: str = ""  # a sentence, if the method was chosen for the user
    resampler: Method | None = None  # repeats the way to the start, for stability
    rivals: Rivals | None = None


class Illustration(NamedTuple):
    """A section of the report. `draw` is given the module `centroidal.plot`, and the axes."""

    name: str
    heading: str
    caption: str
    draw: Callable[[Any, Any], object]
    height: float = 2.8  # inches
    leads: bool = False  # It stands above the scatter plot.


@dataclass(frozen=True)
class Method:
    """A method and its options. The defaults suit one that labels rows by their nearest centre."""

    name: ClassVar[str]
    title: ClassVar[str]  # in a sentence
    keeps_rows: ClassVar[bool] = False  # New rows join the nearest fitted row, not a centre.
    sums_distances: ClassVar[bool] = False  # in its inertia, and not their powers
    integrates_gaps: ClassVar[bool] = False  # Its `view` has them, unless they are to be filled.
    gives_probabilities: ClassVar[bool] = False
    weighs_rows: ClassVar[bool] = False  # by `_weights`
    resampling_note: ClassVar[str] = ""

    metric: str = "euclidean"
    p: float | None = None
    random_state: int = 0
    _start: Start | None = None
    _weights: Array | None = None  # of the rows to fit

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls):
            _METHODS[cls.name] = cls

    def __post_init__(self) -> None:
        """Refuse what cannot work, before any file is read."""
        from centroidal.geometry.checking import METRICS, check_metric
        from centroidal.runtime.checks import check_choice, check_seed

        if (self.p is None) == (self.metric == "minkowski"):
            raise ValueError(f"{option('metric', 'minkowski')} and {option('p')} go together")
        check_metric(check_choice(self.metric, option("metric"), METRICS), self.p)
        check_seed(self.random_state)

    @classmethod
    def settings(cls) -> dict[str, Field[Any]]:
        return {own.name: own for own in fields(cls) if own.metadata}

    @property
    def distance(self) -> dict[str, Any]:
        """The metric, as keywords for the engine."""
        return {"metric": self.metric, "p": 2.0 if self.p is None else float(self.p)}

    @property
    def checked_metric(self) -> Metric:
        from centroidal.geometry.checking import check_metric

        return check_metric(self.metric, self.p)

    @property
    def obstacle(self) -> str | None:
        """The option that needs all rows at once. With none, `fit_in_blocks` is used."""
        return option("method", self.name)

    @property
    def fewest_rows(self) -> int:
        return 1

    @property
    def handles_outliers(self) -> bool:
        return False

    def bytes_needed(self, n_rows: int, n_features: int) -> tuple[int, int]:
        """For the rows, and for any table of their pairs."""
        return 64 * n_rows * n_features, 0

    def on_globe(self, chord: Callable[[float], float]) -> Self:
        """The same with its lengths as chords, where they were given over the ground."""
        return self

    @property
    def uses_categories(self) -> bool:
        """Unasked. Ones and zeros would put gaps of their own among distances that matter."""
        return True

    def plan(self, prepared: Prepared) -> Plan:
        return Plan(self, prepared)

    def started(self, start: Start | None) -> Self:
        return replace(self, _start=start)

    def weighted(self, weights: Array | None) -> Self:
        return replace(self, _weights=weights)

    def suited_to(self, rows: PreparedRows) -> Self:
        """The same, knowing what it must about these rows' columns. Only that one is fitted."""
        return self

    def view(self, rows: PreparedRows, chosen: slice | Array) -> Array:
        """Some of the rows, as the matrix that it fits and predicts from."""
        return rows.matrix[chosen]

    def takes(self, matrix: Array) -> Array | bool:
        """Which rows it can place."""
        return True

    def fit(self, matrix: Array) -> Grouping:
        raise NotImplementedError

    def fit_in_blocks(self, matrix: Array, memory_limit: int | None, remote: Any) -> Grouping:
        """`remote` is None, or the same rows on a Dask cluster."""
        raise NotImplementedError

    def predict(self, model: Model, matrix: Array) -> Array:
        import numpy as np

        if self.keeps_rows:
            from centroidal.density.prediction import nearest_core

            anchors = model.anchors, model.anchor_labels, model.reach
            return np.where(self.takes(matrix), nearest_core(matrix, *anchors, **self.distance), -1)
        from centroidal.partition.codebook import Codebook

        book = Codebook(model.anchors, None, self.checked_metric, model.reach)
        return np.append(model.anchor_labels, -1)[book.predict(matrix)]

    def probabilities(self, model: Model, matrix: Array) -> Array:
        """Of the clusters that `predict` gives, under `gives_probabilities`."""
        raise NotImplementedError

    def check_parameters(self, model: Model) -> None:
        """Raise a ValueError if those read from a file do not suit the rest of the model."""
        if model.parameters:
            raise ValueError(f"{self.title} has none")

    def why_unplaced(self, model: Model) -> str:
        return "trimmed" if model.reach < math.inf else "no direction"

    def resampling(self, k: int) -> tuple[int, int]:
        """For stability: the most rows in a resample, and the passes of work that each takes."""
        return 1000, k

    def refit(self, sample: Array, result: Segmentation, k: int, seed: int) -> Array:
        """Labels for some of the rows of `result`, which have `k` clusters among them."""
        return replace(self, random_state=seed).fit(sample).labels

    def illustrate(self, result: Segmentation) -> Illustration | None:
        return None


@dataclass(frozen=True)
class MethodWithK(Method):
    """One that is told the number of clusters, or has k-means choose it."""

    k: int | None = setting(int, "N", "number of clusters, or auto (the default)")
    max_clusters: int | None = setting(int, "N", "the most that auto may choose")

    def __post_init__(self) -> None:
        from centroidal.runtime.checks import check_count

        super().__post_init__()
        for name in ("k", "max_clusters"):
            if getattr(self, name) is not None:
                check_count(getattr(self, name), option(name))

    @property
    def fewest_rows(self) -> int:
        return self.k or 1

    def count_clusters(self, matrix: Array) -> tuple[int, KChoice | None]:
        """Rows with no natural clusters still get a useful segmentation."""
        from centroidal.selection.choose_k import choose_k

        if self.k is not None:
            return self.k, None
        choice = choose_k(
            matrix,
            self.max_clusters,
            sample_weight=self._weights,
            random_state=self.random_state,
            **self.distance,
        )
        return choice.n_segments, choice

    def refit(self, sample: Array, result: Segmentation, k: int, seed: int) -> Array:
        return replace(self, k=k, random_state=seed).fit(sample).labels


def all_methods() -> dict[str, type[Method]]:
    import_all("centroidal.workflows.methods")
    return _METHODS


def _options_of(kind: type[Method]) -> set[str]:
    return {own.name for own in fields(kind) if not own.name.startswith("_")}


def method_options() -> set[str]:
    return {name for kind in all_methods().values() for name in _options_of(kind)}


def _implied(options: Mapping[str, Any]) -> str:
    """The method that the given options belong to, or "auto" if they name none."""
    given = {key for key, value in options.items() if value is not None}
    own = given & method_options() - _options_of(all_methods()["auto"])
    if not own:
        return "auto" if options.get("metric", "euclidean") == "euclidean" else "kmeans"
    names = [name for name, kind in all_methods().items() if own <= _options_of(kind)]
    if not names:
        raise ValueError(f"{' and '.join(map(option, sorted(own)))} belong to different methods")
    # Of two that share an option, the one that also takes k needs no other.
    return max(sorted(names), key=lambda name: "k" in _options_of(all_methods()[name]))


def make_method(name: str, **options: Any) -> Method:
    """An option that is None or "auto" is left open, whichever method it belongs to."""
    from centroidal.runtime.checks import check_choice

    name = _implied(options) if isinstance(name, str) and name == "auto" else name
    kind = all_methods()[check_choice(name, option("method"), all_methods())]
    for key in options.keys() - _options_of(kind):
        if key not in method_options():
            raise TypeError(f"unexpected keyword argument {key!r}")
        if options.pop(key) not in (None, "auto"):
            raise ValueError(f"{option(key)} does not apply to {option('method', name)}")
    return kind(
        **{key: x for key, x in options.items() if x != "auto" or key not in kind.settings()}
    )

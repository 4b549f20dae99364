"""The default: the method, k and columns that suit the table, chosen on a sample of its rows."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

from centroidal.runtime.language import phrase
from centroidal.workflows.method import Method, MethodWithK, Plan, Start, make_method

if TYPE_CHECKING:
    from centroidal.runtime.arrays import Array
    from centroidal.selection.candidates import Recipe
    from centroidal.selection.choose_method import Answer
    from centroidal.workflows.prepare.columns import Prepared
    from centroidal.workflows.prepare.mixed import MixedColumns
    from centroidal.workflows.prepare.rows import PreparedRows
    from centroidal.workflows.segmentation import Segmentation

_LEAST_ROWS, _ROWS_PER_CLUSTER, _MOST_CLUSTERS = 20, 4, 50  # to compare methods on
_MIXTURE = phrase("A mixture was chosen, as k-means would cut across these groups")
_WHY = {
    "kmeans": phrase(
        "k-means was chosen, as it is the simplest method and no other does better here."
    ),
    "tied": phrase(
        "{chosen}: it allows for correlated columns, categories and missing cells.", chosen=_MIXTURE
    ),
    "diag": phrase(
        "{chosen}: it allows for unequal spreads, categories and missing cells.", chosen=_MIXTURE
    ),
    "full": phrase("{chosen}, which differ in shape and spread.", chosen=_MIXTURE),
    "density": phrase(
        "HDBSCAN was chosen, as the groups follow gaps that no straight borders could."
    ),
}


@dataclass(frozen=True)
class AutoMethod(MethodWithK):
    """It fits nothing itself. It plans the fit of another, and repeats its choice for stability."""

    name, title = "auto", "the method that suits the table"
    integrates_gaps = weighs_rows = True

    _families: tuple[str, ...] = ()  # by default all
    _recipe: Recipe | None = None
    _columns: MixedColumns | None = None

    @property
    def obstacle(self) -> None:
        return None

    def view(self, rows: PreparedRows, chosen: slice | Array) -> Array:
        from centroidal.workflows.prepare.mixed import MixedColumns

        return MixedColumns.of(rows.features, rows.globes).view(rows, chosen)

    def suited_to(self, rows: PreparedRows) -> Self:
        from centroidal.workflows.prepare.mixed import MixedColumns

        return replace(self, _columns=MixedColumns.of(rows.features, rows.globes))

    def plan(self, prepared: Prepared) -> Plan:
        if plan := self.compare(prepared):
            return plan
        options = {"k": self.k, "max_clusters": self.max_clusters}
        method = make_method("kmeans", random_state=self.random_state, **options)
        why = phrase(
            "k-means was used, as the rows are too few to compare methods for so many clusters."
        )
        return Plan(method, prepared.with_filled_gaps(), why="" if 1 in options.values() else why)

    def compare(self, prepared: Prepared) -> Plan | None:
        """None if there is nothing to compare."""
        from centroidal.selection.choose_method import FAMILIES, Question, choose_method
        from centroidal.selection.record import as_choice
        from centroidal.workflows.explain.runners_up import Rivals
        from centroidal.workflows.model.fitting import rows_to_fit
        from centroidal.workflows.model.sampling import drawn_rows

        rows, space = prepared.rows, prepared.rows.space
        columns = self.suited_to(rows)._columns
        assert columns is not None
        drawn, cells = drawn_rows(rows, self)
        least = max(_LEAST_ROWS, _ROWS_PER_CLUSTER * (self.k or 0))
        if len(drawn) < least or not 1 < (self.k or 2) <= _MOST_CLUSTERS:
            return None
        question = Question(self.k, self.max_clusters, self._families or FAMILIES)
        if (answer := choose_method(cells, columns.n_levels, question)) is None:
            return None

        prepared, floors = _on_its_columns(prepared, columns, answer)
        method = self._method_for(answer)
        prepared = prepared if method.integrates_gaps else prepared.with_filled_gaps()
        fitted = rows_to_fit(prepared.rows, self, space)
        n_rows, is_fitted = int(fitted.sum()), fitted[drawn]
        start = Start(fitted, drawn[is_fitted], answer.labels[is_fitted], floors)
        choice = None if self.k else as_choice(answer, prepared.rows.matrix_of(drawn), n_rows)
        recipe = answer.winner.entry.recipe
        is_plain = answer.family == "kmeans" and recipe.start != "flattened"
        resampler = None if is_plain else replace(self, _recipe=recipe)
        why = "" if self._families else _WHY[answer.family]
        others = (choice.coarser, choice.finer, choice.runner_up) if choice else ()
        rivals = {rival.entry.k: rival.entry.labels for rival in answer.rivals}
        offered = Rivals(drawn, {k: labels for k, labels in rivals.items() if k in others})
        return Plan(method, prepared, start, choice, why, resampler, offered)

    def _method_for(self, answer: Answer) -> Method:
        options = {"k": answer.winner.entry.k, "random_state": self.random_state}
        if answer.family == "kmeans":
            return make_method("kmeans", **options)
        if answer.family == "density":
            return make_method("hdbscan", min_samples=answer.min_samples, **options)
        return make_method("mixture", covariance=answer.family, **options)

    def resampling(self, k: int) -> tuple[int, int]:
        assert self._recipe is not None
        return (5000, 400) if self._recipe.start == "peaks" else (max(2000, 50 * k), 30 * k)

    def refit(self, sample: Array, result: Segmentation, k: int, seed: int) -> Array:
        from centroidal.selection.choose_method import regroup

        assert self._columns is not None
        assert self._recipe is not None
        return regroup(sample, self._columns.n_levels, self._recipe, seed)


def _on_its_columns(
    prepared: Prepared, columns: MixedColumns, answer: Answer
) -> tuple[Prepared, Array]:
    """Without the columns that the answer leaves out, and the variance floors of the rest."""
    import numpy as np

    features = prepared.rows.features
    names = [features[i].column for i in (*columns.numbers, *(c[0] for c in columns.categories))]
    kept = {name for name, is_kept in zip(names, answer.columns, strict=True) if is_kept}
    for globe in prepared.rows.globes:
        pair = {features[globe.north].column, features[globe.east].column}
        kept |= pair if pair & kept else set()
    detail = phrase("it has no part in the groups")
    is_kept = np.array([name in kept for name in names[: len(columns.numbers)]], bool)
    return prepared.without(set(names) - kept, "unrelated", detail), answer.floors[is_kept]

"""A mixture: Gaussians for the numbers, latent classes for the categories, gaps integrated out."""

from __future__ import annotations

import warnings
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

from centroidal.runtime.language import phrase
from centroidal.runtime.wording import counted, option, plural
from centroidal.workflows.method import Grouping, Illustration, MethodWithK, Plan, setting
from centroidal.workflows.methods.auto import AutoMethod

if TYPE_CHECKING:
    from centroidal.mixture.model import Mixture
    from centroidal.runtime.arrays import Array
    from centroidal.workflows.model.model import Model
    from centroidal.workflows.prepare.columns import Prepared
    from centroidal.workflows.prepare.mixed import MixedColumns
    from centroidal.workflows.prepare.rows import PreparedRows
    from centroidal.workflows.segmentation import Segmentation

PSEUDO_COUNT = 0.1  # rows; so that no level is impossible in any component
_SETTLED = 5e-4  # the gain in mean log-likelihood at which a fit from a start stops
_MOST_DRAWN = 100_000  # rows


def _columns_of(prepared: PreparedRows | Model) -> MixedColumns:
    from centroidal.workflows.prepare.mixed import MixedColumns

    return MixedColumns.of(prepared.features, prepared.globes)


def saved_mixture(model: Model) -> Mixture:
    from centroidal.mixture.saving import from_arrays

    columns = _columns_of(model)
    return from_arrays(model.parameters, len(model.anchors), len(columns.numbers), columns.n_levels)


@dataclass(frozen=True)
class MixtureMethod(MethodWithK):
    name, title = "mixture", phrase("mixture modelling")
    integrates_gaps = gives_probabilities = weighs_rows = True

    covariance: str | None = setting(
        str.lower, "NAME", "tied (the default: one shape for all), full, diag or spherical"
    )
    _columns: MixedColumns | None = None

    def __post_init__(self) -> None:
        from centroidal.mixture.model import COVARIANCES
        from centroidal.runtime.checks import check_choice

        super().__post_init__()
        check_choice(self.covariance or "tied", option("covariance"), COVARIANCES)
        if self.metric != "euclidean":
            raise ValueError(f"{option('metric')} does not apply to {option('method', self.name)}")

    @property
    def obstacle(self) -> None:
        return None

    def plan(self, prepared: Prepared) -> Plan:
        """k is chosen as under "auto". BIC alone would fit a table's skew with more components."""
        seed, families = self.random_state, (self.covariance or "tied",)
        chooser = AutoMethod(random_state=seed, max_clusters=self.max_clusters, _families=families)
        if self.k:
            return Plan(self, prepared)
        if plan := chooser.compare(prepared):
            return plan
        k, choice = self.count_clusters(prepared.rows.matrix)
        return Plan(replace(self, k=k), prepared, choice=choice)

    def suited_to(self, rows: PreparedRows) -> Self:
        return replace(self, _columns=_columns_of(rows))

    def view(self, rows: PreparedRows, chosen: slice | Array) -> Array:
        return _columns_of(rows).view(rows, chosen)

    def fit(self, matrix: Array) -> Grouping:
        return self.fit_in_blocks(matrix, None, None)

    def fit_in_blocks(self, matrix: Array, memory_limit: int | None, remote: Any) -> Grouping:
        import numpy as np

        from centroidal.mixture.em import EMRules
        from centroidal.mixture.fit import fit_mixture
        from centroidal.mixture.options import MixtureOptions
        from centroidal.mixture.prediction import Predictor
        from centroidal.mixture.sample import Sample
        from centroidal.mixture.saving import to_arrays
        from centroidal.mixture.spread import measure_spread
        from centroidal.mixture.starts import from_groups
        from centroidal.tables.workspace import blocks
        from centroidal.workflows.prepare.rows import cluster_sizes

        assert self._columns is not None
        assert self.k is not None
        options = MixtureOptions(
            self.k,
            self.covariance or "tied",
            random_state=self.random_state,
            memory_limit=memory_limit,
            n_levels=self._columns.n_levels,
            pseudo_count=PSEUDO_COUNT,
            respects_rounding=True,
            has_fixed_blocks=True,
        )
        if self._start:
            sample = Sample.of_matrix(np.asarray(matrix[self._start.rows]), options.n_levels)
            options.floors, options.tol = self._start.floors, _SETTLED
            rules, spread = (
                EMRules(options.floors, pseudo_count=PSEUDO_COUNT),
                measure_spread(sample),
            )
            labels, k = self._start.labels, int(self._start.labels.max()) + 1
            options.start = from_groups(sample, labels, k, options.kind, rules, spread)
        fit, _ = fit_mixture(matrix if remote is None else remote, self._weights, options)
        mixture = fit.mixture
        labels = Predictor(mixture, None, memory_limit).ask(Sample.labels, matrix, (), np.int64)
        if not (is_used := cluster_sizes(labels, mixture.k) > 0).all():
            unused = counted(int((~is_used).sum()), "component")
            remark = phrase("left out {unused} that no row is likeliest in", unused=unused)
            warnings.warn(remark, stacklevel=2)
            mixture, number = mixture.only(is_used), is_used.cumsum() - 1
            for block in blocks(len(labels)):
                labels[block] = number[labels[block]]
        return Grouping(
            labels,
            self._columns.points(mixture.means, mixture.probabilities),
            settings={"covariance": options.covariance_type},
            parameters=to_arrays(mixture),
        )

    def predict(self, model: Model, matrix: Array) -> Array:
        from centroidal.mixture.sample import Sample

        labels = Sample.of_matrix(matrix, _columns_of(model).n_levels).labels(saved_mixture(model))
        return model.anchor_labels[labels]

    def probabilities(self, model: Model, matrix: Array) -> Array:
        from centroidal.mixture.sample import Sample

        return Sample.of_matrix(matrix, _columns_of(model).n_levels).confidences(
            saved_mixture(model)
        )

    def check_parameters(self, model: Model) -> None:
        saved_mixture(model)

    def resampling(self, k: int) -> tuple[int, int]:
        return min(max(100 * k, 2000), 4000), 10 * k

    def refit(self, sample: Array, result: Segmentation, k: int, seed: int) -> Array:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "left out")
            return super().refit(sample, result, k, seed)

    def illustrate(self, result: Segmentation) -> Illustration:
        step, row = len(result.labels) // _MOST_DRAWN + 1, plural(result.row_noun, 1)
        assert result.probabilities is not None
        labels, probabilities = result.labels[::step], result.probabilities[::step]
        return Illustration(
            "probabilities",
            phrase("How surely each {row} belongs", row=row),
            phrase(
                "The model gives each {row} a probability of being in its segment. Near 1 "
                "the {row} clearly belongs; lower down it lies between segments.",
                row=row,
            ),
            lambda plot, ax: plot.probabilities(probabilities, labels, ax=ax),
            height=2.4,
        )

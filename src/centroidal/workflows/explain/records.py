"""The figures of each cluster, as the columns of clusters.csv."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from centroidal.runtime.arrays import Array
from centroidal.tables.table import claim_name

if TYPE_CHECKING:
    from centroidal.workflows.segmentation import Segmentation

QUARTILES = ("q1", "median", "q3")


def _outcomes(result: Segmentation) -> Iterator[tuple[str, Array]]:
    for outcome in result.outcomes:
        yield f"{'rate' if outcome.is_rate else 'mean'} {outcome.name}", outcome.values
        yield f"low {outcome.name}", outcome.low
        yield f"high {outcome.name}", outcome.high
        yield f"share of total {outcome.name}", outcome.shares_of_total


def _profile(result: Segmentation) -> Iterator[tuple[str, Array]]:
    for trait in result.profile:
        yield f"share {trait.name}" if trait.is_share else trait.name, trait.values
    for trait in result.profile:
        for name, values in zip(
            QUARTILES, () if trait.quartiles is None else trait.quartiles.T, strict=False
        ):
            yield f"{name} {trait.name}", values[:-1]


def cluster_records(result: Segmentation) -> dict[str, list[Any]]:
    columns: dict[str, list[Any]] = {
        "cluster": list(range(result.k)),
        **({"segment": list(result.names)} if result.names else {}),
        "size": result.sizes.tolist(),
        "share": result.shares.tolist(),
        "sse": result.cluster_inertia.tolist(),
        "description": list(result.descriptions),
    }
    rules: dict[str, list[Any]] = {
        "rule": [rule.text for rule in result.rules],
        "rule_catches": [rule.catches for rule in result.rules],
        "rule_takes_in": [rule.takes_in for rule in result.rules],
    }
    taken = {*columns, *rules}

    def named(figures: Iterator[tuple[str, Array]]) -> dict[str, list[Any]]:
        return {claim_name(name, taken): blank_for_nan(values) for name, values in figures}

    return columns | named(_outcomes(result)) | rules | named(_profile(result))


def blank_for_nan(values: Array) -> list[float | None]:
    return [None if x != x else x for x in values.tolist()]

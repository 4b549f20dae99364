"""The cost of each row in each component of a mixture: -2 log likelihood, less what all share.

Gaps are integrated out as in `mixture/gaps.py`. With any values in its gaps, let a row deviate by z
from a mean whose precision is P. If b is P z at the gaps and G is P's block among them, the row's
cost is z'P z - b'G⁻¹b + log det G. Gaussian elimination of G from [[0, b'], [b, G]] leaves the
last two terms in the corner. Each entry of that matrix is a row of a table, so any pattern works.
"""

import numpy as np

from centroidal.mixture.model import DIAGONAL, FULL, TIED, Mixture
from centroidal.runtime.arrays import Array
from centroidal.workflows.explain.sql.preparing import clipped, filled, flattened, on_globe, scaled
from centroidal.workflows.explain.sql.syntax import Query, case, chain, number, select
from centroidal.workflows.model.model import Model
from centroidal.workflows.prepare.features import INTEGRATE
from centroidal.workflows.prepare.mixed import MixedColumns

_STRETCH = 32  # steps


def add_likelihoods(query: Query, model: Model, mixture: Mixture, source: str) -> None:
    """Add `costs`, with `id`, `component` and `cost`."""
    columns = MixedColumns.of(model.features, model.globes)
    numbers, (k, d) = columns.numbers, mixture.means.shape
    # Measured from the first mean, so that large values lose no digits and 0 can fill a gap.
    means = mixture.means - mixture.means[0]
    source = query.add_stages("prepared", source, _prepared(model, columns, mixture.means[0]))

    constant = -2 * np.log(mixture.weights) - 2 * np.log(mixture.pivots).sum(axis=1)
    table, terms = _named("m", numbers, means), ["constant"]
    if mixture.kind >= DIAGONAL:
        table |= _named("f", numbers, mixture.pivots)
        terms += [f"coalesce(power((x{i} - m{i}) * f{i}, 2), 2 * ln(f{i}))" for i in numbers]
    elif mixture.kind == TIED:  # All components share z'P z but for its linear part.
        whitened = means @ mixture.factors[0]
        constant = constant + np.square(whitened).sum(axis=1)
        table |= _named("slope", numbers, -2 * whitened @ mixture.factors[0].T)
        terms += [f"coalesce(x{i}, 0) * slope{i}" for i in numbers]
    n_levels = mixture.probabilities.shape[1]
    table |= _named("level", list(range(n_levels)), -2 * np.log(mixture.probabilities))
    for own, start in zip(columns.categories, mixture.level_starts.tolist(), strict=False):
        levels = [(code, f"level{start + code}") for code in range(len(own))]
        terms.append(case(levels, 0, of=f"x{own[0]}"))
    table["constant"] = constant.tolist()
    query.add_constants("components", {"component": range(k)}, table)

    total = chain("+", [f"\n      {term}" for term in terms])
    parts = [select(["id", "component", f"{total} AS cost"], f"{source} CROSS JOIN components")]
    has_gaps = model.missing == INTEGRATE
    if d and (mixture.kind == FULL or (mixture.kind == TIED and has_gaps)):
        _add_precisions(query, mixture, numbers)
        pairs = f"{source} CROSS JOIN precisions CROSS JOIN components"
        is_own = "shape = component" if mixture.kind == FULL else "shape = 0"
        deviations = [f"(coalesce(x{i}, 0) - m{i})" for i in numbers]
        pull = chain("+", [f"p{i} * {z}" for i, z in zip(numbers, deviations, strict=True)])
        if mixture.kind == FULL:
            share = f"{case(enumerate(deviations, start=1), 0, of='i')} * ({pull})"
            parts.append(select(["id", "component", share], f"{pairs} WHERE {is_own}"))
        if has_gaps:
            _add_gap_blocks(query, numbers, pull, pairs, is_own)
            parts += _eliminated(query, d)
    query.add("parts", "\n  UNION ALL\n  ".join(parts))
    query.add("costs", "SELECT id, component, sum(cost) AS cost FROM parts GROUP BY id, component")


def _named(prefix: str, indices: list[int], values: Array) -> dict[str, list[float]]:
    return {f"{prefix}{i}": own for i, own in zip(indices, values.T.tolist(), strict=True)}


def _prepared(model: Model, columns: MixedColumns, origin: Array) -> dict[str, list[str]]:
    """As `MixedColumns.view`, with the numbers less `origin`."""
    stages, keeps_gaps = {}, model.missing == INTEGRATE
    shifts = dict(zip(columns.numbers, map(number, origin.tolist()), strict=True))
    for index in [*columns.numbers, *(own[0] for own in columns.categories)]:
        x, feature = f"x{index}", model.features[index]
        value = f"v{index}" if keeps_gaps else filled(index, feature)
        if index in shifts:
            stages[x] = [scaled(value, feature), f"{clipped(x, feature)} - {shifts[index]}"]
        elif feature.pair:  # SQLite spells a number with 15 digits.
            tests = [
                f"{value} IN ({number(v)}, {number(float(f'{v:.15g}'))})" for v in feature.pair
            ]
            stages[x] = [case(zip(tests, (0, 1), strict=True))]
        else:
            stages[x] = [value]
    for globe, axes in columns.maps:
        names = [f"x{axis}" for axis in axes]
        stages |= {x: [at] for x, at in zip(names, on_globe(globe, model.features), strict=True)}
        for axis, flat in zip(axes, flattened(globe, *names), strict=False):
            stages[f"given{axis}"] = [f"v{axis}"]
            flat = f"{flat} - {shifts[axis]}"
            flat = case([(f"given{axis} IS NOT NULL", flat)]) if keeps_gaps else flat
            stages[f"x{axis}"].append(flat)
    return stages


def _add_precisions(query: Query, mixture: Mixture, numbers: list[int]) -> None:
    """The matrices' rows count from 1. Row 0, of zeros, makes the border."""
    factors, d = mixture.factors, len(numbers)
    rows = np.pad(factors @ factors.transpose(0, 2, 1), [(0, 0), (1, 0), (0, 0)]).reshape(-1, d)
    shapes, places = np.divmod(np.arange(len(rows)), d + 1)
    whole = {"shape": shapes.tolist(), "i": places.tolist()}
    query.add_constants("precisions", whole, _named("p", numbers, rows))


def _add_gap_blocks(query: Query, numbers: list[int], pull: str, pairs: str, is_own: str) -> None:
    """The bordered matrix of each row with gaps, and each component, with its places renumbered."""
    query.add_table("places", ["j"], ([j] for j in range(len(numbers) + 1)))
    cells = [(place, f"x{index}") for place, index in enumerate(numbers, start=1)]
    entry = case([(0, pull), *((place, f"p{x[1:]}") for place, x in cells)], of="j")
    tests = [
        f"({chain('+', [x for _, x in cells])}) IS NULL",
        is_own,
        *(f"{case(cells, of=place)} IS NULL" for place in "ij"),
    ]
    source = f"{pairs} CROSS JOIN places\n  WHERE " + "\n    AND ".join(tests)
    query.add("blocks", select(["id", "component", "i", "j", f"{entry} AS entry"], source), True)
    # The top border is a copy of the left one.
    border = _among("j = 0", ", CASE WHEN i = 0 THEN j ELSE i END")
    ranks = [
        f"dense_rank() OVER (PARTITION BY id, component ORDER BY {x}) - 1 AS {x}" for x in "ij"
    ]
    entry = case([("i = 0", border)], "entry")
    n_gaps = "count(CASE WHEN j = 0 THEN 1 END) OVER (PARTITION BY id, component) - 1 AS n_gaps"
    listed = ["id", "component", n_gaps, *ranks, f"{entry} AS entry"]
    query.add("step_0", select(listed, "blocks"), is_stored=True)


def _among(test: str, partition: str) -> str:
    return f"max(CASE WHEN {test} THEN entry END) OVER (PARTITION BY id, component{partition})"


def _eliminated(query: Query, d: int) -> list[str]:
    """Step n removes a row's nth gap, if it has so many. Gives the SELECTs of the corners."""
    rest, corners = "step_0", []
    for n in range(1, d + 1):
        pivot = _among(f"i = {n} AND j = {n}", "")
        entry = (
            f"entry - coalesce({_among(f'j = {n}', ', i')}\n"
            f"      * {_among(f'i = {n}', ', j')}\n      / {pivot}, 0)\n"
            f"      + CASE WHEN i + j = 0 THEN coalesce(ln(abs({pivot})), 0) ELSE 0 END AS entry"
        )
        body = select(["id, component, n_gaps, i, j", entry], rest)
        step = query.add(f"step_{n}", body, is_stored=True)
        rest = f"{step} WHERE i <> {n} AND j <> {n}"
        # Finished rows leave early. That also starts SQLite's count of the query's depth anew.
        if n in (2, d) or n % _STRETCH == 0:
            corners.append(f"SELECT id, component, entry FROM {rest} AND n_gaps <= {n}")
            rest += f" AND n_gaps > {n}"
    return corners

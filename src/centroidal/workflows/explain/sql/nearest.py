"""The cost of each row at each centre, for k-means and k-medoids."""

import math
from collections.abc import Sequence

from centroidal.geometry.metrics.cosine import normalized
from centroidal.geometry.rows import BULK, CHUNK
from centroidal.workflows.explain.sql.preparing import clipped, filled, on_globe, scaled
from centroidal.workflows.explain.sql.reading import Columns
from centroidal.workflows.explain.sql.syntax import Query, as_double, case, chain, number, select
from centroidal.workflows.model.model import Model
from centroidal.workflows.prepare.rows import globe_axes

_ROUNDING = 1e-12  # The reach is a fitted row's own cost, and that row must stay within it.


def add_distances(query: Query, model: Model, columns: Columns, source: str) -> None:
    """Add `costs`, with `id`, `component` and `cost`. A cost is NULL beyond the model's reach."""
    stages = _prepared(model, columns)
    source, metric = query.add_stages("prepared", source, stages), model.method.checked_metric
    anchors, reach = model.anchors, model.reach
    if metric.by_direction:
        squares = chain("+", [f"{x} * {x}" for x in stages])
        lengths = select([f"{source}.*", f"1 / nullif(sqrt({squares}), 0) AS shrink"], source)
        source = query.add("lengths", lengths, is_stored=True)
        anchors, reach = normalized(anchors), 2 * reach
    centers = {f"m{index}": column for index, column in enumerate(anchors.T.tolist())}
    query.add_constants("centers", {"component": range(len(anchors))}, centers)
    shrink = " * shrink" * metric.by_direction
    terms = [_power(f"(x{i}{shrink} - m{i})", metric.power) for i in range(len(centers))]
    costs = ["id", "component", f"{_in_kernel_order(terms)} AS cost"]
    body = select(costs, f"{source} CROSS JOIN centers")
    if reach < math.inf:
        within = case([(f"cost <= {number(reach * (1 + _ROUNDING))}", "cost")])
        body = f"SELECT id, component, {within} AS cost FROM {query.add('distances', body, True)}"
    query.add("costs", body, is_stored=True)


def _prepared(model: Model, columns: Columns) -> dict[str, list[str]]:
    stages = {}
    for first, own in columns.items():
        value = filled(first, own[0])
        if own[0].level is None:
            stages[f"x{first}"] = [scaled(value, own[0]), clipped(f"x{first}", own[0])]
        else:
            for code in range(len(own)):
                stages[f"x{first + code}"] = [as_double(case([(code, 1)], 0, of=value))]
    for globe, axes in globe_axes(model.globes, len(model.features)):
        points = zip(axes, on_globe(globe, model.features), strict=True)
        stages |= {f"x{axis}": [point] for axis, point in points}
    return stages


def _power(gap: str, power: float) -> str:
    if power in (1, 2):
        return f"abs{gap}" if power == 1 else f"{gap} * {gap}"
    # PostgreSQL stops at an overflow or an underflow.
    size, most = f"abs{gap}", 1e300 ** (1 / power)
    ends = [(f"{size} < {number(1 / most)}", "0e0"), (f"{size} > {number(most)}", "1e300")]
    return case(ends, f"power({size}, {number(power)})")


def _in_kernel_order(terms: Sequence[str]) -> str:
    """The sum as `row_cost` rounds it, which decides between centres that are equally far."""

    def total(some: Sequence[str], n_lanes: int) -> str:
        lanes = [" + ".join(some[lane::n_lanes]) for lane in range(n_lanes)]
        while half := len(lanes) // 2:
            pairs = zip(lanes[:half], lanes[half:], strict=True)
            lanes = [f"({low})\n      + ({high})" if high else low for low, high in pairs]
        return lanes[0]

    bulk = len(terms) // BULK * BULK
    parts = total(terms[:bulk], BULK), total(terms[bulk:], CHUNK)
    return " + ".join(f"({part})" for part in parts if part)

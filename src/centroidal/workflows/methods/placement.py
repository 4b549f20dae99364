"""Where the method runs: on rows in memory, on blocks of them, or on a Dask cluster."""

import math
from typing import Any

from centroidal.geometry.checking import check_metric
from centroidal.runtime.arrays import Array
from centroidal.runtime.memory import available_memory
from centroidal.sources.matrices import extent_of
from centroidal.sources.plan import PACKED_BYTES, ROW_OVERHEAD, needs_summary, obstacle_to_blocks
from centroidal.tables.table import TableError
from centroidal.tables.workspace import WORK_SHARE, Workspace
from centroidal.workflows.methods.method import Grouping, Method, group_rows
from centroidal.workflows.methods.scheduler import scattered

_CELL_BYTES = {"kmeans": 8 + PACKED_BYTES, "kmedoids": 40, "hierarchical": 64, "dbscan": 64}
_WITHOUT_PAIRS = ("single", "ward", "centroid", "median")


def _obstacle(method: Method) -> str | None:
    """The option that needs all rows at once, if there is one."""
    if method.name != "kmeans":
        return f"--method {method.name}"
    name = obstacle_to_blocks(check_metric(method.metric, method.p), method.trim or 0)
    return f"--metric {method.metric}" if name == "metric" else name and f"--{name}"


def check_scheduler(method: Method) -> None:
    if obstacle := _obstacle(method):
        raise ValueError(f"{obstacle} needs all rows in one place, so it cannot use --scheduler")


def check_room(method: Method, n_rows: int, n_features: int, space: Workspace) -> None:
    """Refuse a method that cannot stream, if the limit is too low for its rows and their pairs."""
    if not (obstacle := _obstacle(method)):
        return
    needed = n_rows * (_CELL_BYTES[method.name] * n_features + ROW_OVERHEAD)
    if not space.is_limit_given:
        # The default limit is a cautious share, and the methods check their own tables of pairs.
        if needed > available_memory():
            raise _too_large(obstacle, n_rows, f"{needed / 1e9:,.1f} GB of free memory")
        return
    if method.name == "kmedoids":
        needed += 8 * n_rows**2
    elif method.name == "hierarchical" and method.linkage_name not in _WITHOUT_PAIRS:
        needed += 4 * n_rows**2
    if needed > space.work_bytes:
        least = math.ceil(needed / WORK_SHARE / 1e6) + 1
        raise _too_large(obstacle, n_rows, f"a --memory-limit of {least}MB or more")


def _too_large(obstacle: str, n_rows: int, need: str) -> TableError:
    return TableError(
        f"{obstacle} cannot work through a table in blocks, and these {n_rows:,} rows need {need}; "
        "use plain k-means, or cluster a sample and predict the rest"
    )


def group_within(
    matrix: Array, method: Method, space: Workspace, client: Any | None
) -> tuple[Grouping, list[str]]:
    """The method's result, and a note if some of it came from a sample."""
    limit = space.work_bytes if space.is_limit_given else None
    if client is not None:
        grouping = group_rows(matrix, method, limit, scattered(matrix, client))
        where = "the k-means ran on a Dask cluster"
    else:
        grouping = group_rows(matrix, method, limit)
        if _obstacle(method) or not needs_summary(extent_of(matrix)):
            return grouping, []
        where = "so large a table is clustered in blocks"
    sampled = "the starting centres"
    if grouping.choice:
        sampled = f"the choice of k, its scores and {sampled}"
    return grouping, [
        f"{where}: {sampled} come from a weighted sample; the final centres, the labels, the "
        "counts and the profile use every row"
    ]

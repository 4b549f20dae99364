"""Where the method runs: on rows in memory, on blocks of them, or on a Dask cluster."""

import warnings
from contextlib import nullcontext
from functools import partial

from centroidal.runtime.arrays import Array
from centroidal.runtime.language import phrase
from centroidal.runtime.wording import option
from centroidal.sources.matrices import extent_of
from centroidal.sources.plan import ROW_OVERHEAD, needs_summary
from centroidal.tables.notes import Note
from centroidal.tables.table import TableError
from centroidal.tables.workspace import Workspace
from centroidal.workflows.method import Grouping, Method
from centroidal.workflows.scheduler import connected, fit_remotely

_EXACT = phrase("the final centres, the labels, the counts and the profile use every row")


def check_scheduler(method: Method, address: str) -> None:
    if method.obstacle:
        raise ValueError(
            f"{method.obstacle} needs all rows in one place, so it cannot use {option('scheduler')}"
        )
    with connected(address):
        pass  # A wrong address should not wait for a long read.


def check_fits(method: Method, n_rows: int, n_features: int, space: Workspace) -> None:
    """Refuse a method that cannot stream, if the limit is too low for its rows and their pairs."""
    if not method.obstacle:
        return
    of_rows, of_pairs = method.bytes_needed(n_rows, n_features)
    # With no limit given, the methods check their own tables of pairs.
    needed = of_rows + n_rows * ROW_OVERHEAD + of_pairs * bool(space.given_limit)
    if need := space.shortfall(needed):
        raise TableError(
            f"{method.obstacle} cannot work through a table in blocks, and these {n_rows:,} rows "
            f"need {need}; use plain k-means, or cluster a sample and predict the rest"
        )


def fit_within(
    matrix: Array, method: Method, space: Workspace, scheduler: str | None
) -> tuple[Grouping, list[Note]]:
    """The method's result, its warnings, and a note if some of it came from a sample."""
    if (least := method.fewest_rows) > len(matrix):
        raise TableError(
            f"{least} clusters need at least {least} rows, and there are {len(matrix)}"
        )
    cluster = nullcontext() if scheduler is None else connected(scheduler)
    with cluster as client, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        if method.obstacle:
            grouping = method.fit(matrix)
        else:
            limit = space.work_bytes if space.given_limit else None
            fit = partial(method.fit_in_blocks, matrix, limit)
            grouping = fit_remotely(fit, matrix, client) if client else fit(None)
    notes = [Note(_text_of(warning.message)) for warning in caught]
    if method._weights is not None and not method.weighs_rows:
        unweighted = phrase(
            "{method} counts each row once; the figures use the weights", method=method.title
        )
        notes.append(Note(unweighted))
    remote = phrase("the {method} ran on a Dask cluster", method=method.title)
    if start := method._start:
        rest = phrase("every other row joins the nearest of those") if method.keeps_rows else _EXACT
        how = phrase(
            "the method and its start were chosen on {n:,} rows; {rest}",
            n=len(start.rows),
            rest=rest,
        )
        if scheduler and not method.keeps_rows:
            how = phrase("{where}, and {how}", where=remote, how=how)
        return grouping, [Note(how)] * (len(start.rows) < len(matrix) or bool(scheduler)) + notes
    if method.obstacle or not (scheduler or needs_summary(extent_of(matrix))):
        how = phrase(
            "the choice of k and its scores come from a weighted sample; {exact}", exact=_EXACT
        )
        return grouping, [Note(how)] * grouping.is_choice_estimated + notes
    where = remote if scheduler else phrase("so large a table is clustered in blocks")
    sampled = phrase("the starting centres")
    if grouping.choice:
        sampled = phrase("the choice of k, its scores and the starting centres")
    how = phrase(
        "{where}: {sampled} come from a weighted sample; {exact}",
        where=where,
        sampled=sampled,
        exact=_EXACT,
    )
    return grouping, [Note(how), *notes]


def _text_of(warning: Warning | str) -> str:
    """As it was given, since `str` would make a phrase plain."""
    given = warning.args[0] if isinstance(warning, Warning) and warning.args else warning
    return given if isinstance(given, str) else str(warning)

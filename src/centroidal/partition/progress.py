"""The progress bar that `verbose` asks for, and that a long fit shows on a terminal."""

import contextlib
import sys
from collections.abc import Iterator

from centroidal.partition.lloyd import Observe
from centroidal.runtime.wording import on_command_line

_PATIENCE = 3  # seconds


@contextlib.contextmanager
def iteration_bar(
    verbose: int, title: str, max_iter: int | None, measure: str = "inertia"
) -> Iterator[Observe | None]:
    """Give a function to call with each iteration's cost, or None if there is no bar.

    A run with no `max_iter` is a long one.
    """
    is_watched = sys.stderr is not None and sys.stderr.isatty() and not on_command_line.get()
    if not (verbose or (max_iter is None and is_watched)):
        yield None
        return
    from tqdm import tqdm

    with tqdm(
        desc=title, total=max_iter, delay=0 if verbose else _PATIENCE, leave=bool(verbose)
    ) as bar:

        def observe(cost: float) -> None:
            bar.set_postfix_str(f"{measure} {cost:.8g}", refresh=False)
            bar.update()

        yield observe
        bar.total = bar.n  # It has converged, not been cut short.

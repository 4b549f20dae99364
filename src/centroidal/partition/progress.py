"""The progress bar that `verbose` asks for."""

import contextlib
from collections.abc import Iterator

from centroidal.partition.lloyd import Observe


@contextlib.contextmanager
def iteration_bar(
    verbose: int, title: str, max_iter: int, measure: str = "inertia"
) -> Iterator[Observe | None]:
    """Give a function to call with each iteration's cost, or None when not verbose."""
    if not verbose:
        yield None
        return
    from tqdm import tqdm

    with tqdm(desc=title, total=max_iter) as bar:

        def observe(cost: float) -> None:
            bar.set_postfix_str(f"{measure} {cost:.8g}", refresh=False)
            bar.update()

        yield observe
        bar.total = bar.n  # It has converged, not been cut short.

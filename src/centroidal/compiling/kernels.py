"""Running the routes in several processes, since a process compiles one kernel at a time."""

import compileall
import contextlib
import errno
import itertools
import warnings
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, wait
from pathlib import Path

from joblib.externals import loky

from centroidal.compiling.routes import ROUTES
from centroidal.runtime.cache import ENTRIES
from centroidal.runtime.checks import check_count
from centroidal.runtime.thread_count import default_thread_count


def _entries_after(task: Callable[[], object]) -> dict[str, Path | None]:
    with warnings.catch_warnings(action="ignore"):  # They would be about made-up rows.
        task()
    return ENTRIES


def fill_cache(
    tasks: Iterable[Callable[[], object]] = ROUTES,
    n_jobs: int | None = None,
    environment: Mapping[str, str] | None = None,
) -> list[Path]:
    """Run the tasks in new processes, and give the cache's files for the kernels that they used."""
    entries: dict[str, Path | None] = {}
    # Unlike those of multiprocessing, these workers neither inherit locks nor rerun the script.
    n_jobs, waiting = n_jobs or default_thread_count(), iter(tasks)
    pool = loky.ProcessPoolExecutor(n_jobs, env=environment)
    with contextlib.ExitStack() as stack:
        stack.enter_context(warnings.catch_warnings())
        # The compiler's memory grows, so the pool renews a worker now and then, and says so.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs")
        stack.callback(pool.shutdown, kill_workers=True)
        running: set[Future[dict[str, Path | None]]] = set()
        while True:
            # No more than can run: the pool cannot be stopped cleanly with tasks in its queue.
            more = itertools.islice(waiting, n_jobs - len(running))
            running |= {pool.submit(_entries_after, task) for task in more}
            if not running:
                break
            finished, running = wait(running, return_when=FIRST_COMPLETED)
            for done in finished:
                entries |= done.result()
            if None in entries.values():
                raise OSError(
                    errno.EACCES,
                    "Compiled kernels cannot be saved. Set NUMBA_CACHE_DIR to a writable folder.",
                )
    return sorted(filter(None, entries.values()))


def compile_kernels(n_jobs: int | None = None) -> list[Path]:
    """Compile every kernel for this class of processor, so that no later call has to wait.

    It takes a few minutes of processor time, and some seconds if all is compiled already.

    Parameters
    ----------
    n_jobs : int, optional
        The number of processes. By default there is one for each core.

    Returns
    -------
    files : list of pathlib.Path
        The file of each kernel.

    See Also
    --------
    KMeans : Like every method, it compiles what it lacks on first use.

    Examples
    --------
    >>> import centroidal
    >>> callable(centroidal.compile_kernels)
    True
    >>> files = centroidal.compile_kernels()  # doctest: +SKIP
    """
    if n_jobs is not None:
        check_count(n_jobs, "n_jobs", ", or None for all cores")
    # uv and editable installs leave this to each run, which a read-only image then repeats.
    compileall.compile_dir(Path(__file__).parents[1], quiet=2)
    return fill_cache(ROUTES, n_jobs)

"""Hand the prepared rows to a Dask cluster, whose workers need not see the user's files."""

import itertools
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from importlib.metadata import version
from typing import Any, TypeVar

from centroidal.runtime.arrays import Array
from centroidal.runtime.wording import option
from centroidal.tables.workspace import blocks

Result = TypeVar("Result")

_TIMEOUT = 10  # seconds
_MOST_LOSSES = 3
_MOST_BYTES, _LEAST_ROWS = 2**25, 8192  # of a partition


@contextmanager
def connected(address: str) -> Iterator[Any]:
    """An active client of the scheduler at `address`, whose workers can do the job."""
    try:
        import dask.array  # noqa: F401
        from distributed import Client, KilledWorker
    except ImportError:
        raise ValueError(
            f"{option('scheduler')} needs Dask: pip install 'centroidal[dask]'"
        ) from None
    try:
        client = Client(address, timeout=_TIMEOUT)
    except OSError:
        raise ConnectionError(f"no Dask scheduler answered at {address} in {_TIMEOUT} s") from None
    except (ValueError, KeyError, TypeError):
        raise ValueError(
            f"{option('scheduler')} takes an address such as tcp://HOST:8786, not {address!r}"
        ) from None
    with client:
        _check_workers(client, address)
        try:
            yield client
        except (CancelledError, KilledWorker) as error:
            raise ConnectionError(
                f"the cluster at {address} keeps losing workers, or lost its scheduler; "
                "check that the workers have the memory, and run this again"
            ) from error


def _check_workers(client: Any, address: str) -> None:
    try:
        client.wait_for_workers(1, timeout=_TIMEOUT)
    except TimeoutError:
        raise ConnectionError(f"the Dask scheduler at {address} has no workers") from None
    own = version("centroidal")
    for worker, theirs in client.run(version, "centroidal", on_error="return").items():
        if theirs != own:
            raise ValueError(f"the worker at {worker} needs centroidal {own} installed, as here")


def fit_remotely(fit: Callable[[Any], Result], matrix: Array, client: Any) -> Result:
    """Rows that were sent to a lost worker cannot be rebuilt there, so they are sent again."""
    for _ in range(_MOST_LOSSES):
        with suppress(CancelledError):
            return fit(_scattered(matrix, client))
        _check_workers(client, client.scheduler.address)
    return fit(_scattered(matrix, client))


def _scattered(matrix: Array, client: Any) -> Any:
    """`matrix` as a Dask array, sent a partition at a time to each of the threads in turn."""
    import dask.array as da

    threads = [worker for worker, count in client.nthreads().items() for _ in range(count)]
    n_rows, row_bytes = len(matrix), matrix[0].nbytes
    most = min(max(-(-n_rows // len(threads)), _LEAST_ROWS), _MOST_BYTES // row_bytes)
    parts = []
    for rows, worker in zip(blocks(n_rows, most), itertools.cycle(threads), strict=False):
        part = matrix[rows].copy()
        sent = client.scatter(part, workers=[worker], hash=False)
        parts.append(da.from_delayed(sent, part.shape, part.dtype))
    return da.concatenate(parts)

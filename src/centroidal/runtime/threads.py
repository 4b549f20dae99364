"""Our own thread pool, which survives concurrent callers, a fork and Ctrl-C.

Every thread enters the kernel once and claims items from a shared queue until none is left:

    for item in claimed(queue):
        ...

An item's result must not depend on the thread that claimed it.
"""

import contextlib
import functools
import numbers
import os
import threading
from collections.abc import Callable, Iterator
from queue import SimpleQueue
from typing import Any, Generic, TypeVar

import numpy as np

from centroidal.runtime.arrays import Array
from centroidal.runtime.atomics import fetch_add, poll
from centroidal.runtime.jit import inline, kernel
from centroidal.runtime.thread_count import default_thread_count

Result = TypeVar("Result")

_CURSOR, _END, _GRAIN, _FINISHED = range(4)

# Work is estimated in processor cycles. It decides how items are shared out, never a result.
_WORK_PER_THREAD = 100_000  # Less is done before another thread has woken.
_WORK_PER_CLAIM = 20_000
_WORK_PER_CALL = 200_000_000  # Kernels ignore Ctrl-C, so they return this often.

# Waking a sleeping thread takes as long as a whole pass on middling data, so threads poll first.
_POLLS = 12_000  # about 0.2 ms
_POLLS_FOR_LEADER = 250  # time for it to enter its kernel, as waiting for the GIL means sleep


@inline
def claimed(queue: Array) -> Iterator[int]:
    item = fetch_add(queue, _CURSOR, queue[_GRAIN])
    while 0 <= item < queue[_END]:  # The first test spares callers the check for negative indices.
        yield item
        item += 1
        if item & (queue[_GRAIN] - 1) == 0:
            item = fetch_add(queue, _CURSOR, queue[_GRAIN])


@inline
def rewind(queue: Array) -> None:
    """Offer all items again. Only for a thread that has the queue to itself."""
    queue[_CURSOR] = 0


def whole_queue(items: int) -> Array:
    """For one thread."""
    return np.array((0, items, 1 << 40), np.int64)


@kernel
def _linger(finished: Array, n_finished: int, counter: Array, wanted: int, delay: int) -> None:
    """Add to `finished`, now that the GIL is free, and wait a little for a counter to rise."""
    fetch_add(finished, 0, n_finished)
    for _ in range(_POLLS):
        if poll(counter, 0) >= wanted:
            for _ in range(delay):
                poll(counter, 0)
            return


class _Job(Generic[Result]):
    def __init__(self, task: Callable[[Array, int], Result], queue: Array) -> None:
        self.task: Callable[[Array, int], Result] | None = task
        self.queue, self.finished = queue, queue[_FINISHED:]
        self.outcomes: SimpleQueue[Result | BaseException] = SimpleQueue()
        self.lock = threading.Lock()
        self.helpers = 0

    def help(self) -> int:
        """Gives 1 if there was still work to join."""
        with self.lock:
            task = self.task
            if task is None:
                return 0
            self.helpers += 1
            slot = self.helpers
        try:
            self.outcomes.put(task(self.queue, slot))
        except BaseException as error:
            self.outcomes.put(error)
        return 1

    def lead(self) -> list[Result]:
        assert self.task is not None
        try:
            results = [self.task(self.queue, 0)]
        finally:
            with self.lock:  # A helper that wakes later finds nothing to do.
                self.task = None
        if self.outcomes.qsize() < self.helpers:
            _linger(self.finished, 0, self.finished, self.helpers, 0)
        for _ in range(self.helpers):
            outcome = self.outcomes.get()
            if isinstance(outcome, BaseException):
                raise outcome
            results.append(outcome)
        return results


class _Pool:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._calls: SimpleQueue[_Job[Any]] = SimpleQueue()
        self._invitations = np.zeros(1, np.int64)
        self._lock = threading.Lock()
        self._size = 0

    def invite(self, job: _Job[Any], count: int) -> None:
        with self._lock:
            if not self._size:  # Compile it here, where a fork or an exit cannot cut that short.
                _linger(job.finished, 0, job.finished, 0, 0)
            # Threads are refused at exit and past the system's limit. The leader needs none.
            with contextlib.suppress(RuntimeError):
                while self._size < count:
                    threading.Thread(target=self._serve, name="centroidal", daemon=True).start()
                    self._size += 1
        for _ in range(min(count, self._size)):
            self._calls.put(job)
        self._invitations[0] += 1

    def _serve(self) -> None:
        while True:
            job = self._calls.get()
            finished, helped = job.finished, job.help()
            del job  # Its results must not outlive their use.
            wanted = int(self._invitations[0]) + self._calls.empty()
            _linger(finished, helped, self._invitations, wanted, _POLLS_FOR_LEADER)


_pool = _Pool()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.reset)


class Team:
    """The threads of one call into the library."""

    def __init__(self, n_threads: int | None = None) -> None:
        if n_threads is not None and not (
            isinstance(n_threads, numbers.Integral) and (n_threads >= 1 or n_threads == -1)
        ):
            raise ValueError(
                f"n_threads must be a positive integer, or None for all cores; got {n_threads!r}."
            )
        self._asked = None if n_threads == -1 else n_threads

    @functools.cached_property
    def size(self) -> int:
        return int(self._asked or default_thread_count())

    def threads_for(self, work: int) -> int:
        worthwhile = work // _WORK_PER_THREAD
        return min(self.size, worthwhile) if worthwhile > 1 else 1

    @staticmethod
    def rounds(items: int, work: int) -> list[tuple[int, int]]:
        """Ranges of items, for work that one thread must do in order."""
        step = max(_WORK_PER_CALL // work, 1)
        return [(first, min(first + step, items)) for first in range(0, items, step)]

    def run(self, task: Callable[[Array, int], Result], items: int, work: int) -> list[Result]:
        """Call `task(queue, slot)` on threads until `items` items of `work` cycles each are done.

        Calls that overlap have different slots, counted from 0.
        """
        if items * work < 2 * _WORK_PER_THREAD:
            return [task(whole_queue(items), 0)]
        threads = min(self.threads_for(items * work), items)
        share = max(_WORK_PER_CLAIM // work, items // (32 * threads), 1)
        grain = 1 << (min(share, max(_WORK_PER_CALL // work, 1)).bit_length() - 1)
        step = threads * grain * max(_WORK_PER_CALL // (grain * work), 1)
        results = []
        for first in range(0, items, step):
            queue = np.array((first, min(first + step, items), grain, 0), np.int64)
            if threads == 1:
                results.append(task(queue, 0))
            else:
                job = _Job(task, queue)
                _pool.invite(job, threads - 1)
                results += job.lead()
        return results

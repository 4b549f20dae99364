"""Blocks that live on the workers of a Dask cluster.

Each is the result of a task, so the scheduler builds it again if its worker is lost, and runs every
task on it where it lies. Nothing is scattered, since scattered data cannot be rebuilt.
"""

import functools
import itertools
import uuid
from collections.abc import Callable
from typing import Any

import dask
from distributed import Client, get_client

from centroidal.geometry.checking import Metric
from centroidal.runtime.threads import Team
from centroidal.sources.block import Answer, RowBlock, RowSurvey
from centroidal.sources.matrices import is_dask
from centroidal.sources.partitions import parts_of, weight_parts
from centroidal.sources.plan import within_half

_FAN_IN = 8
# The centres must travel in the graph, so Dask's advice to scatter them does not apply.
_QUIET = {"distributed.admin.large-graph-warning-threshold": "1TB"}


def active_client() -> Client | None:
    try:
        return get_client()
    except ValueError:
        return None


def _keys(name: str, count: int) -> list[tuple[str, int]]:
    """Of one group of tasks. Dask learns how long they take by the name."""
    group = f"centroidal_{name}-{uuid.uuid4().hex}"
    return [(group, at) for at in range(count)]


def _itself(step: Any) -> Any:
    return step


class Workers:
    def __init__(
        self,
        client: Client,
        X: Any,
        sample_weight: Any,
        metric: Metric,
        n_threads: int | None,
        limit: int,
        allows_gaps: bool = False,
    ) -> None:
        """A worker already runs a task on each of its threads, so by default a task takes one."""
        self._client, self.metric = client, metric
        self.allocate = within_half(limit)
        if is_dask(sample_weight):  # At once, so that what the two share is computed once.
            X, sample_weight = client.persist([X, sample_weight])
        parts = client.compute(parts_of(X))
        self.sizes = tuple(client.gather(client.map(len, parts, key=_keys("size", len(parts)))))
        filled = [at for at, size in enumerate(self.sizes) if size]
        if not filled:
            raise ValueError("X has no rows.")
        firsts = [0, *itertools.accumulate(self.sizes)]
        weights = client.compute(weight_parts(sample_weight, self.sizes))
        self._blocks = client.map(
            functools.partial(
                RowBlock, metric=metric, team=Team(n_threads or 1), allows_gaps=allows_gaps
            ),
            *([column[at] for at in filled] for column in (parts, weights, firsts)),
            key=_keys("block", len(filled)),
            pure=False,
        )
        del X, sample_weight, parts, weights
        try:
            self.survey = self.fold(RowBlock.survey, RowSurvey.plus)
            self.stand_in = self.survey.checked_stand_in(metric)
        except BaseException:
            self.close()
            raise

    def share(self, step: Any) -> Any:
        with dask.config.set(_QUIET):
            return self._client.submit(functools.partial(_itself, step), key=_keys("step", 1)[0])

    def fold(
        self,
        function: Callable[..., Answer],
        merge: Callable[[Answer, Answer], Answer],
        *shared: Any,
    ) -> Answer:
        """A tree whose shape depends on the number of blocks alone."""
        count, client = len(self._blocks), self._client
        arguments = ([argument] * count for argument in shared)
        level = client.map(function, self._blocks, *arguments, key=_keys("pass", count), pure=False)
        merge_all = functools.partial(functools.reduce, merge)
        while len(level) > 1:
            groups = [level[first : first + _FAN_IN] for first in range(0, len(level), _FAN_IN)]
            keys = _keys("merge", len(groups))
            level = client.map(merge_all, groups, key=keys, pure=False)
            del groups
        try:
            answer: Answer = level[0].result()
        finally:
            level[0].release()  # A traceback would keep it, and with it the blocks.
        return answer

    def close(self) -> None:
        for block in self._blocks:
            block.release()

"""When to sort rows by cluster: once mixed tiles have cost about as much as sorting would.

That is the break-even rule of the ski rental problem. All amounts are estimated cycles.
"""

from centroidal.geometry.assign.assigner import Assigner
from centroidal.geometry.screen.tiles import TILE

PASS_WORK = 100_000  # Python around the kernels
_SKIPPING_WORK = 800  # to keep up one tile's bounds
_READING_WORK = 56  # for one word of a tile's rows to come from memory
_MIXED_SHARE = 0.25
_PATIENCE_GROWTH = 20


def _avoidable_work(assigner: Assigner, moved: int) -> float:
    """What grouped rows might have saved in the last pass, which relabelled `moved`."""
    packing, scoring = assigner.packing, assigner.last_scoring_work
    n_tiles, depth = packing.n_tiles, assigner.depth
    if not assigner.is_direct:
        return float(max(scoring - n_tiles * depth * _READING_WORK, scoring / 5))
    # Skipping scores less, and leaves more tiles untouched, the fewer rows move.
    share = moved / packing.n_rows
    listed = 0.5 * min(share / 0.01, 1) ** 0.5
    upkeep = _SKIPPING_WORK * (0.25 + 0.75 * min(share / 2e-4, 1))
    return max(0.85 * scoring - n_tiles * (upkeep + listed * assigner.tile_work), 0.0)


def may_pay(assigner: Assigner) -> bool:
    """Only packed features can be skipped."""
    return assigner.packing.n_tiles * assigner.tile_work > PASS_WORK and assigner.depth > 0


class Regrouping:
    def __init__(self, assigner: Assigner) -> None:
        self._assigner, packing = assigner, assigner.packing
        self._moves, self._waste = 0, 0.0  # since the rows were last grouped
        # Draws follow the rows' order, so their dtype must not decide when that changes.
        repacking = TILE * (40 + 2 * packing.n_features)
        self._bearable_waste = packing.n_tiles * (repacking + assigner.tile_work) / 2

    def before_pass(self, moved: int) -> None:
        """`moved` rows were relabelled by the last pass."""
        self._moves += moved
        self._waste += _avoidable_work(self._assigner, moved)
        is_mixed = self._moves >= _MIXED_SHARE * self._assigner.packing.n_rows
        if is_mixed and self._waste >= self._bearable_waste:
            self._assigner.regroup()
            self._moves, self._waste = 0, 0.0
            self._bearable_waste *= _PATIENCE_GROWTH

"""The seedings by name."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from centroidal.geometry.screen.packing import Packing
from centroidal.runtime.arrays import Array

Seeding: TypeAlias = Callable[[Packing, int, np.random.RandomState], Array]

SEEDINGS: dict[str, Seeding] = {}


def seeding(name: str) -> Callable[[Seeding], Seeding]:
    """Declare a function from the packed rows, k and a generator to k float64 centres."""

    def register(function: Seeding) -> Seeding:
        SEEDINGS[name] = function
        return function

    return register

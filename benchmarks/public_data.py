"""Public data sets, from the folder that CENTROIDAL_DATA names."""

import csv
import functools
import os
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np


class Instance(NamedTuple):
    name: str
    rows: np.ndarray
    k: int
    best_sse: float
    proven: bool


def folder() -> Path:
    if "CENTROIDAL_DATA" not in os.environ:
        print("skipped: set CENTROIDAL_DATA to the folder that holds mssc/ and labelled/")
        sys.exit()
    return Path(os.environ["CENTROIDAL_DATA"])


def classic_instances() -> list[Instance]:
    load = functools.cache(lambda name: np.loadtxt(folder() / "mssc" / f"{name}.txt.gz"))
    with (folder() / "mssc" / "best_known.csv").open() as file:
        return [
            Instance(name, load(name), int(k), float(sse), proven == "yes")
            for name, k, sse, proven in list(csv.reader(file))[1:]
        ]


def labelled(name: str) -> tuple[np.ndarray, np.ndarray]:
    stem = folder() / "labelled" / name
    return np.loadtxt(f"{stem}.data.gz"), np.loadtxt(f"{stem}.labels.gz", dtype=int)

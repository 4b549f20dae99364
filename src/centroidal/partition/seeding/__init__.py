"""Starting centres: a file for each seeding, which names itself with `@seeding`."""

from centroidal.partition.seeding.outliers import without_outliers
from centroidal.partition.seeding.plus_plus import kmeans_plus_plus
from centroidal.partition.seeding.registry import SEEDINGS
from centroidal.runtime.discovery import import_all

__all__ = ["SEEDINGS", "kmeans_plus_plus", "without_outliers"]

import_all(__name__)

"""Figures of a clustering, on matplotlib axes.

Each function draws on the axes that it is given, or else on a new pyplot figure, and returns them.
"""

from centroidal.plot.certainty import probabilities
from centroidal.plot.condensed import condensed_tree
from centroidal.plot.curves import choice, inertia, neighbor_distances
from centroidal.plot.scatter import clusters
from centroidal.plot.steps import iterations
from centroidal.plot.summaries import profiles, stability
from centroidal.plot.tree import dendrogram

__all__ = [
    "choice",
    "clusters",
    "condensed_tree",
    "dendrogram",
    "inertia",
    "iterations",
    "neighbor_distances",
    "probabilities",
    "profiles",
    "stability",
]

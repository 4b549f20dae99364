"""The folder of a run's results, and which of the files there an earlier run wrote."""

from collections.abc import Iterator
from pathlib import Path

from centroidal.workflows.model.file import rows_file

LABELS, CLUSTERS, MODEL = "labels.csv", "clusters.csv", "model.json"
REPORT, RECONCILIATION = "report.html", "reconciliation.csv"
MODEL_ROWS = rows_file(Path(MODEL)).name

# What shows that a file of this name is ours, and not the user's own.
_MARKS = {
    MODEL_ROWS: b"\x93NUMPY",
    REPORT: b"<footer>Made by centroidal",
    RECONCILIATION: b"item,rows,revenue\r\nread,",
}
_LARGEST_PAGE = 2**25


def leftovers(folder: Path, run: str) -> Iterator[Path]:
    """The files that not every run writes, unless they bear the fingerprint `run`."""
    for name, mark in _MARKS.items():
        if (path := folder / name).is_file():
            with path.open("rb") as file:
                content = file.read(_LARGEST_PAGE)
            if mark in content and run.encode() not in content:
                yield path


def holds_a_fit(folder: Path) -> bool:
    """Whether its labels.csv is a fit's. A model alone may have been copied there to predict."""
    return (folder / LABELS).exists() and any((folder / n).exists() for n in (CLUSTERS, REPORT))

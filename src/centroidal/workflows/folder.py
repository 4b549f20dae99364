"""The folder of a run's results, and which of the files there an earlier run wrote."""

from collections.abc import Iterator
from pathlib import Path

from centroidal.workflows.model.file import rows_file

LABELS, CLUSTERS, MODEL = "labels.csv", "clusters.csv", "model.json"
REPORT, RECONCILIATION = "report.html", "reconciliation.csv"
SCORE, WORKBOOK = "score.sql", "segments.xlsx"
WORKBOOK_MARK = b"Made by centroidal "  # the archive's comment, which a spreadsheet drops on saving
MODEL_ROWS = rows_file(Path(MODEL)).name

# What shows that a file of this name is ours, and not the user's own.
_MARKS = {
    MODEL_ROWS: b"\x93NUMPY",
    REPORT: b"<footer>Made by centroidal",
    WORKBOOK: WORKBOOK_MARK,
    RECONCILIATION: b"item,rows,revenue\r\nread,",
}
_LARGEST_PAGE = 2**25


def is_ours(path: Path, unless: str | None = None) -> bool:
    """Of a file that not every run writes. `unless` is a fingerprint that it must not bear."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        content = file.read(_LARGEST_PAGE)
    return _MARKS[path.name] in content and not (unless and unless.encode() in content)


def leftovers(folder: Path, run: str) -> Iterator[Path]:
    """Those of our files that do not bear the fingerprint `run`."""
    return (folder / name for name in _MARKS if is_ours(folder / name, run))


def holds_a_fit(folder: Path) -> bool:
    """Whether its labels.csv is a fit's. A model alone may have been copied there to predict."""
    return (folder / LABELS).exists() and any((folder / n).exists() for n in (CLUSTERS, REPORT))

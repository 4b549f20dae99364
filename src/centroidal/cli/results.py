"""The steps that commands share: where results go, writing them and printing them."""

import argparse
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from functools import partial
from importlib import import_module
from pathlib import Path

from threadpoolctl import threadpool_limits  # type: ignore[import-untyped]

from centroidal.cli.terminal import printable, status_line, tell
from centroidal.runtime.jit import announce_compiling
from centroidal.runtime.wording import counted
from centroidal.tables.replacing import all_or_nothing, refuse_overwriting
from centroidal.tables.table import Table, TableError
from centroidal.workflows.folder import CLUSTERS, LABELS, MODEL, MODEL_ROWS, REPORT, SCORE, WORKBOOK
from centroidal.workflows.segmentation import Segmentation


@contextmanager
def working_on(file: Path) -> Iterator[Callable[[str], None]]:
    """Give a function that shows the stage of the work, and name `file` in errors about it."""
    say_compiling = partial(tell, "compiling for this processor (first run only)")
    try:
        # BLAS gets only small matrices here, and its idle threads spin on the cores that ours need.
        with (
            threadpool_limits(1, "blas"),
            status_line() as progress,
            announce_compiling(say_compiling),
        ):
            yield progress
    except TableError as error:
        raise TableError(f"{'standard input' if str(file) == '-' else file}: {error}") from error


def output_folder(
    file: Path,
    out: Path | None,
    suffix: str = "clusters",
    files: Sequence[str] = (LABELS, CLUSTERS, MODEL, MODEL_ROWS, REPORT, SCORE, WORKBOOK),
) -> Path:
    """The folder for the results, checked before the work starts."""
    is_piped = str(file) == "-"
    stem = "stdin" if is_piped else Path(file.absolute().name.removesuffix(".gz")).stem
    folder = out or Path(f"{stem}-{suffix}")
    if folder.exists() and not folder.is_dir():
        raise TableError(f"--out names a folder, and {folder} is a file")
    source = Path("/dev/stdin") if is_piped else file  # It may be redirected from a file.
    for name in files:
        refuse_overwriting(source, folder / name)
    return folder


@contextmanager
def loading_matplotlib(show: Callable[[str], None]) -> Iterator[Callable[[str], None]]:
    """Import it while a table is read, which leaves the interpreter idle. Gives `show` again."""

    def progress(stage: str) -> None:
        if stage == "clustering":  # That records warnings, and the import changes their filters.
            aside.shutdown()
        show(stage)

    with ThreadPoolExecutor(1) as aside:
        for module in ("matplotlib.figure", "openpyxl"):
            aside.submit(import_module, module)  # A fault comes again at the report.
        yield progress


def write_for_readers(segmentation: Segmentation, folder: Path) -> None:
    from centroidal import report

    report.write_report(segmentation, folder / REPORT)
    report.write_workbook(segmentation, folder / WORKBOOK)


def write_results(
    segmentation: Segmentation, folder: Path, dialect: str | None, progress: Callable[[str], None]
) -> dict[str, str]:
    """Write the files of a run, and return what each holds, by name."""
    # The report is Python's work and the labelled rows are DuckDB's, so they go side by side.
    with all_or_nothing(), ThreadPoolExecutor(1) as aside:
        progress("writing")
        report = aside.submit(copy_context().run, write_for_readers, segmentation, folder)
        added, model = segmentation.save(folder, dialect), segmentation.model
        progress("drawing the report")
        report.result()
    rows = (
        f"{counted(len(model.anchors), 'row')} of your data, which predict needs; keep it private"
    )
    return {
        LABELS: f"every row, with {', '.join(added)}",
        CLUSTERS: "each cluster's size, description and profile",
        MODEL: "for centroidal predict",
        **({MODEL_ROWS: rows} if model.method.keeps_rows else {}),
        SCORE: "labels rows in a database",
        REPORT: "the page to read and send on",
        WORKBOOK: "the summary, profile and rules, for Excel",
    }


def what_was_read(table: Table, notes: Sequence[str], size: str = "") -> list[str]:
    source = table.source
    size = size or f"{counted(table.n_rows, 'row')}, {counted(len(table.header), 'column')}"
    return [
        printable(f"Read {source.name}: {size} ({source.description})."),
        *(printable(f"Note: {note}") for note in notes),
    ]


def print_results(
    segmentation: Segmentation,
    folder: Path,
    written: Mapping[str, str],
    arguments: argparse.Namespace,
    extra: Mapping[str, object] | None = None,
) -> None:
    """`extra` holds a command's own keys for the JSON object."""
    from centroidal.cli import summary  # It needs matplotlib, and `predict` does not.

    if not arguments.json:
        print(*summary.as_text(segmentation, arguments.verbose), sep="\n")
        print(*summary.what_was_written(folder, written, arguments.verbose), sep="\n")
        return
    for offer in summary.offers(segmentation):
        tell(offer)
    keys = {name: Path(name).stem.replace("-", "_") for name in written}
    keys |= {SCORE: "sql", WORKBOOK: "workbook"}
    files = {f"{keys[name]}_file": str(folder / name) for name in written}
    print_json({**summary.as_json(segmentation), **files, **(extra or {})}, segmentation.notes)


def print_json(answer: Mapping[str, object], notes: Sequence[str]) -> None:
    for note in notes:
        tell(f"note: {note}")
    print(json.dumps({**answer, "notes": notes}))

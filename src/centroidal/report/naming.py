"""Name the segments of an earlier run in its files, with no new fit."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from markupsafe import escape

from centroidal.report.workbook import rename_in_workbook
from centroidal.tables.replacing import all_or_nothing, replacing
from centroidal.tables.table import claim_name
from centroidal.tables.writing import read_header, write_derived_column
from centroidal.workflows.folder import CLUSTERS, LABELS, MODEL, REPORT, WORKBOOK, is_ours
from centroidal.workflows.model.model import load
from centroidal.workflows.prepare.roles import added_columns
from centroidal.workflows.segmentation import check_names

# Users' text is escaped in the page, so only our own markup can match.
_NAME = re.compile(r'(<span class="name" data-segment="(\d+)">)[^<]*')
_FINGERPRINT = re.compile(r'(<meta name="result" content=")\w*')


def _rename_in_table(path: Path, names: Sequence[str]) -> None:
    header = read_header(path)
    added = added_columns(header) if path.name == LABELS else range(header[:1].count("cluster"))
    if not added:
        raise ValueError(f"{path} is not as the run wrote it: with commas, and its columns")
    # The heading shows it: the model may have been saved apart from the table.
    is_named = header[added[0] + 1].startswith("segment")
    title = (
        header[added[0] + 1] if is_named else claim_name("segment", {h.casefold() for h in header})
    )
    by_cluster = {"-1": "", **{str(cluster): name for cluster, name in enumerate(names)}}
    write_derived_column(path, added[0], title, by_cluster, replaces=is_named)


def _rename_in_page(path: Path, names: Sequence[str]) -> bool:
    page = _FINGERPRINT.sub(r"\1", path.read_bytes().decode())
    page, count = _NAME.subn(lambda at: at[1] + str(escape(names[int(at[2])])), page)
    if count:
        with replacing(path) as file:
            file.write(page.encode(errors="replace"))
    return bool(count)


def name_segments(folder: str | os.PathLike[str], names: Sequence[str]) -> list[str]:
    """Put names into the files of an earlier run. They change together, or not at all.

    Parameters
    ----------
    folder : str or path
        Where `centroidal cluster`, `centroidal rfm` or `save` wrote them.
    names : list of str
        One for each segment, in the order of their numbers.

    Returns
    -------
    list of str
        The files that were changed. A workbook that has been saved in a spreadsheet is left alone.

    See Also
    --------
    write_report

    Examples
    --------
    >>> from centroidal import load, report, segment
    >>> _ = segment([[1], [2], [3], [40], [42]], 2).save("run")
    >>> report.name_segments("run", ["low", "high"])
    ['model.json', 'labels.csv', 'clusters.csv']
    >>> load("run/model.json").names
    ('low', 'high')
    """
    if not (folder := Path(folder)).joinpath(MODEL).is_file():
        raise ValueError(f"{folder} is not the folder of a run: it has no {MODEL}")
    model, changed = load(folder / MODEL), [MODEL]
    given = check_names(names, len(model.centers))
    with all_or_nothing():
        replace(model, names=given).save(folder / MODEL)
        for name in (LABELS, CLUSTERS):
            if (folder / name).is_file():
                _rename_in_table(folder / name, given)
                changed.append(name)
        if is_ours(folder / REPORT) and _rename_in_page(folder / REPORT, given):
            changed.append(REPORT)
        if is_ours(folder / WORKBOOK):
            rename_in_workbook(folder / WORKBOOK, given)
            changed.append(WORKBOOK)
    return changed

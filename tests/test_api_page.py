"""docs/api.md is true to the code."""

import re
import runpy
from pathlib import Path

import centroidal
from centroidal import plot, report

API = runpy.run_path(str(Path(__file__).parent.parent / "docs" / "api.py"))
TEXT = API["PAGE"].read_text("utf-8")


def test_every_public_name_is_listed():
    public = {*centroidal.__all__}
    public |= {f"plot.{name}" for name in plot.__all__}
    public |= {f"report.{name}" for name in report.__all__}
    assert public <= set(API["ENTRY"].findall(TEXT))


def test_the_signatures_are_the_codes():
    assert API["refreshed"](TEXT) == TEXT, "run: python docs/api.py"
    assert API["refreshed"]("| `load(stale)` |") == "| `load(path)` |"


def test_a_name_that_the_page_lacks_is_added_to_its_table():
    lacking = re.sub(r"(?m)^\| `(kmeans|DBSCAN)\(.*\n", "", TEXT)
    functions, estimators, *_ = re.split("## Estimators|## Methods", API["with_new_names"](lacking))
    assert "kmeans" in API["ENTRY"].findall(functions)
    assert "DBSCAN" in API["ENTRY"].findall(estimators)

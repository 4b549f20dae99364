"""The page as Chromium lays it out on a laptop, on a phone and on A4."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pytest

from centroidal import segment
from centroidal.report import render_report

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")

WIDTHS = {"laptop": 1366, "phone": 390, "print": 703}  # A4 less the page's margins is 186 mm.
ENGLISH = (
    "average_monthly_spend_on_groceries_and_household_goods_{}",
    "How satisfied are you with the telecommunications provider's responsiveness? ({})",
    "NumberOfInternationalTransactionsLastQuarter{}",
    "q{}",
)
CHINESE = ("过去十二个月内在线上渠道购买生鲜食品和日用百货的平均金额（第{}项）", "满意度{}")


def laid_out(result, folder):
    """The probe runs beside the page, which allows no script of its own."""
    html, frames = render_report(result), ""
    on_paper = html.replace("@media print", "@media all").replace("@media screen", "@media print")
    for name, width in WIDTHS.items():
        (folder / f"{name}.html").write_text(on_paper if name == "print" else html, "utf-8")
        frames += f'<iframe src="{name}.html" width="{width}" height="768"></iframe>'
    script = Path(__file__).with_name("probe.js").read_text("utf-8")
    (probe := folder / "probe.html").write_text(f"<script>{script}</script>{frames}", "utf-8")
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
    flags += ["--disable-background-networking", "--disable-component-update", "--hide-scrollbars"]
    flags += ["--dump-dom", "--enable-logging=stderr", "--allow-file-access-from-files"]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags.append("--no-sandbox")
    command = ["chromium", *flags, f"--user-data-dir={folder / 'profile'}", probe.as_uri()]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=300, check=True)
    assert "CONSOLE" not in done.stderr
    measured = json.loads(unquote(re.search("<title>(.*)</title>", done.stdout)[1]))
    return dict(zip(WIDTHS, measured, strict=True))


def table(k, headings, n_columns, largest):
    random, group = np.random.default_rng(0), np.arange(30 * k) % k
    values = 5 * random.normal(size=(k, n_columns))[group] + random.normal(size=(30 * k, n_columns))
    names = [headings[i % len(headings)].format(i) for i in range(n_columns)]
    frame = pd.DataFrame(values * np.geomspace(1, largest, n_columns), columns=names)
    return frame.assign(**{headings[0].format("x"): random.random(30 * k) < group / k})


def test_six_segments_and_their_outcome_fit_the_first_screen(tmp_path):
    frame = table(6, ("spending {}", '<b id="typed">食品支出{}'), 4, 100)
    pages = laid_out(segment(frame, 6, outcome=frame.columns[-1], lang="en"), tmp_path)
    assert pages["laptop"]["segmentsEnd"] < 650  # what the browser's own bars leave of 768
    assert [(page["faults"], page["injected"]) for page in pages.values()] == [({}, 0)] * 3


@pytest.mark.slow
@pytest.mark.parametrize(
    ("headings", "largest", "options"),
    [
        (ENGLISH, 1e6, {"method": "kmeans", "max_clusters": 17}),
        (CHINESE, 1, {"method": "hierarchical", "k": 16}),
    ],
    ids=["English", "Chinese"],
)
def test_sixteen_segments_and_150_columns_are_whole(tmp_path, headings, largest, options):
    frame = table(16, headings, 150, largest)
    result = segment(frame, outcome=frame.columns[-1], **options)
    names = ["Internationally minded professionals", "注重性价比的年轻家庭"] * 8
    pages = laid_out(result.named(names), tmp_path)
    assert {name: page["faults"] for name, page in pages.items()} == {name: {} for name in WIDTHS}
    assert {page["cells"] for page in pages.values()} == {150 * 17}

"""The manual's examples run as they stand, and its links lead somewhere."""

import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.datasets import load_sample_image, make_moons

from centroidal import segment
from centroidal.cli import main

ROOT = Path(__file__).parent.parent
TEXTS = {
    page.relative_to(ROOT).as_posix(): page.read_text("utf-8")
    for pattern in ("*.md", "docs/*.md", "examples/*.md")
    for page in sorted(ROOT.glob(pattern))
}
BLOCKS = {page: re.findall(r"(?ms)^```(\w*)\n(.*?)^```", text) for page, text in TEXTS.items()}


def python_of(page):
    return [code for language, code in BLOCKS[page] if language == "python"]


def commands_of(page):
    """The arguments of each command, but for synopses, which have [optional] parts."""
    shell = "".join(code for language, code in BLOCKS[page] if language in ("", "sh"))
    lines = re.findall(r"(?m)^centroidal (.*)", shell.replace("\\\n", " "))
    return [shlex.split(line, comments=True) for line in lines if "[" not in line]


@pytest.fixture
def in_a_clone(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)


def supply(command, path):
    """Make the file that a command expects its reader to have."""
    random = np.random.default_rng(0)
    table = pd.DataFrame(make_moons(200, noise=0.05, random_state=0)[0], columns=["x", "y"])
    if command == "rfm":
        days = np.datetime64("2024-01-01") + random.integers(365, size=200)
        money = random.lognormal(3, 1, 200).round(2)
        table = pd.DataFrame({"Client": np.arange(200) % 70, "Day": days, "Net": money})
        table["amount"] = 1.2 * money
    makers = {
        ".csv": lambda: table.to_csv(path, index=False),
        ".parquet": lambda: table.to_parquet(path),
        ".json": lambda: segment(table, 2).save(path.parent),
        ".jpg": lambda: Image.fromarray(load_sample_image("flower.jpg")[::8, ::8]).save(path),
    }
    if path.suffix in makers and not path.exists() and path.parts[0] != "examples":
        makers[path.suffix]()


@pytest.mark.parametrize("page", [page for page in TEXTS if python_of(page)])
def test_examples_run(page, in_a_clone):
    names = {}
    for example in python_of(page):
        exec(example, names)
    assert any("centroidal" in example for example in python_of(page))


@pytest.mark.parametrize("page", [page for page in TEXTS if commands_of(page)])
def test_commands_run(page, in_a_clone, capsys):
    for arguments in commands_of(page):
        for argument in arguments:
            supply(arguments[0], Path(argument))
        assert main(arguments) == 0, capsys.readouterr().err
        assert capsys.readouterr().out


@pytest.mark.parametrize("page", TEXTS)
def test_links_lead_somewhere(page):
    for target, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", TEXTS[page]):
        path = (ROOT / page).parent / target if target else ROOT / page
        assert path.exists()
        if heading:
            titles = re.findall(r"(?m)^#+ (.*)", path.read_text("utf-8"))
            assert heading in [re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles]

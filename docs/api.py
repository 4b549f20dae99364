"""Bring the names and signatures in api.md up to date: `python docs/api.py`."""

import inspect
import re
from functools import reduce
from pathlib import Path

import centroidal
from centroidal.partition.result import KMeansResult
from centroidal.workflows.model.model import Model
from centroidal.workflows.quantize.quantize import Quantization
from centroidal.workflows.segmentation import Segmentation

PAGE = Path(__file__).with_suffix(".md")
ENTRY = re.compile(r"(?m)^\| `([\w.]+)\(.*?\)` \|")
RESULTS = {kind.__name__: kind for kind in (KMeansResult, Model, Quantization, Segmentation)}


def signature(name):
    first, *rest = name.split(".")
    thing = reduce(getattr, rest, RESULTS.get(first) or getattr(centroidal, first))
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(thing).parameters.values()
        if parameter.name != "self"
    ]
    text = str(inspect.Signature(parameters)).replace("'", '"')
    return name + re.sub(r"<function .*? at 0x\w+>", "...", text)


def with_new_names(text):
    """A public name that the page lacks gets a row in its table, with its help's first line."""
    for name in centroidal.__all__:
        if name not in ENTRY.findall(text):
            thing = getattr(centroidal, name)
            next_heading = "\n## Methods" if inspect.isclass(thing) else "\n## Estimators"
            row = f"| `{name}()` | {inspect.getdoc(thing).splitlines()[0]} |\n"
            text = text.replace(next_heading, row + next_heading, 1)
    return text


def refreshed(text):
    return ENTRY.sub(lambda entry: f"| `{signature(entry[1])}` |", text)


if __name__ == "__main__":
    PAGE.write_text(refreshed(with_new_names(PAGE.read_text("utf-8"))), "utf-8")

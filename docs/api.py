"""Bring the signatures in api.md up to date: `python docs/api.py`."""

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


def refreshed(text):
    return ENTRY.sub(lambda entry: f"| `{signature(entry[1])}` |", text)


if __name__ == "__main__":
    PAGE.write_text(refreshed(PAGE.read_text("utf-8")), "utf-8")

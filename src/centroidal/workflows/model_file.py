"""model.json: the fields of a `Model` as plain JSON, checked when they are read.

Anchors that are the user's own rows go in a second file, so that model.json can be passed on.
"""

import hashlib
import io
import json
import math
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from centroidal.geometry.checking import check_metric
from centroidal.runtime.arrays import Array
from centroidal.runtime.memory import require_memory
from centroidal.tables.writing import all_or_nothing, replacing
from centroidal.workflows.features import MISSING, Feature
from centroidal.workflows.methods import METHODS

FORMAT, VERSION = "centroidal model", 2
_PARSED_BYTES = 6  # for each byte of JSON


def rows_file(path: Path) -> Path:
    return path.with_name(f"{path.stem}-rows.npy")


@all_or_nothing()
def write_model(path: Path, fields: Mapping[str, Any], rows_apart: bool) -> None:
    document = {"format": FORMAT, "format_version": VERSION, **fields}
    document["features"] = [asdict(feature) for feature in fields["features"]]
    document["reach"] = fields["reach"] if math.isfinite(fields["reach"]) else None
    if rows_apart:
        np.save(rows := io.BytesIO(), fields["anchors"])
        with replacing(rows_file(path)) as file:
            file.write(rows.getbuffer())
        digest = hashlib.sha256(rows.getbuffer()).hexdigest()
        document["anchors"] = {"file": rows_file(path).name, "sha256": digest}
    with replacing(path) as file:
        for number, (key, value) in enumerate(document.items()):
            plain = value.tolist() if isinstance(value, np.ndarray) else value
            text = json.dumps(plain, ensure_ascii=False, allow_nan=False)
            file.write(f'{"," if number else "{"}\n "{key}": {text}'.encode())
        file.write(b"\n}\n")


def read_model(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        # A table given in the model's place may be huge.
        if not file.read(256).lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{"):
            raise ValueError(f"{path} is not a centroidal model; give the model.json of a run")
    require_memory(_PARSED_BYTES * path.stat().st_size, "The model", "Free some memory.")
    try:
        document = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is damaged: it is not valid JSON ({error})") from error
    if document.get("format") != FORMAT:
        raise ValueError(f"{path} is not a centroidal model; give the model.json of a run")
    version = document.get("format_version")
    if isinstance(version, int) and version > VERSION:
        raise ValueError(
            f"{path} has the newer format version {version}, and this release reads up to "
            f"{VERSION}; upgrade centroidal"
        )
    try:
        _require(version in range(1, VERSION + 1), "format_version")
        if isinstance(document["anchors"], dict):
            document["anchors"] = _read_rows(path, document["anchors"])
        return _checked(document)
    except KeyError as error:
        raise ValueError(f"{path} is damaged: {error} is missing") from error
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{path} is damaged: {error}") from error


def _read_rows(model: Path, entry: Mapping[str, Any]) -> Array:
    path = model.with_name(entry["file"])  # Never in another folder.
    if not path.is_file():
        raise FileNotFoundError(
            f"{model} labels by the rows that it was fitted on, and needs {path.name} beside it"
        )
    require_memory(3 * path.stat().st_size, "The model", "Free some memory.")
    content = path.read_bytes()
    if hashlib.sha256(content).hexdigest() != entry["sha256"]:
        raise ValueError(f"{path.name} is not the file that was saved with it")
    return np.lib.format.read_array(io.BytesIO(content))


def _require(condition: object, key: str) -> None:
    if not condition:
        raise ValueError(f"{key!r} is not valid")


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and math.isfinite(value)


def _feature(entry: Mapping[str, Any]) -> Feature:
    feature = Feature(**{key: entry[key] for key in Feature.__dataclass_fields__})
    optional = [
        x for x in (feature.log_unit, feature.low, feature.high, feature.floor) if x is not None
    ]
    _require(
        isinstance(feature.column, str)
        and isinstance(feature.level, str | None)
        and all(map(_is_number, (feature.fill, feature.center, feature.scale, *optional)))
        and feature.scale > 0
        and (feature.log_unit is None or feature.log_unit > 0),
        "features",
    )
    return feature


def _points(document: Mapping[str, Any], key: str, width: int) -> Array:
    if not isinstance(document[key], np.ndarray):
        _require(all(isinstance(row, list) and len(row) == width for row in document[key]), key)
    points = np.array(document[key])
    _require(
        points.shape[1:] == (width,) and points.dtype.kind in "if" and np.isfinite(points).all(),
        key,
    )
    return points.astype(np.float64)


def _texts(document: Mapping[str, Any], key: str, count: int) -> tuple[str, ...]:
    texts = tuple(document[key]) if isinstance(document[key], list) else ()
    _require(len(texts) == count and all(isinstance(text, str) for text in texts), key)
    return texts


def _checked(document: Mapping[str, Any]) -> dict[str, Any]:
    features = tuple(map(_feature, document["features"]))
    numeric = {feature.column for feature in features if feature.level is None}
    _require(
        features and all(f.level is None or f.column not in numeric for f in features), "features"
    )
    centers, anchors = (_points(document, key, len(features)) for key in ("centers", "anchors"))
    labels, reach = np.array(document["anchor_labels"]), document["reach"]
    _require(labels.shape == (len(anchors),) and labels.dtype.kind == "i", "anchor_labels")
    _require(labels.min() >= 0 and labels.max() < len(centers), "anchor_labels")
    _require(reach is None or (_is_number(reach) and reach >= 0), "reach")
    for key, choices in (("method", METHODS), ("missing", MISSING), ("decimal", (None, ".", ","))):
        _require(document[key] in choices, key)
    _require(_is_number(document["p"]), "p")
    check_metric(document["metric"], document["p"])
    return {
        **{key: document[key] for key in ("missing", "decimal", "method", "metric", "p")},
        "features": features,
        "centers": centers,
        "anchors": anchors,
        "anchor_labels": labels,
        "reach": math.inf if reach is None else reach,
        "descriptions": _texts(document, "descriptions", len(centers)),
        "names": None if document["names"] is None else _texts(document, "names", len(centers)),
    }

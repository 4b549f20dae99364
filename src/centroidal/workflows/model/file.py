"""model.json: the fields of a `Model` as plain JSON, checked when they are read.

Anchors that are the user's own rows go in a second file, so that model.json can be passed on.
"""

import hashlib
import io
import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from centroidal.runtime.arrays import Array
from centroidal.runtime.memory import require_memory
from centroidal.tables.dates import DATE_ORDERS
from centroidal.tables.numbers import Spelling
from centroidal.tables.replacing import all_or_nothing, discard, replacing
from centroidal.workflows.explain.drift import Baseline, Histogram, n_bins, variables
from centroidal.workflows.method import make_method
from centroidal.workflows.prepare.features import MISSING, Feature
from centroidal.workflows.prepare.globe import Globe
from centroidal.workflows.prepare.rows import by_column
from centroidal.workflows.rfm.recipe import AMOUNTS_PER, Recipe

FORMAT, VERSION = "centroidal model", 3
_PARSED_BYTES = 6  # for each byte of JSON


def rows_file(path: Path) -> Path:
    return path.with_name(f"{path.stem}-rows.npy")


@all_or_nothing()
def write_model(path: Path, fields: Mapping[str, Any]) -> None:
    document = {"format": FORMAT, "format_version": VERSION, **fields}
    document["features"] = [asdict(feature) for feature in fields["features"]]
    document["globes"] = [asdict(globe) for globe in fields["globes"]]
    document["reach"] = fields["reach"] if math.isfinite(fields["reach"]) else None
    document["parameters"] = {key: x.tolist() for key, x in fields["parameters"].items()}
    document |= {key: fields[key] and vars(fields[key]) for key in ("baseline", "recipe")}
    document |= {"method": fields["method"].name, **fields["method"].distance}
    if fields["method"].keeps_rows:
        np.save(rows := io.BytesIO(), fields["anchors"])
        with replacing(rows_file(path)) as file:
            file.write(rows.getbuffer())
        digest = hashlib.sha256(rows.getbuffer()).hexdigest()
        document["anchors"] = {"file": rows_file(path).name, "sha256": digest}
    elif path.exists():
        discard(rows_file(path))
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
        _require(version in (2, VERSION), "format_version")
        if version == 2:
            document = _from_version_2(document)
        if isinstance(document["anchors"], dict):
            document["anchors"] = _read_rows(path, document["anchors"])
        return _checked(document)
    except KeyError as error:
        raise ValueError(f"{path} is damaged: {error} is missing") from error
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{path} is damaged: {error}") from error


def _from_version_2(document: Mapping[str, Any]) -> dict[str, Any]:
    """Its maps are flat, so its features say all there is to say of them."""
    added = {"codes": (), "decimal": None, "unit": None, "digest": None, "is_pool": False}
    added |= {"entry": None, "is_exact": True, "pair": (), "answers": (), "is_numbered": False}
    features = [{**feature, **added, "na": []} for feature in document["features"]]
    lacking: dict[str, Any] = {"globes": [], "parameters": {}, "baseline": None, "recipe": None}
    return {**document, "features": features, **lacking}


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
    answers = tuple((digest, number) for digest, number in feature.answers)
    feature = replace(feature, codes=tuple(feature.codes), pair=(*feature.pair,), answers=answers)
    _require(isinstance(feature.na, list), "features")
    feature = replace(feature, na=tuple(feature.na))
    steps = [number for _, number in answers if number is not None]
    optional = [
        x for x in (feature.log_unit, feature.low, feature.high, feature.floor) if x is not None
    ]
    _require(
        isinstance(feature.column, str)
        and all(isinstance(x, str | None) for x in (feature.level, feature.unit, feature.digest))
        and feature.decimal in (None, ".", ",")
        and isinstance(feature.entry, int | None)
        and all(type(x) is bool for x in (feature.is_pool, feature.is_exact, feature.is_numbered))
        and all(isinstance(text, str) for text in (*dict(answers), *feature.na))
        and bool(steps) == bool(answers)
        and len(feature.pair) in (0, 2)
        and (feature.level is None or not (feature.pair or answers))
        and all(map(_is_number, (feature.fill, feature.center, feature.scale, *optional)))
        and all(map(_is_number, (*feature.codes, *feature.pair, *steps)))
        and feature.scale > 0
        and (feature.log_unit is None or feature.log_unit > 0),
        "features",
    )
    return feature


def _globe(entry: Mapping[str, Any], n_features: int) -> Globe:
    globe = Globe(**{key: entry[key] for key in Globe.__dataclass_fields__})
    numbers = globe.latitude, globe.longitude, globe.radius, globe.west, globe.fence or 0
    _require(
        all(type(index) is int and 0 <= index < n_features for index in (globe.north, globe.east))
        and all(map(_is_number, numbers))
        and globe.radius > 0,
        "globes",
    )
    return globe


def _are_counts(values: Sequence[object], length: int) -> bool:
    return len(values) == length and all(type(n) is int and 0 <= n < 2**48 for n in values)


def _baseline(entry: Mapping[str, Any], features: Sequence[Feature], k: int) -> Baseline:
    histograms = tuple(Histogram((*edges,), (*counts,)) for edges, counts in entry["histograms"])
    known = variables(features).values()
    _require(len(histograms) == len(known) and _are_counts(entry["sizes"], k), "baseline")
    for own, (edges, counts) in zip(known, histograms, strict=True):
        are_edges = all(map(_is_number, edges)) and sorted(edges) == [*edges]
        suit = own[0].level is None or not edges
        _require(are_edges and suit and _are_counts(counts, n_bins(own, edges)), "baseline")
    return Baseline(tuple(entry["sizes"]), histograms, bool(entry["is_weighted"]))


def _recipe(entry: Mapping[str, Any]) -> Recipe:
    recipe = Recipe(**{key: entry[key] for key in Recipe.__dataclass_fields__})
    _require(isinstance(recipe.columns, dict) and isinstance(recipe.spellings, dict), "recipe")
    spellings = {role: Spelling(*parts) for role, parts in recipe.spellings.items()}
    _require(
        {*spellings} in ({"amount"}, {"quantity", "price"})
        and {*recipe.columns} - {"invoice"} == {"customer", "date", *spellings}
        and all(isinstance(name, str) for name in recipe.columns.values())
        and all(isinstance(own.unit, str | None) for own in spellings.values())
        and {recipe.decimal, *(own.decimal for own in spellings.values())} <= {None, ".", ","}
        and recipe.date_order in (None, *DATE_ORDERS)
        and recipe.amount_per in (None, *AMOUNTS_PER)
        and type(recipe.keep_cancelled) is bool,
        "recipe",
    )
    return replace(recipe, spellings=spellings)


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
    _require(all(own[-1] - own[0] < len(own) for own in by_column(features).values()), "features")
    _require(isinstance(document["globes"], list), "globes")
    globes = tuple(_globe(entry, len(features)) for entry in document["globes"])
    width = len(features) + len(globes)
    centers, anchors = (_points(document, key, width) for key in ("centers", "anchors"))
    labels, reach = np.array(document["anchor_labels"]), document["reach"]
    _require(labels.shape == (len(anchors),) and labels.dtype.kind == "i", "anchor_labels")
    _require(labels.min() >= -1 and labels.max() < len(centers), "anchor_labels")  # -1 is noise
    _require(reach is None or (_is_number(reach) and reach >= 0), "reach")
    for key, choices in (("missing", MISSING), ("decimal", (None, ".", ","))):
        _require(document[key] in choices, key)
    _require(isinstance(document["parameters"], dict), "parameters")
    parameters = {key: np.array(x, np.float64) for key, x in document["parameters"].items()}
    _require(all(np.isfinite(x).all() for x in parameters.values()), "parameters")
    _require(_is_number(document["p"]), "p")
    p = document["p"] if document["metric"] == "minkowski" else None
    baseline, recipe = document["baseline"], document["recipe"]
    return {
        "baseline": None if baseline is None else _baseline(baseline, features, len(centers)),
        "recipe": None if recipe is None else _recipe(recipe),
        **{key: document[key] for key in ("missing", "decimal")},
        "method": make_method(document["method"], metric=document["metric"], p=p),
        "features": features,
        "globes": globes,
        "centers": centers,
        "anchors": anchors,
        "anchor_labels": labels,
        "parameters": parameters,
        "reach": math.inf if reach is None else reach,
        "descriptions": _texts(document, "descriptions", len(centers)),
        "names": None if document["names"] is None else _texts(document, "names", len(centers)),
    }

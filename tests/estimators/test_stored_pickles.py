"""Pickles made by release 9e0edf7, with the answers that it gave. Never regenerate them."""

import copy
import io
import json
import pickle
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.base import clone

import centroidal
from centroidal import DBSCAN, KMeans

STORED = Path(__file__).parents[1] / "stored" / "pickles"
ANSWERS = json.loads((STORED / "answers.json").read_bytes())
FITTED, NEW = np.array(ANSWERS["fitted rows"]), np.array(ANSWERS["new rows"])
FORMS = {
    "rows": NEW,
    "float32": NEW.astype(np.float32),
    "frame": pd.DataFrame(NEW, columns=["a", "b", "收入"]),
    "sparse": sparse.csr_matrix(NEW),
    "distances": cdist(NEW, FITTED),
}
ESTIMATORS = [name for name, answers in ANSWERS.items() if "form" in answers]

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def stored(name):
    return pickle.loads((STORED / f"{name}.pkl").read_bytes())


def pickled_again(model):
    return pickle.loads(pickle.dumps(model))


def names_in_pickle(model):
    """Every class and function that loading it would import, but for NumPy's."""
    names = set()

    class Lister(pickle.Unpickler):
        def find_class(self, module, name):
            names.add(f"{module}.{name}")
            return super().find_class(module, name)

    Lister(io.BytesIO(pickle.dumps(model))).load()
    return {name for name in names if not name.startswith("numpy.")}


def check_answers(model, answers):
    rows = FORMS[answers["form"]]
    assert model.labels_.tolist() == answers["labels_"]
    for method in {"predict", "transform", "score"} & set(answers):
        rtol = 1e-6 if answers["form"] == "float32" else 1e-11
        np.testing.assert_allclose(getattr(model, method)(rows), answers[method], rtol, 1e-14)
    if "continued" in answers:
        np.testing.assert_allclose(model.partial_fit(rows).cluster_centers_, answers["continued"])


@pytest.mark.parametrize("name", ESTIMATORS)
def test_a_released_estimator_gives_its_answers_also_when_saved_again(name, tmp_path):
    model = stored(name)
    joblib.dump(model, tmp_path / "model")
    mapped = joblib.load(tmp_path / "model", mmap_mode="r")
    for each in (pickled_again(model), copy.deepcopy(model), copy.copy(model), mapped, model):
        assert vars(each).keys() == vars(stored(name)).keys()
        check_answers(each, ANSWERS[name])
    assert clone(model).get_params() == model.get_params()


def test_a_released_joblib_file_gives_its_answers():
    check_answers(joblib.load(STORED / "kmeans-manhattan.joblib"), ANSWERS["kmeans-manhattan"])


def test_a_released_unfitted_estimator_fits():
    labels, wanted = stored("unfitted").fit_predict(FITTED), ANSWERS["unfitted"]["labels_"]
    assert len(set(zip(labels, wanted, strict=True))) == len(set(labels)) == 3


@pytest.mark.parametrize("name", ["result", "result-cosine"])
def test_a_released_result_gives_its_labels(name):
    for result in (stored(name), pickled_again(stored(name))):
        assert result.labels.tolist() == ANSWERS[name]["labels"]
        assert result.predict(NEW).tolist() == ANSWERS[name]["predict"]
        with pytest.raises(ValueError, match="another order"):
            result.predict(FORMS["frame"].iloc[:, ::-1])
        assert names_in_pickle(result) == {"centroidal.partition.result.KMeansResult"}


def test_a_released_choice_is_whole():
    assert str(stored("choice")) == ANSWERS["choice"]["printed"]
    for choice in (pickled_again(stored("kmeans-auto")).choice_, stored("result").choice):
        assert str(choice) == ANSWERS["choice"]["printed"]


@pytest.mark.parametrize("name", ESTIMATORS)
def test_a_pickle_names_only_the_public_class(name):
    model = stored(name)
    wanted = {f"centroidal.{type(model).__name__}"}
    if callable(getattr(model, "metric", None)):
        wanted.add("scipy.spatial.distance.chebyshev")
    rows = cdist(FITTED, FITTED) if "precomputed" in name else FORMS[ANSWERS[name]["form"]]
    for each in (model, clone(model), clone(model).fit(rows)):
        assert names_in_pickle(each) == wanted


@pytest.mark.parametrize("kind", [sparse.csr_array, sparse.csr_matrix])
def test_sparse_core_rows_come_back_as_they_were(kind):
    model = DBSCAN(1.2, min_samples=3).fit(kind(FITTED))
    cores = pickled_again(model).components_
    assert type(cores) is kind
    np.testing.assert_array_equal(cores.toarray(), FITTED[model.core_sample_indices_])


class Noted(KMeans):
    pass


def test_a_subclass_keeps_its_class_and_attributes():
    model = Noted(3).fit(FITTED)
    model.note = {"by": "season"}
    again = pickled_again(model)
    assert (type(again), again.note) == (Noted, model.note)


def test_a_newer_pickle_asks_for_an_upgrade(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("centroidal.partition.pickling.VERSION", 99)
        saved = [pickle.dumps(each) for each in (DBSCAN(), centroidal.kmeans(FITTED, 2))]
    for each in saved:
        with pytest.raises(ValueError, match=r"newer centroidal, in format 99.*Upgrade"):
            pickle.loads(each)

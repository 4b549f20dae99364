"""`help` explains every public name, and its examples run."""

import doctest
import inspect
import re

import pytest

import centroidal

PUBLIC = {name: getattr(centroidal, name) for name in centroidal.__all__} | {
    f"{home}.{name}": getattr(getattr(centroidal, home), name)
    for home in ("plot", "report")
    for name in getattr(centroidal, home).__all__
}


@pytest.mark.parametrize("name", PUBLIC)
def test_every_parameter_is_explained(name):
    text = inspect.getdoc(PUBLIC[name])
    explained = re.findall(
        r"(?m)^([*\w, ]+?)(?: : .*)?\n +\S", text.partition("Parameters\n---")[2]
    )
    names = {word for entry in explained for word in re.findall(r"\w+", entry)}
    assert set(inspect.signature(PUBLIC[name]).parameters) <= names
    assert "References\n---" in text or "See Also\n---" in text


@pytest.mark.parametrize("name", PUBLIC)
def test_examples_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, options = inspect.getdoc(PUBLIC[name]), doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    examples = doctest.DocTestParser().get_doctest(text, {}, name, None, 0)
    failed, attempted = doctest.DocTestRunner(optionflags=options).run(examples)
    assert (failed, attempted > 0) == (0, True)

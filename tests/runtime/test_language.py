"""Every sentence that can reach the page has its Chinese, and no more than those."""

import ast
import pickle
from functools import cache
from pathlib import Path
from string import Formatter

import jinja2
import pytest

import centroidal
from centroidal.runtime.language import catalog, joined, phrase, term, translated
from centroidal.runtime.wording import counted
from centroidal.tables.notes import Note, Quote

SOURCE = Path(centroidal.__file__).parent


def templates_in(call, texts):
    """Of a call by that name, whose arguments are `texts` where they are written out."""
    if call in ("phrase", "say") and texts[0]:
        yield texts[0]
    if call == "counted" and texts[1]:
        yield f"{{n}} {texts[1]}"


@cache
def in_source():
    """The templates that need an entry, and all the texts that may have one."""
    needed, texts = set(), {"{n} customer"}  # The page counts a result's `row_noun`.
    for path in SOURCE.rglob("*.py"):
        if "cli" in path.relative_to(SOURCE).parts:
            continue
        nodes = list(ast.walk(ast.parse(path.read_text("utf-8"))))
        # What an f-string takes in is plain English from then on, as in an error.
        plain = {id(x) for n in nodes if isinstance(n, ast.JoinedStr) for x in ast.walk(n)}
        for node in nodes:
            if isinstance(node, ast.Constant):
                texts.add(node.value)
            elif isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
                given = [x.value if isinstance(x, ast.Constant) else None for x in node.args]
                found = set(templates_in(node.func.id, given))
                (texts if id(node) in plain else needed).update(found)
    for path in SOURCE.rglob("*.html"):
        tree = jinja2.Environment().parse(path.read_text("utf-8"))
        texts.update(node.value for node in tree.find_all(jinja2.nodes.Const))
        for call in tree.find_all(jinja2.nodes.Call):
            given = [getattr(x, "value", None) for x in call.args]
            needed.update(templates_in(getattr(call.node, "name", None), given))
    return needed, needed | texts


def fields(template):
    return {field[1:] for field in Formatter().parse(template) if field[1] is not None}


def test_every_template_has_an_entry_with_the_same_fields():
    assert len(needed := in_source()[0]) > 200
    assert not needed - catalog("zh").keys()
    assert not [key for key, own in catalog("zh").items() if fields(key) != fields(own)]


def test_no_entry_is_unused():
    assert not catalog("zh").keys() - in_source()[1]


@pytest.mark.parametrize(("n", "english"), [(1, "1 row"), (1200, "1,200 rows")])
def test_a_count_needs_one_entry_for_both_numbers(n, english):
    assert counted(n, "row") == english
    assert translated(counted(n, "row"), "zh") == f"{n:,} 条记录"


def test_users_text_and_unknown_words_stay_as_they_are():
    assert (
        translated(joined("; ", ["noise", term("noise"), term("{x}")]), "zh") == "noise；噪声；{x}"
    )
    assert translated(counted(2, "otter"), "zh") == "2 otters"


def test_a_note_is_translated_without_its_quotes():
    inner = Note(Quote("Greta"), phrase(" in data row {row}", row=3))
    note = pickle.loads(pickle.dumps(Note(phrase("column {name}: ", name="a"), inner)))
    assert note == "column a: 'Greta' in data row 3"
    assert note.shareable == "column a: (withheld) in data row 3"
    assert translated(note.shareable, "zh") == "列 a：（已隐去）（第 3 行数据）"

import re
from html.parser import HTMLParser

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from markupsafe import escape
from matplotlib.figure import Figure

from centroidal import plot
from centroidal.cli import main
from centroidal.report import render_report, write_report
from centroidal.workflows.explain.stability import best_overlaps, measure_stability
from centroidal.workflows.segment import segment

MARKUP = '<b id="typed">&amp; $x^{$ {{7*7}}'


class Page(HTMLParser):
    """The tags, and by section the text, with that inside figures also kept apart."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.text, self.drawn, self._section, self._tag = [], {}, [], "", ""
        self.feed(html)
        self.text = {name: " ".join(text.split()) for name, text in self.text.items()}

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))
        self._tag = tag
        if tag == "section":
            self._section = dict(attrs)["id"]

    def handle_data(self, data):
        self.text[self._section] = f"{self.text.get(self._section, '')} {data}"
        if self._tag == "text":
            self.drawn.append(data)


def blobs(n_rows=120, names=("income", "spending", "age")):
    truth = np.repeat([0, 1, 2], [n_rows // 2, n_rows // 3, n_rows // 6])
    noise = np.random.default_rng(0).normal(size=(len(truth), len(names)))
    return pd.DataFrame(20 + 12 * np.eye(3, len(names))[truth] + noise, columns=list(names))


@pytest.fixture(scope="module")
def awkward():
    frame = blobs(1200, [MARKUP, "食品支出"])
    frame["kind"] = np.where(frame.index < 600, "</td><img src=x>", "其他")
    result = segment(frame, ignore="kind", show="kind", lang="en")
    return result.named(["<i>first</i>", "高价值", "third"])


@pytest.mark.parametrize(
    ("method", "sections"),
    [
        ("kmeans", {"choice", "iterations"}),
        ("kmedoids", {"choice"}),
        ("hierarchical", {"choice", "dendrogram"}),
        ("dbscan", {"neighbors"}),
        ("hdbscan", {"condensed"}),
    ],
)
def test_each_method_gets_its_sections_and_the_results_numbers(method, sections):
    frame = blobs().assign(customer_id=range(120))
    frame.loc[3, "age"] = np.nan
    result = segment(frame, method=method)
    text = Page(render_report(result)).text
    always = {"", "summary", "segments", "rules", "profiles", "map", "method", "stability", "data"}
    assert set(text) - {"runners-up"} == always | sections
    for cluster, size in enumerate(result.sizes):
        line = f"{cluster} {result.descriptions[cluster]} {size / 120:.1%} {size} rows"
        assert re.search(re.escape(line) + r" stable \d\.\d\d", text["segments"])
    cells = re.search("income" + 3 * r" (\S+) (\S+)–(\S+) mean (\S+)", text["profiles"]).groups()
    shown = np.array(cells, float).reshape(3, 4)
    figures = frame.groupby(result.labels)["income"].describe().loc[[0, 1, 2]]
    np.testing.assert_allclose(shown[:, 3], figures["mean"], atol=0.051)
    np.testing.assert_allclose(shown[:, :3], figures[["50%", "25%", "75%"]], atol=0.3)
    assert "customer_id skipped identifier" in text["data"]
    assert "1 missing cell filled" in text["data"]
    assert "projected" in text["map"]


def test_users_text_stays_text_and_nothing_is_loaded(awkward):
    html = render_report(awkward)
    page = Page(html)
    assert "↑ 食品支出" in page.text["map"]
    assert f"→ {MARKUP}" in page.text["map"]
    assert MARKUP in page.text["profiles"]
    assert "</td><img src=x>" in page.text["profiles"]
    assert "<i>first</i>" in page.text["segments"]
    assert not {"b", "img", "script", "link"} & {tag for tag, _ in page.tags}
    links = [v for _, attrs in page.tags for a, v in attrs.items() if a.endswith(("href", "src"))]
    assert {link[0] if link[0] == "#" else link[:5] for link in links} == {"#", "data:"}
    assert not re.search(r"https?://|@import|url\((?!#)", html)


def test_names_stand_only_in_their_spans_so_that_a_saved_page_can_be_named():
    frame = blobs().assign(bought=np.arange(120) % 7 < np.arange(120) // 30)
    result, names = (
        segment(frame, outcome="bought"),
        ["<i>'first'</i>", "高价值", "A_long_third_NameOfIt"],
    )
    renamed, n_spans = re.subn(
        r'(<span class="name" data-segment="(\d+)">)(</span>)',
        lambda span: f"{span[1]}{escape(names[int(span[2])])}{span[3]}",
        render_report(result),
    )
    assert n_spans >= 3 * 4
    named = result.named(names)
    assert renamed.replace(result.fingerprint, named.fingerprint) == render_report(named)


def test_the_outcome_leads_and_the_rules_and_runners_up_follow():
    frame = blobs(600)
    frame["left"] = np.where(frame.index % 10 < np.repeat([1, 3, 8], [300, 200, 100]), "yes", "no")
    result = segment(frame, outcome="left")
    text = Page(render_report(result)).text
    order = ["summary", "segments", "outcomes", "rules", "profiles", "runners-up", "map", "method"]
    assert list(text)[1:9] == order
    assert text["summary"].startswith(
        "left = yes from 10% to 80% Highest in segment 2 , lowest in 0"
    )
    assert "could be chance" not in text["summary"]
    assert "fall into natural groups" in text["summary"]
    assert "Every segment is stable" in text["summary"]
    assert "2 80% 71% to 87% 47.1%" in text["outcomes"]
    rule = result.rules[1]
    assert f"1 {rule.text} 100.0% 200 of 200 0 rows" in text["rules"]
    assert all(d in text["runners-up"] for rival in result.runners_up for d in rival.descriptions)


def test_an_outcome_that_hardly_differs_is_not_sold_as_a_finding():
    frame = blobs().assign(score=np.random.default_rng(1).normal(size=120))
    summary = Page(render_report(segment(frame, 3, outcome="score"))).text["summary"]
    assert summary.startswith("Average score")
    assert "The differences could be chance" in summary
    assert "natural groups was not tested. Their number was given" in summary


def test_shares_are_weighted():
    frame = blobs().assign(w=np.repeat([1, 1, 5], [60, 40, 20]))
    segments = Page(render_report(segment(frame, 3, weight="w"))).text["segments"]
    assert "50.0% 20 rows" in segments
    assert "are weighted" in segments


def test_the_page_is_the_same_whatever_the_matplotlib_settings(awkward):
    plain = render_report(awkward)
    with mpl.rc_context({"text.usetex": True, "axes.facecolor": "black"}):
        assert render_report(awkward) == plain
        assert mpl.rcParams["text.usetex"]


@pytest.mark.sampled
@pytest.mark.parametrize(
    ("frame", "options", "said"),
    [
        (blobs(), {"k": 1}, "one segment always comes back whole"),
        (blobs(names=["x"]), {"k": 2}, "2 segments in"),
        (blobs()[:2], {"k": 2}, "too few rows"),
        (blobs()[:2], {"k": 2, "method": "hierarchical"}, "How the rows merge"),
        (blobs(), {"k": 70}, "20 smaller segments"),
        (blobs(), {"k": 3, "trim": 0.1}, "Grey rows are in no segment"),
        (blobs(), {"k": 21, "trim": 0.1}, "do not count. The 20 largest"),
        (blobs(), {"k": 3, "metric": "manhattan"}, "Cost by iteration"),
        (blobs(), {"method": "hierarchical", "threshold": 3}, "redone 20 times"),
        (blobs(), {"method": "dbscan", "eps": 0.5}, "eps = 0.5"),
        (blobs(names=[f"c{i}" for i in range(210)]), {"k": 3}, "200 most telling of 210"),
        (np.random.default_rng(0).normal(size=(300, 3)), {}, "No natural clusters"),
        (np.random.default_rng(0).lognormal(0, 2, (300, 2)), {"k": 2}, "log, then"),
        (np.vstack([blobs(), [1e9, 20, 20]]), {"k": 3}, "Not drawn: 1 row"),
    ],
)
def test_unusual_results_are_explained(frame, options, said):
    text = Page(render_report(segment(frame, **options))).text
    assert said in " ".join(text.values())
    assert not any(re.search(r"[a-z]\.[A-Z]", words) for words in text.values())


def test_a_small_tables_rows_are_named_in_the_segments_and_on_the_leaves():
    frame = blobs(18).assign(省份=[f"省{chr(0x4E00 + i)}" for i in range(18)])
    page = Page(render_report(segment(frame, 3, method="hierarchical", label="省份")))
    leaves = "".join("".join(page.drawn).split())
    assert all(name in leaves for name in frame["省份"])
    assert ", ".join(frame["省份"][:9]) + " 50.0% 9 rows" in page.text["segments"]


def test_they_are_also_named_beside_their_points_and_in_the_terminal(tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "100")  # Names wrap at the terminal's width.
    names = [f"省{chr(0x4E00 + i)}" for i in range(18)]
    blobs(18).assign(省份=names).to_csv(tmp_path / "in.csv", index=False, header=False)
    main(["cluster", str(tmp_path / "in.csv"), "-k", "3", "--out", str(tmp_path), "--label", "4"])
    printed, page = capsys.readouterr().out, Page((tmp_path / "report.html").read_text("utf-8"))
    assert set(names) <= set(page.drawn)
    assert ", ".join(names[:9]) + "\n" in printed
    assert "no header" in printed
    assert "no first row of names" in page.text["profiles"]


@pytest.mark.parametrize(
    ("column", "cell"), [("user_id", "secret{}"), ("mail", "secret@{}"), ("home", "1 secret {}")]
)
def test_identifiers_and_addresses_stay_off_the_page(column, cell):
    frame = blobs(18).assign(**{column: [cell.format(chr(97 + i)) for i in range(18)]})
    assert "secret" not in render_report(segment(frame, 3, method="hierarchical"))


def test_a_name_goes_beside_its_own_point_on_the_free_side():
    X, names = [[0, 0], [5, 5], [5.4, 5], [10, 10]], ["low", "left", "right", "high"]
    ax = plot.clusters(X, [0, 0, 1, 1], row_names=names, ax=Figure().add_subplot())
    assert {text.get_text(): list(text.xy) for text in ax.texts} == dict(zip(names, X, strict=True))
    sides = {text.get_text(): np.sign(text.xyann[0]) for text in ax.texts}
    assert sides == {"low": 1, "left": -1, "right": 1, "high": -1}


def test_a_large_table_is_sampled_and_says_so():
    html = render_report(segment(blobs(60_000), 3))
    text = Page(html).text
    assert "A random sample of" in text["map"]
    assert "each on 2,000 rows" in text["stability"]
    assert "To bound the time" in text["stability"]
    assert len(html) < 1_000_000


def test_overlaps_are_the_best_jaccard_similarities():
    random = np.random.default_rng(0)
    for _ in range(30):
        labels, found = random.integers(-1, random.integers(0, 6, (2, 1)), (2, 25))
        theirs = [found == other for other in range(5)]
        expected = [
            max((ours & rows).sum() / max((ours | rows).sum(), 1) for rows in theirs)
            for ours in (labels == cluster for cluster in range(5))
        ]
        np.testing.assert_allclose(best_overlaps(labels, found, 5), expected)


@pytest.mark.parametrize("method", ["kmeans", "kmedoids", "hierarchical"])
def test_a_real_cluster_is_stable_and_slices_of_one_cloud_are_not(method):
    random = np.random.default_rng(0)
    X = np.vstack([random.normal(size=(300, 6)), 15 + random.normal(0, 0.3, (60, 6))])
    result = segment(X, 5, method=method, scale="none")
    scores = measure_stability(result).scores
    assert scores[result.labels[-1]] == 1
    assert np.delete(scores, result.labels[-1]).mean() < 0.7
    bars = plot.stability(result, ax=Figure().add_subplot()).patches
    assert [bar.get_height() for bar in bars] == scores.tolist()


def test_dbscans_clusters_survive_a_much_thinner_sample():
    result = segment(blobs(30_000, ["x", "y"]), method="dbscan", eps=0.04, min_samples=20)
    stability = measure_stability(result)
    assert stability.capped
    assert stability.scores[:3].min() > 0.9


def test_the_command_writes_the_page_but_never_over_its_input(tmp_path):
    blobs().to_csv(source := tmp_path / "people.csv", index=False)
    main(["cluster", str(source), "--out", str(tmp_path / "out")])
    page = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert "<h1>3 segments in people.csv</h1>" in page
    assert str(tmp_path) not in page
    before = source.read_bytes()
    with pytest.raises(ValueError, match="overwrite the input"):
        write_report(segment(source), source)
    assert source.read_bytes() == before

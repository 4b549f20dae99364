"""A table with Chinese headings gets a page with no English on it."""

import re
from html import unescape

import numpy as np
import pandas as pd
import pytest

from centroidal import segment
from centroidal.report import render_report

# Names of methods, options and formats, and the mark by which a folder's page is known.
KEPT = re.compile(
    r"Made by centroidal|`\w+`|\w+=\w+|k-?means|kmedoids|k-medoids|h?dbscan|eps|min_\w+"
    r"|euclidean|ward|single|jaccard|utf|csv",
    re.IGNORECASE,
)


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    random, group = np.random.default_rng(0), np.arange(240) % 3
    frame = pd.DataFrame(
        {
            "编号": range(1, 241),
            "年龄": (25 + 15 * group + random.normal(0, 2, 240)).round(),
            "消费": np.exp(3 + 2 * (group == 1) + random.normal(0, 0.3, 240) ** 3 * 9).round(1),
            "评分": (50 + 20 * (group == 2) + random.normal(0, 3, 240)).round(1).astype(object),
            "会员等级": np.array(["普通", "白银", "黄金"])[group],
            "销售员": np.array(["王小芳", "李伟"])[group % 2],
            "注册日期": "2024-03-01",
            "备注": "",
            "流失": np.where(random.random(240) < 0.1 + 0.3 * group, "是", "否"),
        }
    )
    frame.loc[3, "年龄"], frame.loc[5, "年龄"], frame.loc[7, "评分"] = np.nan, 999, "问赵六"
    path = tmp_path_factory.mktemp("chinese") / "客户.csv"
    path.write_text("客户调查，制表人赵六\n" + frame.to_csv(index=False), "utf-8")
    return path


@pytest.mark.sampled
@pytest.mark.parametrize(
    "options",
    [
        {"outcome": ["流失", "消费"]},
        {"method": "kmeans", "trim": 0.05, "missing": "drop"},
        {"method": "mixture", "k": 3, "label": "编号"},
        {"method": "hierarchical", "linkage": "single"},
        {"method": "dbscan"},
        {"method": "hdbscan"},
        {"k": 1},
    ],
    ids=str,
)
def test_the_page_has_no_english(table, options):
    result = segment(table, **options)
    html = render_report(result)
    assert '<html lang="zh-Hans">' in html
    assert "<footer>Made by centroidal" in html
    assert "赵六" not in html
    assert "王小芳" not in html
    labels = re.findall(r'(?:aria|data)-label="([^"]*)"', html)
    text = unescape(re.sub(r"(?s)<style.*?</style>|<[^>]*>", " ", html + " ".join(labels)))
    assert "已隐去" in text
    assert not re.findall(r"[A-Za-z]{2,}", KEPT.sub("", text))
    assert "is not data and was left out" in result.notes[0]

import csv
import json
import os
import re
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

from centroidal.cli import main
from centroidal.tables.dates import read_dates
from centroidal.tables.reading import read_table
from centroidal.tables.table import TableError
from centroidal.workflows.model.model import load
from centroidal.workflows.rfm.rfm import rfm

SALES = """InvoiceNo,CustomerID,InvoiceDate,Quantity,UnitPrice
1,007,20240101,2,5
1,007,20240101,1,0.1
2,007,20240101,1,0.2
C3,007,20240301,-1,5
4,7,20240210,1,30
5,=A1,20240210,3,10
6,,20240215,1,100
C7,back,20240216,-1,-8
8,7,soon,1,2
9,7,20240220,,2
"""


@pytest.fixture
def sales(tmp_path):
    def write(text=SALES):
        (tmp_path / "sales.csv").write_text(text, encoding="utf-8")
        return tmp_path / "sales.csv"

    return write


def rows(result):
    return list(zip(*(column.tolist() for column in result.customers.values()), strict=True))


def test_the_known_traps(sales):
    result = rfm(sales(), 2)
    assert result.as_of == date(2024, 3, 2)
    assert rows(result) == [
        ("007", 61, 2, 5.3, 1, 5, 1),
        ("7", 21, 1, 30, 4, 2, 4),
        ("=A1", 21, 1, 30, 4, 2, 4),
    ]
    assert result.names == (
        "recent, rare, high spend",
        "long lapsed, very frequent, very low spend",
    )
    assert result.reconciliation == (
        ("read", 10, 159.3),
        ("no customer", 1, 100),
        ("no date", 1, 2),
        ("no amount", 1, 0),
        ("customer with no purchase", 1, -8),
        ("used", 6, 65.3),
    )
    assert any("'soon' in data row 9" in note for note in result.notes)


def test_without_invoices_days_count_and_later_rows_are_left_out(sales):
    result = rfm(sales(SALES.replace("InvoiceNo", "x")), 2, as_of="2024-02-10")
    assert [row[1:4] for row in rows(result)] == [(40, 1, 10.3), (0, 1, 30), (0, 1, 30)]
    assert ("after the as-of date", 2, -13) in result.reconciliation


def test_the_command(sales, tmp_path, capsys):
    source, out = sales(SALES + "C9,007,20240301,-9,5\n"), tmp_path / "out"
    assert main(["rfm", str(source), "-k", "2", "--out", str(out), "--json"]) == 0
    answer = json.loads(capsys.readouterr().out)
    assert answer["reconciliation"][-1] == {"item": "used", "rows": 7, "revenue": 20.3}
    with (out / "labels.csv").open(encoding="utf-8-sig") as file:
        labels = list(csv.DictReader(file))
    assert [row["CustomerID"] for row in labels] == ["007", "7", "'=A1"]
    assert (labels[0]["monetary"], labels[0]["segment"]) == ("-39.7", answer["names"][1])
    assert load(out / "model.json").predict(out / "labels.csv").tolist() == [1, 0, 0]
    assert "no customer,1,100" in (out / "reconciliation.csv").read_text("utf-8-sig")


def expected_by_pandas(frame):
    frame = frame.dropna(subset="CustomerID").assign(money=lambda f: f.Quantity * f.UnitPrice)
    bought = frame[frame.Quantity > 0].groupby("CustomerID")
    return bought.InvoiceDate.max().dt.normalize(), bought.InvoiceNo.nunique(), frame


def check_against_pandas(result, frame):
    last, frequency, known = expected_by_pandas(frame)
    found = pd.DataFrame(result.customers).astype({"CustomerID": int})
    found = found.set_index("CustomerID").sort_index()
    assert found.recency.tolist() == (pd.Timestamp(result.as_of) - last).dt.days.tolist()
    assert found.frequency.tolist() == frequency.tolist()
    money = known.groupby("CustomerID").money.sum()[last.index]
    np.testing.assert_allclose(found.monetary, money, atol=1e-6)


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame])
def test_frames_agree_with_pandas(kind):
    random = np.random.default_rng(0)
    columns = {
        "InvoiceNo": random.integers(40, size=900),
        "CustomerID": np.where(random.random(900) < 0.1, np.nan, random.integers(150, size=900)),
        "InvoiceDate": np.datetime64("2024-01-01", "ms") + random.integers(3 * 10**10, size=900),
        "Quantity": random.integers(-2, 9, size=900),
        "UnitPrice": random.lognormal(size=900).round(3),
    }
    check_against_pandas(rfm(kind(columns), 3), pd.DataFrame(columns))


@pytest.mark.skipif("CENTROIDAL_DATA" not in os.environ, reason="CENTROIDAL_DATA is unset")
def test_online_retail():
    path = Path(os.environ["CENTROIDAL_DATA"], "tables", "online_retail_sample.csv")
    result = rfm(path)
    check_against_pandas(result, pd.read_csv(path, parse_dates=["InvoiceDate"]))
    assert result.sizes.min() > 0.02 * len(result.labels)


@pytest.mark.parametrize(
    "cells",
    [
        ["2011-03-04T23:10:00+08:00", "2011/3/25 8:26"],
        ["2011年3月4日", "2011.03.25"],
        ["20110304", "20110325083000"],
        ["04/03/2011", "25/03/2011"],
        ["3/4/2011 8:26 PM", "3/25/2011"],
        ["04.03.11", "25.03.11"],
        ["11-03-04", "11-03-25"],
        ["04MAR2011", "Friday, March 25th, 2011"],
        ["4-Mar-11", "Mar 25 2011"],
        ["40606", "40627.75"],
        ["1299200000", "1301050000000"],
    ],
)
def test_dates(cells):
    days = read_dates(read_table(np.array([*cells, "NA"])), 0).days
    assert days.tolist() == [date(2011, 3, 4).toordinal(), date(2011, 3, 25).toordinal(), 0]


def test_the_order_of_day_and_month_is_never_guessed():
    table = read_table(np.array(["01/01/2024", "01/02/2024"]))
    with pytest.raises(TableError, match=r"'01/02/2024' is ambiguous; pass date_order='dmy'"):
        read_dates(table, 0)
    assert [np.ptp(read_dates(table, 0, order).days) for order in ("dmy", "mdy")] == [31, 1]
    with pytest.raises(TableError, match="different orders"):
        read_dates(read_table(np.array(["13/01/2024", "01/13/2024"])), 0)


@pytest.mark.parametrize(
    "header", ["会员卡号,消费日期,消费金额（元）", "user_id,Order Date,Total Amount"]
)
def test_columns_are_found_by_name(sales, header):
    result = rfm(sales(f"{header}\na,2024-01-01,5\nb,2024-01-02,9\n"), 2)
    assert result.customers["monetary"].tolist() == [5, 9]


@pytest.mark.parametrize(
    ("header", "options", "message"),
    [
        ("customer,date,sales,revenue", {}, "choose with `amount`"),
        ("customer,date,amount,price", {}, "money or a count"),
        ("who,date,amount,x", {}, "give `customer`"),
        ("customer,date,amount,x", {"amount": 3, "price": 4}, "either"),
        ("customer,date,amount,x", {"date": "x"}, "not a date"),
        ("customer,date,amount,x", {"as_of": "2020-01-01"}, "no row is a purchase"),
        ("customer,date,amount,x", {"as_of": "1/2/2024"}, "`as_of` takes"),
    ],
)
def test_mistakes_say_what_to_do(sales, header, options, message):
    with pytest.raises(ValueError, match=message):
        rfm(sales(f"{header}\na,2024-01-01,5,1\nb,2024-01-02,9,2\n"), 2, **options)


def test_a_description_gives_the_share_of_revenue_and_the_medians(sales):
    assert rfm(sales(), 2).descriptions == (
        "92% of revenue; typically 1 purchase, 30.00 spent, last seen 21 days ago",
        "8% of revenue; typically 2 purchases, 5.30 spent, last seen 61 days ago",
    )


def test_the_page_and_the_terminal_speak_of_customers(sales, tmp_path, capsys):
    assert main(["rfm", str(sales()), "-k", "2", "--out", str(tmp_path)]) == 0
    printed = capsys.readouterr().out
    page = " ".join((tmp_path / "report.html").read_text("utf-8").split())
    assert "10 transaction rows, 3 customers" in printed
    assert "3 customers, grouped by" in page
    assert "4 of the 10 transaction rows were left out" in page
    assert "r_score" not in printed + page


def test_an_invoices_repeated_total_is_never_added_up_unasked(sales):
    lines = [f"{i},c{i % 2},2024-01-0{i},{10 * i}\n" for _ in range(3) for i in range(1, 7)]
    text = "order_id,customer,date,total\n" + "".join(lines) + "1,c1,2024-01-09,-10\n" * 2
    with pytest.raises(ValueError, match="amount_per='invoice'"):
        rfm(sales(text), 2)
    once = rfm(sales(text), 2, amount_per="invoice")
    assert once.customers["monetary"].tolist() == [80, 120]
    assert once.reconciliation == (("read", 20, 200), ("used", 20, 200))
    assert rfm(sales(text), 2, amount_per="line").customers["monetary"].tolist() == [250, 360]
    with pytest.raises(ValueError, match="data row 21 it differs"):
        rfm(sales(text + "2,c0,2024-01-02,7\n"), 2, amount_per="invoice")
    with pytest.raises(ValueError, match="needs an amount"):
        rfm(sales(), 2, amount_per="invoice")


def test_the_limit_must_hold_the_customers_only(sales, tmp_path, capsys):
    assert rfm(sales(), 2, memory_limit="64MB").table.space.limit == 64 * 10**6
    lines = (f"{i},202401{i % 28 + 1:02},{i % 13}\n" for i in range(30_000))
    path = sales("customer,date,amount\n" + "".join(lines))
    command = ["rfm", str(path), "-k", "2", "--out", str(tmp_path / "out"), "--memory-limit"]
    assert main([*command, "4MB"]) == 1
    named = re.search(r"customers need a --memory-limit of (\d+MB)", capsys.readouterr().err)
    assert main([*command, named[1]]) == 0


@pytest.mark.slow
@pytest.mark.parametrize("amount_per", ["line", "invoice"])
def test_transactions_in_many_parts_sum_as_pandas_does(sales, amount_per):
    random, n = np.random.default_rng(0), 70_000
    invoice = random.integers(20_000, size=n)
    frame = pd.DataFrame({"customer": invoice % 499 + 1, "invoice": invoice})
    frame["date"] = pd.Timestamp("2023-01-01") + pd.to_timedelta(invoice % 365, "D")
    frame["amount"] = (invoice % 997 - 50.5) / 8
    frame["status"] = np.where(invoice % 11, "paid", "cancelled")
    path = sales(frame.to_csv(index=False, date_format="%d/%m/%Y"))
    found = rfm(path, 2, amount_per=amount_per, memory_limit="1MB")
    kept = frame[frame["status"] == "paid"]
    bought = kept[kept["amount"] > 0].groupby("customer")
    summed = kept.drop_duplicates("invoice") if amount_per == "invoice" else kept
    wanted = {
        "recency": (kept["date"].max() - bought["date"].max()).dt.days + 1,
        "frequency": bought["invoice"].nunique(),
        "monetary": summed.groupby("customer")["amount"].sum(),
    }
    order = frame["customer"].unique()
    assert found.customers["customer"].tolist() == list(map(str, order))
    for name, values in wanted.items():
        assert found.customers[name].tolist() == values[order].tolist()
    assert [line.rows for line in found.reconciliation] == [n, n - len(kept), len(kept)]


def history(extra="", header="customer,date,amount", tail=""):
    """Six customers who buy for 10, 20, ... 240 on the first 24 days of May 2023."""
    lines = [f"Ann {i % 6},2023-05-{i:02},{10 * i}{tail}\n" for i in range(1, 25)]
    return f"{header}\n{''.join(lines)}{extra}"


@pytest.mark.sampled
@pytest.mark.parametrize(
    "typo",
    ["2203-05-09", "9999-12-31", "2032-05-09", "1900-01-01", "0023-05-09", "22030509", "9/5/2203"],
)
def test_a_mistyped_year_is_named_and_sets_no_recency(sales, typo):
    clean = rfm(sales(history()), 2)
    result = rfm(sales(history(f"Ann 1,{typo},5\nBob,{typo},7\n")), 2, date_order="dmy")
    assert result.as_of == date(2023, 5, 25)
    assert result.customers["recency"].tolist() == clean.customers["recency"].tolist()
    assert rows(result)[0][:4] == ("Ann 1", 6, 5, 405)
    assert result.reconciliation[1:] == (("mistyped date", 1, 7), ("used", 25, 3005))
    (note,) = [note for note in result.notes if f"'{typo}' in data row 25" in note]
    assert typo not in note.shareable


def test_several_mistyped_years_do_not_vouch_for_each_other(sales):
    typos = ["2203-05-01", "2203-05-02", "9999-12-31", *["1900-01-01"] * 40, "0023-05-01"]
    result = rfm(sales(history("".join(f"Ann 1,{typo},5\n" for typo in typos))), 2)
    assert (result.as_of, result.customers["recency"].max()) == (date(2023, 5, 25), 6)


def test_old_sales_a_long_pause_and_a_given_as_of_date_are_believed(sales):
    assert rows(rfm(sales(history("Bob,2015-05-25,7\n")), 2))[-1][:2] == ("Bob", 2922)
    reopened = "".join(f"Bob,2031-01-0{day},7\n" for day in range(1, 9))
    assert rfm(sales(history(reopened)), 2).as_of == date(2031, 1, 9)
    late = sales(history("Bob,2031-01-01,7\n"))
    assert rows(rfm(late, 2, as_of="2031-01-03"))[-1][:2] == ("Bob", 2)
    doubtful = rfm(sales(history("Bob,2025-05-24,7\n")), 2)
    assert doubtful.as_of == date(2025, 5, 25)
    assert any("'2025-05-24' in data row 25 sets the as-of date" in n for n in doubtful.notes)


@pytest.mark.parametrize("blank", ["\t", "\xa0", "\u3000", "\u200b", "\ufeff", " \u202c"])
def test_a_stray_blank_splits_no_customer_and_no_invoice(sales, blank):
    text = (
        "customer,invoice,date,amount\nAnn Lee_,_A1,2023-05-01_,1\n_Ann Lee,A1,2023-05-01,2\n"
        "Ann _Lee,A1_,2023-05-01,4\n张三,B1,2023-05-02,8\n"
        "张_三,B2,2023-05-03,16\n_,C,2023-05-03,32\n"
    )
    result = rfm(sales(text.replace("_", blank)), 2)
    assert [row[:4] for row in rows(result)] == [("Ann Lee", 3, 1, 7), ("张三", 1, 2, 24)]
    assert ("no customer", 1, 32) in result.reconciliation


@pytest.mark.sampled
@pytest.mark.parametrize(
    ("heading", "kept", "marks"),
    [
        ("status", "Shipped", ["Cancelled", "canceled\t", "VOID", "Cancelled by buyer"]),
        ("Financial Status", "partially_refunded", ["refunded", "voided", "Payment failed"]),
        ("order_state", "not cancelled", ["wc-cancelled", "Order Canceled", "Returned"]),
        ("订单状态", "交易成功", ["已取消", "交易关闭", "已退款", "作废", "买家已取消"]),
        ("交易状态", "部分退款", ["退款成功", "已全额退款", "支付失败"]),
        ("is_cancelled", "False", ["True", "1", "yes"]),
        ("是否取消", "否", ["是"]),
        ("Cancelled at", "", ["2023-06-02 10:00:00 +0100"]),
    ],
)
def test_cancelled_orders_are_no_revenue(sales, heading, kept, marks):
    header = f"customer,date,amount,{heading}"
    path = sales(history("".join(f"Ann 1,2023-06-01,900,{m}\n" for m in marks), header, f",{kept}"))
    result, n = rfm(path, 2), len(marks)
    assert result.reconciliation[1:] == (("cancelled", n, 900 * n), ("used", 24, 3000))
    assert (result.as_of, rows(result)[0][:4]) == (date(2023, 5, 25), ("Ann 1", 6, 4, 400))
    assert rfm(path, 2, keep_cancelled=True).reconciliation[1] == ("used", 24 + n, 3000 + 900 * n)


def test_a_refund_is_not_taken_off_twice_or_forgotten(sales):
    extra = "Ann 1,2023-05-02,-10,Refund\nAnn 2,2023-05-02,70,Void\nAnn 2,2023-05-03,-70,Void\n"
    result = rfm(sales(history(extra, "customer,date,amount,status", ",Paid")), 2)
    assert result.reconciliation[1:] == (("cancelled", 2, 0), ("used", 25, 2990))


@pytest.mark.parametrize(
    ("heading", "cell"), [("subscription status", "Cancelled"), ("status", "On hold")]
)
def test_what_may_not_be_revenue_is_said_to_count(sales, heading, cell):
    text = history(f"Ann 1,2023-05-02,5,{cell}\n", f"customer,date,amount,{heading}", ",ok")
    result = rfm(sales(text), 2)
    assert result.reconciliation[1] == ("used", 25, 3005)
    assert any(f"'{cell}' count as revenue" in note for note in result.notes)


def test_one_message_asks_for_every_column(sales):
    path = sales("who,when,sales,revenue,order,receipt\na,2024-01-01,5,1,x,y\n")
    with pytest.raises(ValueError, match=r"`amount`.*`invoice`.*give `customer`, `date`"):
        rfm(path)
    with pytest.raises(
        ValueError, match=r"`invoice`.*'x' for `customer`.*'y' for `amount`.*`date`"
    ):
        rfm(path, customer="x", amount="y")


def test_dates_with_weekdays(sales):
    text = "客户,日期,金额\n甲,2023-05-01 星期一,5\n乙,2023年5月3日（周三） 9:30,9\n"
    assert rfm(sales(text), 2).customers["recency"].tolist() == [3, 1]


def two_crowds_and(extremes):
    """Good customers who left in spring, small ones who came in winter, and some others."""
    random, lines = np.random.default_rng(3), ["customer,date,amount"]
    crowds = [(f"left{i}", 4 + i % 3, 60 + i, 100) for i in range(40)]
    crowds += [(f"new{i}", 1 + i % 2, 300 + i, 40) for i in range(40)]
    for name, n_visits, last, amount in [*crowds, *extremes]:
        for day in np.datetime64("2023-01-01") + last - np.arange(n_visits):
            lines.append(f"{name},{day},{amount + random.integers(10)}")
    return "\n".join(lines)


@pytest.mark.parametrize(
    "options", [{}, {"k": 2}, {"k": 3, "method": "kmedoids"}, {"k": 2, "method": "hierarchical"}]
)
def test_no_outlier_is_named_against_its_scores(sales, tmp_path, options):
    extremes = [("best", 50, 350, 900), ("next", 45, 349, 800), ("gone", 40, 45, 900)]
    result = rfm(sales(two_crowds_and([*extremes, ("once", 1, 348, 90_000)])), **options)
    assert result.outliers[-4:].all()
    best, following, gone, once = (result.names[label] for label in result.labels[-4:])
    assert best == following == "very recent, very frequent, top spend"
    assert "lapsed" in gone
    assert once == "very recent, very rare, top spend"
    assert not result.is_imposed
    assert result.sizes.tolist() == sorted(np.bincount(result.labels), reverse=True)
    money = np.bincount(result.labels, result.customers["monetary"])
    shares = [description.split()[0] for description in result.descriptions]
    assert shares == [f"{part / money.sum():.0%}" for part in money]
    result.save(tmp_path / "out")
    model = load(tmp_path / "out" / "model.json")
    assert model.predict(tmp_path / "out" / "labels.csv").tolist() == result.labels.tolist()


@pytest.mark.parametrize("k", [2, 3, 5])
def test_the_best_customers_segment_counts_towards_k(sales, k):
    result = rfm(sales(two_crowds_and([("best", 50, 350, 900)])), k)
    assert result.k == k
    assert "lapsed" not in result.names[result.labels[-1]]


def test_an_outlier_who_fits_a_name_adds_no_segment(sales):
    result = rfm(sales(two_crowds_and([("gone", 40, 45, 900)])), 2)
    assert (result.outliers[-1], result.k, result.labels[-1]) == (True, 2, result.labels[0])


def test_the_best_customer_has_a_segment_but_no_id_in_what_is_sent_on(sales, tmp_path, capsys):
    source, out = sales(two_crowds_and([("Quintus", 50, 350, 900)])), tmp_path / "out"
    assert main(["rfm", str(source), "-k", "2", "--out", str(out)]) == 0
    assert "very recent, very frequent, top spend" in capsys.readouterr().out
    assert [f.name for f in out.iterdir() if b"Quintus" in f.read_bytes()] == ["labels.csv"]


def test_many_outliers_share_a_few_segments():
    random = np.random.default_rng(1)
    who = np.repeat(np.arange(4000), random.integers(1, 5, 4000))
    factor = np.where(np.arange(4000) < 35, random.lognormal(4.5, 1, 4000), 1)[who]
    days = np.datetime64("2023-01-01") + random.integers(360, size=len(who))
    columns = who, days, (factor * random.uniform(80, 120, len(who))).round(2)
    result = rfm(np.rec.fromarrays(columns, names="customer,date,amount"), 4)
    assert result.outliers.sum() == 35
    assert 4 < result.k <= 4 + 9  # three sides of the middle, on two ordinary measures
    for label, score in zip(result.labels[:35], result.customers["r_score"], strict=False):
        word = result.names[label].split(",")[0]
        assert not (score > 3 and "lapsed" in word)
        assert not (score < 3 and word in ("recent", "very recent"))

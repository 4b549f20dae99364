"""Find the transactions that a table marks as cancelled."""

import re
from collections.abc import Collection
from itertools import compress

import numpy as np

from centroidal.runtime.arrays import Array
from centroidal.runtime.language import phrase
from centroidal.runtime.wording import option
from centroidal.tables.blanks import trimmed
from centroidal.tables.dates import is_date
from centroidal.tables.notes import Note, Quote, excerpt
from centroidal.tables.table import Table
from centroidal.tables.workspace import blocks
from centroidal.workflows.rfm.columns import squeezed

_MOST_NAMED = 6
# A whole cell, so that "not cancelled" and "partly refunded" do not match. DuckDB reads it too.
_CANCELLED = (
    r"(?i)(?:(?:order|payment|transaction|trade|customer|buyer|seller|auto|fully|wc)[ _-]?)?"
    r"(?:cancel(?:l?ed|lation|ad[oa])?|void(?:ed)?|refund(?:ed)?|returned|failed|declined"
    r"|rejected|storniert|annul[eé]e?|annullat[oa])(?:[ _]by[ _].*| order| ?\(.*\)| - .*)?"
    r"|(?:订单|訂單|交易|用户|客户|买家|卖家|商家|系统|超时|自动|全额|已经?)*"
    r"(?:取消|作[废廢]|撤销|关闭|退[款货单])+(?:成功|完成|订单)?(?:[(（].*)?"
    r"|(?:支付|付款|交易)?失败|.*交易自动关闭"
)
# The sale's own status: that of a subscription or of a refund says nothing about the revenue.
_STATUS_NAME = re.compile(
    "(?:order|invoice|transaction|txn|sales?|purchase|booking|payment|financial|fulfill?ment"
    "|delivery|shipping|line|item)*(?:status|state|type)(?:desc|description|name|text)?"
    "|estado|stato|statut|bestellstatus"
    "|(?:订单|訂單|交易|支付|付款|单据|发票|销售|当前)*(?:状态|狀態|类型)"
)
_FLAG_NAME = re.compile(
    "(?:is|order)*(?:cancel(?:l?ed|lation)?|void(?:ed)?|refunded|returned|storn(?:o|iert))"
    "(?:flag|at|on|date)?"
    "|(?:订单|是否|已)*(?:取消|作废|退款|退货)(?:标[记志]|时间|日期)?"
)
_YES = frozenset({"1", "1.0", "y", "yes", "t", "true", "ja", "oui", "si", "sí", "x", "是"})


def find_cancelled(
    table: Table, taken: Collection[int], amounts: Array
) -> tuple[Array, list[Note]]:
    """Whether each row is cancelled, by the columns not `taken`, and notes on what counts."""
    cancelled, notes = table.space.map(lambda part: np.zeros(len(part), bool), amounts), []
    headings = {c: squeezed(name) for c, name in enumerate(table.header) if c not in taken}
    flags = {c for c, heading in headings.items() if _FLAG_NAME.fullmatch(heading)}
    others = [c for c in headings if c not in flags and not _STATUS_NAME.fullmatch(headings[c])]
    mentions = _mentions(table, others)
    for column, heading in headings.items():
        if column in mentions:
            notes += mentions[column]
            continue
        name, (texts, codes) = excerpt(table.names[column]), _statuses(table, column)
        marks = np.array([_is_mark(text, column in flags) for text in texts])
        signs = np.zeros((2, len(texts)), bool)
        for rows in blocks(len(codes)):
            signs[0, codes[rows][amounts[rows] > 0]] = True
            signs[1, codes[rows][amounts[rows] < 0]] = True
        # A mark on negative amounts alone is that of returns, which offset a row that stays.
        marks &= signs[0] | ~signs[1]
        for rows in blocks(len(codes)):
            cancelled[rows] |= marks[codes[rows]]
        if left_out := list(compress(texts, marks)):
            rule = phrase(
                "cancelled orders are left out, unless {option} is given: {column} is ",
                option=option("keep_cancelled", True),
                column=name,
            )
            notes.append(Note(rule, _named(left_out)))
        counted = list(filter(None, compress(texts, ~marks)))
        # The state of an address, or the type of a product, needs no remark.
        if counted and (left_out or not heading.endswith(("state", "type", "类型"))):
            notes.append(Note(_rows_whose(name), _named(counted), phrase(" count as revenue")))
    return cancelled, notes


def _statuses(table: Table, column: int) -> tuple[list[str], Array]:
    """The distinct texts as they first appear, and each row's index among them."""
    seen: dict[str, int] = {}

    def number(texts: list[str]) -> Array:
        return np.array([seen.setdefault(text, len(seen)) for text in texts])

    codes = table.recode(column, trimmed("cell"), number, np.int32)
    return list(seen), codes


def _is_mark(text: str, is_flag: bool) -> bool:
    if is_flag and (text.lower() in _YES or is_date(text)):
        return True
    return re.fullmatch(_CANCELLED, text) is not None


def _named(texts: list[str]) -> Note:
    parts = [part for text in texts[:_MOST_NAMED] for part in (phrase(" or "), Quote(text))]
    more = len(texts) - _MOST_NAMED
    return Note(*parts[1:], phrase(" or one of {n} more", n=f"{more:,}") if more > 0 else "")


def _rows_whose(name: str) -> str:
    return phrase("rows whose {column} is ", column=name)


def _mentions(table: Table, columns: list[int]) -> dict[int, list[Note]]:
    """For columns that are not known to be the sale's status, a note if they say "cancelled"."""
    notes: dict[int, list[Note]] = {column: [] for column in columns}
    advice = phrase(" count as revenue; name that column 'status' to leave them out")
    for group in table.groups(columns):
        query = f"""SELECT place, min_by(cell, row) FROM {table.stacked(group)}
            WHERE regexp_full_match(cell, ?) GROUP BY place"""
        found = table.database.execute(query, [rf"\s*(?:{_CANCELLED}|return|取消.*)\s*"])
        for place, text in found.fetchall():
            name = excerpt(table.names[group[place]])
            notes[group[place]].append(Note(_rows_whose(name), Quote(text), advice))
    return notes

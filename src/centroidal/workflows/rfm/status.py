"""Find the transactions that a table marks as cancelled."""

import re
from collections.abc import Collection
from itertools import compress

import numpy as np

from centroidal.runtime.arrays import Array
from centroidal.runtime.wording import option
from centroidal.tables.blanks import trimmed
from centroidal.tables.dates import is_date
from centroidal.tables.notes import Note, Quote, excerpt
from centroidal.tables.table import Table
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
    cancelled, notes = np.zeros(table.n_rows, bool), []
    for column, heading in enumerate(map(squeezed, table.header)):
        if column in taken:
            continue
        is_flag, name = bool(_FLAG_NAME.fullmatch(heading)), excerpt(table.names[column])
        if not is_flag and not _STATUS_NAME.fullmatch(heading):
            notes += _mentions(table, column)
            continue
        texts, codes = table.distinct(trimmed(f"c{column}"))
        marks = np.array([_is_mark(text, is_flag) for text in texts])
        # A mark on negative amounts alone is that of returns, which offset a row that stays.
        marks &= (np.bincount(codes, amounts > 0) > 0) | (np.bincount(codes, amounts < 0) == 0)
        cancelled |= marks[codes]
        if left_out := list(compress(texts, marks)):
            rule = (
                f"cancelled orders are left out, unless {option('keep_cancelled', True)} is given"
            )
            notes.append(Note(f"{rule}: {name} is ", _named(left_out)))
        counted = list(filter(None, compress(texts, ~marks)))
        # The state of an address, or the type of a product, needs no remark.
        if counted and (left_out or not heading.endswith(("state", "type", "类型"))):
            notes.append(Note(f"rows whose {name} is ", _named(counted), " count as revenue"))
    return cancelled, notes


def _is_mark(text: str, is_flag: bool) -> bool:
    if is_flag and (text.lower() in _YES or is_date(text)):
        return True
    return re.fullmatch(_CANCELLED, text) is not None


def _named(texts: list[str]) -> Note:
    parts = [part for text in texts[:_MOST_NAMED] for part in (" or ", Quote(text))]
    more = len(texts) - _MOST_NAMED
    return Note(*parts[1:], f" or one of {more:,} more" if more > 0 else "")


def _mentions(table: Table, column: int) -> list[Note]:
    """A note if a column that is not known to be the sale's status says "cancelled"."""
    query = f"SELECT c{column} AS text FROM cells WHERE regexp_full_match(c{column}, ?) LIMIT 1"
    return [
        Note(
            f"rows whose {excerpt(table.names[column])} is ",
            Quote(text),
            " count as revenue; name that column 'status' to leave them out",
        )
        for text in table.fetch(query, [rf"\s*(?:{_CANCELLED}|return|取消.*)\s*"])["text"]
    ]

"""Find which columns of a table of transactions hold the customer, the date and the money."""

import re
from collections.abc import Mapping
from unicodedata import normalize

from centroidal.runtime.wording import option
from centroidal.tables.notes import excerpt
from centroidal.tables.table import Table, TableError
from centroidal.workflows.prepare.roles import find_one_column, listed

_WHO = "(?:customer|cust|client|user|member|buyer|shopper|account|cliente|kunden?)"
_WHO_ZH = "(?:客户|顾客|用户|会员|买家)"
_SALE = "(?:invoice|order|transaction|trans|txn|purchase|sales?|receipt|bill)"
_SALE_ZH = "(?:订单|交易|发票|购买|消费|下单|销售)"
_ID = "(?:id|no|nr|num|number|code|key)"
_ID_ZH = "(?:id|编号|编码|号|卡号|账号)"
_MONEY = "(?:amount|amt|total|revenue|sales|spend|spent|monetary)"
_CURRENCY = "(?:usd|eur|gbp|cny|rmb|inr|元)?"

# For each option, patterns for a name without its spaces, the most telling first.
_NAMES = {
    "customer": (
        f"{_WHO}(?:unique)?{_ID}|id{_WHO}|{_WHO_ZH}{_ID_ZH}",
        f"{_WHO}(?:name|email)?|{_WHO_ZH}(?:名称?|姓名|昵称)?",
    ),
    "date": (
        f"{_SALE}?(?:date|datetime|timestamp)|{_SALE_ZH}?日期|datum|fecha",
        f"{_SALE}?(?:time|day|dt)|(?:created|ordered|purchased)(?:at|on)|{_SALE_ZH}?时间",
    ),
    "invoice": (
        f"(?:invoice|order|receipt|bill){_ID}?|(?:订单|发票){_ID_ZH}|单号",
        f"(?:transaction|trans|txn|basket){_ID}|交易{_ID_ZH}|流水号",
    ),
    "amount": (
        f"(?:{_SALE}|line|total|net|gross)?{_MONEY}{_CURRENCY}|{_SALE}value|totalprice|betrag"
        f"|(?:{_SALE_ZH}|实付|支付|总)?金?额{_CURRENCY}",
    ),
    "quantity": ("(?:order)?(?:quantity|qty|units)(?:ordered|sold)?|(?:购买|销售)?数量|menge",),
    "price": (f"(?:(?:unit|item)?price(?:each|perunit)?|单价|价格|preis){_CURRENCY}",),
}


def find_transaction_columns(
    table: Table, requests: Mapping[str, str | int | None]
) -> dict[str, int]:
    """By role: customer, date, either amount or quantity and price, and perhaps invoice.

    One error asks for every column that is missing or in doubt.
    """
    names, found, unknown = table.names, {}, []
    given = [role for role, request in requests.items() if request is not None]
    for role in given:
        try:
            found[role] = find_one_column(names, role, str(requests[role]))
        except TableError:
            unknown.append(f"there is no column {excerpt(str(requests[role]))} for {option(role)}")
    if len(set(found.values())) < len(found):
        raise TableError(f"{', '.join(map(option, found))} need different columns")
    both_parts = f"{option('quantity')} and {option('price')}"
    itemised = "quantity" in given or "price" in given
    if itemised and "amount" in given:
        raise TableError(f"give either {option('amount')}, or {both_parts}")

    def matches(role: str) -> list[int]:
        free = [column for column in range(len(names)) if column not in found.values()]
        for pattern in _NAMES[role]:
            if fits := [c for c in free if re.fullmatch(pattern, squeezed(table.header[c]))]:
                return fits
        return []

    doubts, missing, money = [], [], ["amount"]
    if not itemised and "amount" not in given:
        amounts, prices, quantities = map(matches, ("amount", "price", "quantity"))
        itemised = not amounts and bool(prices and quantities)
        if prices and not quantities and [squeezed(names[c]) for c in amounts] == ["amount"]:
            doubts.append(
                f"beside a price, {excerpt(names[amounts[0]])} may be money or a count "
                f"(name it with {option('amount')} or with {option('quantity')})"
            )
    if itemised:
        money = ["quantity", "price"]
    for role in ("customer", "date", *money, "invoice"):
        if role in given:
            continue
        fits = matches(role)
        if len(fits) > 1:
            both = " or ".join(excerpt(names[column]) for column in fits)
            doubts.append(f"the {role} may be {both} (choose with {option(role)})")
        elif fits:
            found[role] = fits[0]
        elif role != "invoice":
            missing.append(role)
    if missing:
        other = f" (or {both_parts})" * ("amount" in missing)
        unknown.append(
            f"no column is named like the {' or '.join(missing)}, so give "
            f"{', '.join(map(option, missing))}{other}"
        )
    if unknown:
        unknown.append(f"a column is a position from 1 or one of: {listed(names)}")
    if doubts or unknown:
        raise TableError("; ".join([*doubts, *unknown]))
    return found


def squeezed(name: str) -> str:
    return re.sub(r"[\W_]", "", normalize("NFKC", name).lower())

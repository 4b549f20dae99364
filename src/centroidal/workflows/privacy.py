"""Which of a table's texts point to people, and so stay out of results that are sent on."""

import re
from collections.abc import Sequence

from centroidal.tables.spelling import name_words

_PERSON = "customer|client|user|member|student|employee|patient|passenger|person|people|owner|buyer"
_PERSON += "|seller|author|driver|doctor|teacher|agent|rep|manager|staff|contact|holder|recipient"
_REACH = "e ?mail|mail|phone|telephone|tel|mobile|cell|fax|address|addr|street|ip|ssn|passport|iban"
_PERSONAL_HEADER = re.compile(
    rf"(?:.* )?(?:(?:sales)?(?:{_PERSON})s? ?(?:name)?|(?:{_REACH}) ?(?:number|\d)?|by|login"
    r"|(?:first|last|full|given|family|middle|sur|nick) ?name)|names?|nome|nombre|nom"
    r"|.*(?:姓名|名字|昵称|用户名|[客用][户戶](?:名称?)?|顾客|[员員]|(?:联系|负责|收件|经办|法)人"
    r"|经理|医生|患者|[学學]生|教师|[邮郵][箱件]|电话|電話|手[机機]|联系方式|[地住]址|微信号?)"
)
_CATEGORY_HEADER = re.compile(
    r"(?:.* )?(?:type|class|mode|method|category|segment|status|group|level|tier|plan|channel"
    r"|region|city|state|country|department|product|species)(?: name)?"
)
_DATE_OR_RANGE = re.compile(r"\d{4}-\d\d-\d\d|(?:19|20)\d\d-20\d\d|\d*0[01] ?- ?\d*(?:00|99)")
_CONTACT = re.compile(
    r"\w@\w|://|www\.|\d(?:[ ()-]{0,2}\d){6}|\d{3}\.\d{3}\.\d{4}|(?:\d{1,3}\.){3}\d"
    r"|(?i:\d .*\b(?:street|st|road|rd|avenue|ave|lane|drive)\b)|[路街巷]\d+[号號]"
)
_SURNAMES = (
    "王李张刘陈杨黄赵吴周徐孙马朱胡郭何林罗郑梁谢宋唐许韩冯邓曹彭曾肖田董袁潘蒋蔡余杜張劉陳楊"
)
_FULL_NAME = re.compile(rf"[{_SURNAMES}][\u4e00-\u9fff]{{1,2}}|[^\W\d_]+(?:[.,]? [^\W\d_]+){{1,2}}")
_NAMES_SHARE = 0.6
_QUOTED = re.compile(r"""(?<!\w)(['"])(.*?)\1(?!\w)""")


def is_about_people(header: str) -> bool:
    return bool(_PERSONAL_HEADER.fullmatch(name_words(header)))


def is_personal(header: str, texts: Sequence[str]) -> bool:
    """Whether a column with these distinct `texts` may name people, or say how to reach them."""
    if is_about_people(header) or any(map(_is_contact, texts)):
        return True
    if _CATEGORY_HEADER.fullmatch(name_words(header)):
        return False
    return sum(map(_is_full_name, texts)) >= _NAMES_SHARE * len(texts)


def without_contacts(message: str) -> str:
    """`message`, less any quoted cell that holds an address or a telephone number."""
    return _QUOTED.sub(lambda cell: "(withheld)" if _is_contact(cell[2]) else cell[0], message)


def _is_contact(text: str) -> bool:
    return bool(_CONTACT.search(text)) and not _DATE_OR_RANGE.fullmatch(text)


def _is_full_name(text: str) -> bool:
    is_capitalized = not any(word[0].islower() for word in text.split())
    return is_capitalized and bool(_FULL_NAME.fullmatch(text))

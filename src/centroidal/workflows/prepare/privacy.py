"""Which of a table's texts may appear in the files that are sent on.

No list holds all the world's names and logins, so text is withheld unless it is known to be
something else. A word that `vocabulary` lacks hides a harmless column, and does not show one of
people. A withheld column is still clustered on, unless there is a positive sign of people.
"""

import re
from collections import Counter
from collections.abc import Sequence

from centroidal.tables.spelling import name_words
from centroidal.workflows.prepare import vocabulary

FEWEST_SHARING = 5  # rows, for a value to appear

_DATE_OR_RANGE = re.compile(r"\d{4}-\d\d-\d\d|(?:19|20)\d\d-20\d\d|\d*0[01] ?[-~] ?\d*(?:00|99)")
_CONTACT = re.compile(
    r"@\w|://|www\.|\d(?:[ ()/-]{0,2}\d){6}|\d{3}\.\d{3}\.\d{4}|(?:\d{1,3}\.){3}\d"
    r"|(?:\d\d\.){4}\d|\d\*{3,}\d"
    r"|(?i:\d .*\b(?:street|st|road|rd|avenue|ave|lane|rue|calle)\b)|[路街巷]\d+[号號]"
)
_POSSESSIVE = re.compile(r"\w['’]s\b(?! (?i:degree|wear))")
_ACCOUNT = re.compile(r"[a-z]+\.[a-z]{2,}\d*|[a-z]+[_.-]?\d{4,}")  # k.okafor, u48213
_CHINESE_WORDS = re.compile("|".join(sorted(vocabulary.CHINESE_VALUES, key=lambda w: (-len(w), w))))
_PEOPLE, _CHINESE_CATEGORIES = tuple(vocabulary.PEOPLE), tuple(vocabulary.CHINESE_CATEGORIES)
_CHINESE_ROLES = tuple(vocabulary.CHINESE_ROLES)
_LOGIN = re.compile(r"[^\W\d][_.-]?\d{3}|^\d{5,}$")  # u1234
_CHINESE_NAME = re.compile(
    r"[王李张刘陈杨黄赵吴周徐孙马朱胡郭何林罗郑梁谢宋唐许韩冯邓曹彭曾肖田董袁潘蒋蔡沈][\u4e00-\u9fff]{1,2}"
)
_PLACE_OR_THING = re.compile(
    r"city|town|state|country|land|province|product|item|species|job|occup|[省市县品]"
)
_NAMES = re.compile(r"(?:first|last|full|given|family|sur|nick|user|[fl]) ?names?$|姓名|名字|昵称")


def may_name_people(heading: str, texts: Sequence[str]) -> bool:
    """Unless the heading names a kind of category, or all `texts` are everyday words."""
    if any(_is_contact(text) or _POSSESSIVE.search(text) for text in texts):
        return True
    if _NAMES.search(name_words(heading)):
        return True
    others = [text for text in texts if not _is_everyday(text)]
    if not _is_category(heading):
        return bool(others)
    # A group, a class or a source may be named after a person.
    is_of_people = 2 * sum(map(_may_be_full_name, others)) > len(texts)
    return is_of_people and not _PLACE_OR_THING.search(name_words(heading))


def names_people(heading: str, texts: Sequence[str]) -> bool:
    """Whether the heading says so, or most `texts` are contacts, logins or written as names."""
    if not may_name_people(heading, texts):
        return False
    if _NAMES.search(name_words(heading)) or 2 * sum(map(_is_contact, texts)) > len(texts):
        return True
    others = [text for text in texts if not _is_everyday(text)]
    if any(map(_is_role, _subjects(heading))):
        return bool(others)
    return 2 * sum(map(_is_written_as_name, others)) > len(texts)


def _is_contact(text: str) -> bool:
    return bool(_CONTACT.search(text)) and not _DATE_OR_RANGE.fullmatch(text.rstrip("元"))


def _is_role(subject: str) -> bool:
    noun = subject.rpartition(" ")[2]
    return noun.removesuffix("s") in vocabulary.ROLES or noun.endswith(_CHINESE_ROLES)


def _is_written_as_name(text: str) -> bool:
    is_capitalised = text[-1].isalpha() and text[0].isupper() and text.split()[-1][0].isupper()
    if is_capitalised or _CHINESE_NAME.fullmatch(text):
        return _may_be_full_name(text)
    return bool(_ACCOUNT.fullmatch(text))


def may_be_a_name(heading: str, cells: Sequence[str]) -> bool:
    """Whether a heading is written like its `cells`, as a row that was taken for the header is."""
    if not cells or _is_category(heading) or _is_everyday(heading):
        return False
    if name_words(heading).endswith(_PEOPLE):
        return False
    return _shape(heading) == Counter(map(_shape, cells)).most_common(1)[0][0]


def _may_be_full_name(text: str) -> bool:
    """Two words that are not everyday ones, in any order or case, or a Chinese surname first."""
    parts = [
        part for part in re.split(r"[\s,.]+", text) if not _is_everyday(part) or len(part) == 1
    ]
    return sum(part[0].isalpha() for part in parts) > 1 or bool(_CHINESE_NAME.fullmatch(text))


def _shape(text: str) -> tuple[bool, ...]:
    return " " in text, text[0].isupper(), text[0].islower()


def _subjects(heading: str) -> list[str]:
    """What it is about: a type in "type of agent" and "agent type", not in "agent (region)"."""
    bare = re.sub(r"[(（].*[)）]|^Q?\d+、", "", heading)  # less asides and a question's number
    parts = map(name_words, re.split(r"[/&,、]| - | and ", bare))
    return [
        "by"
        if " by " in part
        else re.split(r" (?:of|in|for) ", re.sub(r" ?\d+$| name$|名称$|是$", "", part))[0]
        for part in parts
    ]


def _is_category(heading: str) -> bool:
    return all(
        noun.endswith(_CHINESE_CATEGORIES) or {noun, noun.removesuffix("s")} & vocabulary.CATEGORIES
        for noun in (subject.rpartition(" ")[2] for subject in _subjects(heading))
    )


def _is_everyday(text: str) -> bool:
    words = re.findall(r"[^\W\d_]+", _CHINESE_WORDS.sub(" ", name_words(text)))
    others = [word for word in words if not {word, word.removesuffix("s")} & vocabulary.VALUES]
    # One letter is a grade. Two may be initials.
    return not _LOGIN.search(text) and re.fullmatch("[a-z]?", "".join(others)) is not None

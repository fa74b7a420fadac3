"""Masks e-mail addresses, phone numbers and keys. Every pattern takes linear time."""

import re
from collections import Counter
from functools import partial
from typing import Any

_KEY = r"""
    -----BEGIN[A-Z ]{1,30}PRIVATE\ KEY-----[\sA-Za-z0-9+/=]*(?:-----END[A-Z ]{1,30}KEY-----)?
  | (?<![\w-])(?:
        (?:sk|pk|rk|mien|mft|hf|gh[pousr]|github_pat|glpat|xox[a-z]|npm|pypi|whsec)[-_]
            (?=[\w.-]{0,80}[A-Z0-9])[\w-][\w.-]{14,}[\w-]
      | (?:AKIA|ASIA)[A-Z0-9]{16}
      | AIza[\w-]{30,}
      | eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*
      | (?=[a-zA-Z]{0,31}\d)(?=\d{0,31}[a-zA-Z])[a-zA-Z0-9]{32,}
    )
"""
_NAMED_SECRET = r"""
    (?i:(?:api[ _-]?key|access[ _-]?key|secret|token|password|passwd)
        ["']?\s{0,3}(?:[:=]|is\b)\s{0,3}["']?
      | bearer\ )
    (?P<secret>(?=[^\s"']{0,80}\d)[\w+/=!@#$%^&*~-][\w+/=.!@#$%^&*~-]{6,}[\w+/=!@#$%^&*~-])
"""
_PASSWORD = r"""
    (?i:pass(?:word|wd|phrase|code))["'*]{0,2}\ {0,3}[:=]\*{0,2}\ {0,3}(?P<quote>["'`])?
    (?P<secret>(?(quote)[^"'`\n]{1,200}|\S{0,200}[^\s.,;)]))
"""
_EMAIL = r"(?<![\w.+%-])[\w.+%'-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){0,8}\.[^\W\d_]{2,24}"
_PHONE = r"""
    (?<![\w.+/-])(?:
        \+\d(?:[ .()-]{0,2}\d){7,14}
      | (?:1[ .-])?(?:\(\d{3}\)\ ?|\d{3}[.-])\d{3}[ .-]\d{4}
      | \d{3}\ \d{3}\ \d{4}
      | (?!\d\d[.-]\d\d[.-]\d{4}\b)(?:\(0[1-9]\d{0,3}\)|0[1-9]\d?)(?:[ ./-]?\d){7,10}
    )(?![\w-]|\.\d)
"""
_NAMED_PHONE = r"""
    (?i:\b(?:call|phone|tel|mobile|cell|fax|whatsapp)\b[a-z :.]{1,20})
    (?P<secret>(?!\d{4}-\d\d-\d\d)\d(?:[ -]?\d){6,11})(?!\w)
"""
_PATTERNS = [
    (kind, re.compile(pattern, re.VERBOSE))
    for kind, pattern in (
        ("KEY", _PASSWORD),
        ("EMAIL", _EMAIL),
        ("KEY", _KEY),
        ("KEY", _NAMED_SECRET),
        ("PHONE", _PHONE),
        ("PHONE", _NAMED_PHONE),
    )
]
_IDS = ("id", "label", "fallback")
_MIENS_OWN = ("createdAt", "role")
_PEOPLE = {"userId": "user", "conversationId": "conversation"}


class Masker:
    """Masks one dataset, within which an id always gets the same pseudonym."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self._pseudonyms: dict[str, str] = {}

    def text(self, text: str) -> str:
        for kind, pattern in _PATTERNS:
            text, count = pattern.subn(partial(_masked, kind), text)
            if count:
                self.counts[kind.lower()] += count
        return text

    def row(self, value: Any, field: str = "") -> Any:
        if isinstance(value, dict):
            name_of = self._id if field == "itemRewards" else self.text
            return {name_of(name): self.row(child, name) for name, child in value.items()}
        if isinstance(value, list):
            return [self.row(child, field) for child in value]
        if not isinstance(value, str) or field in _MIENS_OWN:
            return value
        if field in _PEOPLE:
            return self._pseudonym(_PEOPLE[field], value)
        return self._id(value) if field in _IDS else self.text(value)

    def _id(self, id_: str) -> str:
        """Masks a candidate's id, keeping candidates distinct.

        A hash is a usual id, and is kept.
        """
        is_hash = re.fullmatch(r"[0-9a-f]+", id_) and not id_.isdecimal()
        return id_ if is_hash or self.text(id_) == id_ else self._pseudonym("masked", id_)

    def _pseudonym(self, kind: str, id_: str) -> str:
        return self._pseudonyms.setdefault(f"{kind}/{id_}", f"{kind}-{len(self._pseudonyms) + 1}")


def _masked(kind: str, match: re.Match[str]) -> str:
    start = match.start("secret") if "secret" in match.re.groupindex else match.start()
    return f"{match.string[match.start() : start]}[{kind}]"

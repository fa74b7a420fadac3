"""Reads the code blocks, links and headings of the repository's Markdown pages."""

import re
from collections import Counter
from typing import NamedTuple

from tests.support.stack import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("sdk/*/*.md")])

_FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.M | re.S)


class CodeBlock(NamedTuple):
    language: str
    code: str


def code_blocks(text):
    return [CodeBlock(*found) for found in _FENCED.findall(text)]


def prose(text):
    """Returns the text without its code blocks."""
    return _FENCED.sub("", text)


def link_targets(text):
    """Returns the target of each link and image."""
    return re.findall(r"]\(([^)\s]+)\)", prose(text))


def anchors(text):
    """Returns the anchor that GitHub gives each heading. A repeated one gains a number."""
    headings = re.findall(r"^#+ (.+)$", prose(text), re.M)
    slugs = Counter(re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings)
    return {f"{slug}-{n}" if n else slug for slug, count in slugs.items() for n in range(count)}

"""Checks that the pages, headings and source files that the manual points to exist."""

import re

import pytest

from tests.docs.markdown import PAGES, anchors, link_targets, prose
from tests.support.stack import ROOT

SOURCE_FOLDERS = "benchmarks|cli|console|deploy|docs|examples|k8s|scripts|sdk|services|shared|tests"

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def resolves(page, target):
    path, _, anchor = target.partition("#")
    file = page.parent / path if path else page
    return file.exists() and (not anchor or anchor in anchors(file.read_text("utf-8")))


@each_page
def test_relative_links_and_anchors_resolve(page):
    relative = [each for each in link_targets(page.read_text("utf-8")) if "://" not in each]
    assert [each for each in relative if not resolves(page, each)] == []


@each_page
def test_source_paths_exist(page):
    paths = re.findall(rf"`((?:{SOURCE_FOLDERS})/[\w./-]*)`", prose(page.read_text("utf-8")))
    assert [each for each in paths if not (ROOT / each).exists()] == []


def test_the_index_lists_every_page():
    index = ROOT / "docs" / "README.md"
    listed = {index.parent / each for each in link_targets(index.read_text("utf-8"))}
    assert set(index.parent.glob("*/*.md")) - listed == set()


def test_a_missing_page_or_heading_is_noticed():
    page = ROOT / "README.md"
    assert resolves(page, "docs/README.md#guides")
    assert not resolves(page, "docs/README.md#no-such-heading")
    assert not resolves(page, "docs/no-such-page.md")

# SPDX-License-Identifier: MIT
"""Checks the manual's links, and that its C and C++ blocks are excerpts of the tested examples."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[3]
PAGES = [*ROOT.glob("*.md"), *sorted(ROOT.glob("docs/*.md"))]
EXAMPLES = [*ROOT.glob("libtopicdev/examples/**/*.c*"), *ROOT.glob("kmod/samples/*.c")]


def normalise_whitespace(text):
    return " ".join(text.split())


def list_anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def is_link_valid(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in list_anchors(target))


def test_links_are_valid():
    links = [
        (page, link)
        for page in PAGES
        for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", page.read_text())
    ]
    assert links
    assert [(page.name, link) for page, link in links if not is_link_valid(page, link)] == []


def test_code_blocks_are_excerpts_of_the_examples():
    sources = [normalise_whitespace(example.read_text()) for example in EXAMPLES]
    blocks = [
        normalise_whitespace(block)
        for page in PAGES
        for block in re.findall(r"^```(?:c|cpp)\n(.*?)^```", page.read_text(), re.M | re.S)
    ]
    assert blocks
    assert [block for block in blocks if not any(block in source for source in sources)] == []


def test_the_changelog_names_the_abi_version():
    version = re.findall(r"ABI_VERSION (\d+)", (ROOT / "uapi/linux/topic.h").read_text())[0]
    assert f"The ABI version is {version}." in (ROOT / "CHANGELOG.md").read_text()

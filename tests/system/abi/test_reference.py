# SPDX-License-Identifier: MIT
"""Checks that the headers document every public declaration, and the man pages made from them."""

import os
import re
import runpy
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest
from describe_abi import ROOT, list_exports, run

man_pages = SimpleNamespace(**runpy.run_path(str(ROOT / "packaging/man_pages.py")))
LIBRARY = Path(os.environ["TOPICDEV_BUILD"]) / "lib/libtopicdev.so"
FUNCTIONS = {symbol.partition("@")[0] for symbol in list_exports(LIBRARY)}
PUBLIC_NAME_PATTERNS = [
    man_pages.FUNCTION.pattern,
    r"^(?:struct|union|enum) (\w+) \{",
    r"^typedef [^;]*?(topicdev_\w+)(?:\)\(|\(|;)",
    r"^#define (?!\w+_H$|TOPICDEV_API|TOPICDEV_OPTIONAL)(\w+)",
]

for_each_header = pytest.mark.parametrize("header", man_pages.HEADERS, ids=lambda path: path.name)


@pytest.fixture(scope="module")
def kernel_doc():
    cache = Path(run(ROOT / "tools/setup", "--cache").strip())
    (path,) = cache.glob("kernel-6.12/usr/lib/linux-kbuild-*/scripts/kernel-doc")
    return path


@pytest.fixture(scope="module")
def manual_directory(kernel_doc, tmp_path_factory):
    directory = tmp_path_factory.mktemp("man")
    man_pages.write_manual("1.2.3", directory, kernel_doc)
    return directory


def render_pages(*paths):
    command = ["groff", "-man", "-Tascii", "-P-cbou", "-rLL=200n", "-ww", *paths]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert result.stderr == ""
    return " ".join(result.stdout.split())


@for_each_header
def test_every_declaration_has_a_kernel_doc_comment(header):
    source = header.read_text()
    declared = {
        name for pattern in PUBLIC_NAME_PATTERNS for name in re.findall(pattern, source, re.M)
    }
    documented = {name for name, _ in man_pages.DOCUMENTED_DECLARATION.findall(source)}
    assert declared
    assert declared - documented == set()


@for_each_header
def test_kernel_doc_has_no_warnings(header, kernel_doc):
    source = man_pages.read_header(header)
    _, warnings = man_pages.run_kernel_doc(kernel_doc, source, "-none", "-Wall")
    assert warnings == ""


def test_every_exported_function_has_a_page_that_states_its_thread_safety(manual_directory):
    pages = {name: (manual_directory / f"man3/{name}.3").read_text() for name in FUNCTIONS}
    assert pages
    assert [name for name, page in pages.items() if f"{name}(" not in page] == []
    assert [name for name, page in pages.items() if '.SH "CONTEXT"' not in page] == []


def test_all_pages_render_without_warnings(manual_directory):
    text = render_pages(*manual_directory.glob("man*/*"))
    assert man_pages.PARAGRAPH_MARK.strip() not in text


def test_pages_contain_declarations_parameters_errors_and_members(manual_directory):
    function_page = render_pages(manual_directory / "man3/topicdev_commit.3")
    assert "int topicdev_commit( struct topicdev_loan *loan, size_t size," in function_page
    assert "size The number of bytes to publish" in function_page
    assert "o -EMSGSIZE - size exceeds the size of the loan." in function_page
    header_page = render_pages(manual_directory / "man3/topicdev-publisher.3")
    assert "matched The sum of delivered and rejected." in header_page
    assert "topicdev_commit(3) publish a loan" in header_page


def test_the_same_pages_exist_without_kernel_doc(manual_directory, tmp_path):
    man_pages.write_manual("1.2.3", tmp_path, None)
    assert {path.name for path in tmp_path.glob("man*/*")} == {
        path.name for path in manual_directory.glob("man*/*")
    }
    assert "%-EMSGSIZE - @size exceeds" in render_pages(tmp_path / "man3/topicdev_commit.3")

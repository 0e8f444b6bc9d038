# SPDX-License-Identifier: MIT
"""Checks without a guest that each mutation still matches the module and names an existing test."""

import re

import pytest
from guests import ROOT
from mutations import MUTATIONS

pytestmark = pytest.mark.parametrize("mutation", MUTATIONS.values(), ids=MUTATIONS)


def test_original_text_occurs_exactly_once(mutation):
    source = (ROOT / "kmod" / mutation.file_name).read_text()
    assert source.count(mutation.original) == 1


def test_detecting_test_exists(mutation):
    subject, _, case = mutation.test.partition(" -t ")
    source = (ROOT / f"tests/kmod/{subject}_test.c").read_text()
    assert not case or re.search(rf"\bTEST(_F)?\((\w+,\s*)?{case}\)", source)

# SPDX-License-Identifier: MIT
"""Mutation tests: applies each mutation to a copy of the module, and expects its test to fail."""

import os
import shutil
import subprocess

import pytest
from guests import PROGRAMS, ROOT
from mutations import MUTATIONS


@pytest.fixture(scope="module")
def source_copy(tmp_path_factory):
    directory = tmp_path_factory.mktemp("mutant") / "topicdev"
    return shutil.copytree(ROOT, directory, ignore=shutil.ignore_patterns("build", ".git"))


@pytest.mark.parametrize("mutation", MUTATIONS.values(), ids=MUTATIONS)
def test_mutation_is_detected(source_copy, mutation):
    subject, *arguments = mutation.test.split()
    path = source_copy / "kmod" / mutation.file_name
    source = path.read_text()
    assert source.count(mutation.original) == 1

    path.write_text(source.replace(mutation.original, mutation.replacement))
    result = subprocess.run(
        [source_copy / "tools/vm", "--no-build", "--", PROGRAMS / f"{subject}_test", *arguments],
        env=os.environ | {"B": "build"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        text=True,
        check=False,
    )
    path.write_text(source)
    assert "\nnot ok " in result.stdout

# SPDX-License-Identifier: MIT
import subprocess
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def root():
    return Path(__file__).resolve().parents[3]


@pytest.fixture(scope="session")
def get_kernel_dir(root):
    """Returns a function that sets up a guest kernel and returns its directory."""

    def set_up_kernel(kernel):
        subprocess.run([root / "tools/setup", kernel], check=True)
        path = subprocess.check_output([root / "tools/setup", "--where", kernel], text=True)
        return Path(path.strip())

    return set_up_kernel

# SPDX-License-Identifier: MIT
"""Make the benchmark's modules importable."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[3] / "tools/bench"))

# SPDX-License-Identifier: MIT
import sys
from pathlib import Path

# seeds.py imports random_messages.py from the codec's tests.
sys.path.append(str(Path(__file__).parent.parent / "tools/lib/codec"))

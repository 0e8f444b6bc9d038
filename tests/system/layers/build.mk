# SPDX-License-Identifier: MIT

HOST_PYTEST += tests/system/layers/test_dependencies.py

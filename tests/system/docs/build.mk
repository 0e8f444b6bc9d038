# SPDX-License-Identifier: MIT

HOST_PYTEST += tests/system/docs/test_docs.py

# SPDX-License-Identifier: MIT

HOST_PYTEST += $(wildcard tests/system/abi/test_*.py) tests/kmod/test_layers.py

.PHONY: pin-abi
pin-abi: $(LIB_SHARED)
	python3 tests/system/abi/describe_abi.py $< >$(B)/pinned.txt
	cp $(B)/pinned.txt tests/system/abi/pinned.txt

# SPDX-License-Identifier: MIT
#
# spin turns each model into a program that tries every interleaving.

MODEL_VERIFIERS := $(patsubst %,$(B)/tests/kmod/model/%,ring submission)

HOST_TESTS += tests/kmod/model/verify_test.sh
TEST_DEPS += $(MODEL_VERIFIERS)

# spin writes pan.c to the current directory.
$(MODEL_VERIFIERS): $(B)/%: %.pml tests/kmod/model/queue.pml
	@mkdir -p $@.pan
	cd $@.pan && spin -a $(abspath $<)
	$(CC) -O0 -w -DSAFETY -o $@ $@.pan/pan.c

# SPDX-License-Identifier: MIT
#
# Upper bounds on instruction counts. The test boots its own guest with --icount.

PUBLISH_COST := $(KSELFTEST)/cost/publish_cost

LONG_TESTS += tests/kmod/cost/test_publish_cost.py
TEST_DEPS += $(PUBLISH_COST)

$(PUBLISH_COST).o: LOCAL_CFLAGS := $(HARNESS_CFLAGS)
$(PUBLISH_COST).o: $(HARNESS)
$(PUBLISH_COST): %: %.o $(KSELFTEST_SUPPORT:%=$(KSELFTEST)/%.o) $(HARNESS_OBJECTS)
	$(LINK) -pthread

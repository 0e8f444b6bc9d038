# SPDX-License-Identifier: MIT
#
# These tests do not need any peer to be installed.

BENCH_TESTS := $(addprefix $(B)/tests/tools/bench/,payload_test robot_graph_test)

HOST_TESTS += $(BENCH_TESTS)
HOST_PYTEST += tests/tools/bench/test_results.py

$(BENCH_TESTS:=.o): LOCAL_CFLAGS := $(HARNESS_CFLAGS) -Itools/bench
$(BENCH_TESTS:=.o): $(HARNESS)
$(B)/tests/tools/bench/robot_graph_test: $(B)/tools/bench/robot_graph.o
$(BENCH_TESTS): %: %.o
	$(LINK)

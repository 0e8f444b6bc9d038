# SPDX-License-Identifier: MIT

CXX_TEST_SOURCE := tests/libtopicdev/cxx
CXX_TEST_BUILD := $(B)/$(CXX_TEST_SOURCE)
CXX_GUEST_TEST := $(CXX_TEST_BUILD)/cxx_test
CXX_LAYOUT_TEST := $(CXX_TEST_BUILD)/layout_test
CXX_SERVICE_TEST := $(CXX_TEST_BUILD)/service_test
CXX_CDR_TEST := $(CXX_TEST_BUILD)/cdr_test

HOST_TESTS += $(CXX_LAYOUT_TEST) $(CXX_TEST_BUILD)/clang_layout_test
HOST_PYTEST += $(CXX_TEST_SOURCE)/compile_test.py
GUEST_TESTS += $(CXX_GUEST_TEST) $(CXX_CDR_TEST) $(CXX_SERVICE_TEST)
GUEST_PYTEST += $(CXX_TEST_SOURCE)/examples_test.py
TEST_DEPS += $(CPP_EXAMPLES) $(CDR_EXAMPLES)

$(CXX_GUEST_TEST): $(patsubst %,$(CXX_TEST_BUILD)/%_test.o,endpoint type discovery node)
$(CXX_CDR_TEST) $(CXX_SERVICE_TEST) $(CXX_LAYOUT_TEST) $(CXX_TEST_BUILD)/clang_layout_test: %: %.o
$(CXX_GUEST_TEST) $(CXX_CDR_TEST) $(CXX_SERVICE_TEST) $(CXX_LAYOUT_TEST) \
		$(CXX_TEST_BUILD)/clang_layout_test: $(CXX_TEST_BUILD)/harness.o $(LIB_STATIC)
	$(CXX) $(CXXFLAGS) $(LDFLAGS) -o $@ $(filter %.o,$^) $(LIB_STATIC) $(LIB_LDLIBS)

$(CXX_TEST_BUILD)/clang_layout_test.o: $(CXX_TEST_SOURCE)/layout_test.cc
	@mkdir -p $(@D)
	clang++-22 -std=gnu++23 -Ilibtopicdev/bindings/cxx $(WARNINGS) -O2 -MMD -MP -c -o $@ $<

$(CXX_CDR_TEST).o $(CXX_SERVICE_TEST).o: $(CDR_EXAMPLE_HEADER)
$(CXX_CDR_TEST).o $(CXX_SERVICE_TEST).o: private LOCAL_CFLAGS += -I$(CDR_EXAMPLE_BUILD)

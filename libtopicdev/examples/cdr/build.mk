# SPDX-License-Identifier: MIT

CDR_EXAMPLE_SOURCE := libtopicdev/examples/cdr
CDR_EXAMPLE_BUILD := $(B)/$(CDR_EXAMPLE_SOURCE)
CDR_EXAMPLES := $(addprefix $(CDR_EXAMPLE_BUILD)/,view value)
CDR_EXAMPLE_HEADER := $(CDR_EXAMPLE_BUILD)/scan.h

$(CDR_EXAMPLE_HEADER): $(wildcard $(CDR_EXAMPLE_SOURCE)/robot/msg/*.msg) $(B)/bin/topicctl
	@mkdir -p $(@D)
	$(B)/bin/topicctl gen $(CDR_EXAMPLE_SOURCE)/robot/msg/Scan.msg -o $@

$(CDR_EXAMPLES:=.o): $(CDR_EXAMPLE_HEADER)
$(CDR_EXAMPLES:=.o): private LOCAL_CFLAGS += -I$(CDR_EXAMPLE_BUILD)
$(CDR_EXAMPLES): %: %.o $(LIB_STATIC)
	$(CXX) $(CXXFLAGS) $(LDFLAGS) -o $@ $^ $(LIB_LDLIBS)

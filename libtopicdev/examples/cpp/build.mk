# SPDX-License-Identifier: MIT

CPP_EXAMPLES := $(patsubst %.cc,$(B)/%,$(wildcard libtopicdev/examples/cpp/*.cc))
CPP_EXAMPLE_TYPE := $(B)/libtopicdev/examples/cpp/speed.h

$(CPP_EXAMPLE_TYPE): libtopicdev/examples/cpp/Speed.msg $(B)/bin/topicctl
	@mkdir -p $(@D)
	$(B)/bin/topicctl gen $< -o $@

$(B)/libtopicdev/examples/cpp/node.o: $(CPP_EXAMPLE_TYPE)
$(B)/libtopicdev/examples/cpp/service.o: $(B)/libtopicdev/examples/services/divide.h
$(CPP_EXAMPLES:=.o): private LOCAL_CFLAGS += -I$(dir $(CPP_EXAMPLE_TYPE)) \
	-I$(B)/libtopicdev/examples/services
$(CPP_EXAMPLES): %: %.o $(LIB_STATIC)
	$(CXX) $(CXXFLAGS) $(LDFLAGS) -o $@ $^ $(LIB_LDLIBS)

# SPDX-License-Identifier: MIT

TYPED_BENCH_BUILD := $(B)/tools/bench/typed
TYPED_BENCH := $(TYPED_BENCH_BUILD)/typed
TYPED_BENCH_HEADERS := $(patsubst %,$(TYPED_BENCH_BUILD)/%.h,Imu Image PointCloud2)

BENCH_PROGRAMS += typed=tools/bench/typed_case.py
BENCH_DEPS += $(TYPED_BENCH)

$(TYPED_BENCH_HEADERS): $(TYPED_BENCH_BUILD)/%.h: $(wildcard tools/bench/typed/msg/*.msg) \
	$(B)/bin/topicctl
	@mkdir -p $(@D)
	$(B)/bin/topicctl gen tools/bench/typed/msg/$*.msg -o $@

$(TYPED_BENCH).o: $(TYPED_BENCH_HEADERS)
$(TYPED_BENCH).o: private LOCAL_CFLAGS += -I$(TYPED_BENCH_BUILD) -DNDEBUG
$(TYPED_BENCH): %: %.o $(B)/tools/bench/transports/iceoryx2.o $(BENCH_ICEORYX2) $(LIB_STATIC)
	$(CXX) $(CXXFLAGS) $(LDFLAGS) -o $@ $^ $(LIB_LDLIBS) -lfastcdr -lm -pthread -Wl,--gc-sections

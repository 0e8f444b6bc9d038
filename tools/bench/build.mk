# SPDX-License-Identifier: MIT
#
# make bench [CASES="stream wake growth sweep"] [PEERS="topicdev iceoryx2"] [RUNS=5]
#            [ONLY="times syscalls counts"] [KERNEL=6.12]
#
# A case that is a separate program is declared in its directory's build.mk:
#
#	BENCH_PROGRAMS += name=path/to/program
#	BENCH_DEPS += prerequisites
#
# docs/performance.md specifies the output of such a program.

BENCH := $(B)/tools/bench/bench
BENCH_GENERATED := $(B)/tools/bench/generated
BENCH_CRATES := tools/bench/transports
# Building the crates takes minutes, so several build directories may share this directory.
BENCH_CARGO_DIR ?= $(B)/cargo
BENCH_ICEORYX2 := $(BENCH_CARGO_DIR)/release/libbench_iceoryx2.a
BENCH_ZENOH := $(abspath $(BENCH_CARGO_DIR))/release/libbench_zenoh.so
BENCH_AERON := $(BENCH_CARGO_DIR)/aeron/lib/libaeron_static.a
BENCH_AERON_DRIVER := $(BENCH_CARGO_DIR)/aeron/binaries/aeronmd_s
BENCH_OBJECTS := $(call objects,$(wildcard tools/bench/*.c tools/bench/transports/*.c \
	tools/bench/transports/*.cc tools/bench/dmabuf/*.c))
BENCH_CFLAGS = $(addprefix -isystem ,$(BENCH_GENERATED) $(wildcard /usr/include/iceoryx/v2*) \
	$(BENCH_CARGO_DIR)/aeron/sources/aeron-client/src/main/c) \
	-DAERON_DRIVER_PATH='"$(abspath $(BENCH_AERON_DRIVER))"' \
	-DTOPICCTL_PATH='"$(abspath $(TOPICCTL))"'

# A transport ignores the arguments that it does not need.
$(BENCH_OBJECTS): LOCAL_CFLAGS = $(BENCH_CFLAGS) -DNDEBUG -Wno-unused-parameter \
	-Wno-missing-field-initializers
$(B)/tools/bench/transports/cyclone.o: $(BENCH_GENERATED)/cyclone_types.c
$(B)/tools/bench/transports/aeron.o: $(BENCH_AERON)

$(BENCH_GENERATED)/cyclone_types.c: tools/bench/transports/cyclone_types.idl
	@mkdir -p $(@D)
	cd $(@D) && idlc $(abspath $<)

$(BENCH_ICEORYX2) $(BENCH_ZENOH) &: $(wildcard $(addprefix $(BENCH_CRATES)/,Cargo.* */Cargo.toml */src/*.rs))
	MAKEFLAGS= cargo build --release --locked --manifest-path $(BENCH_CRATES)/Cargo.toml \
		--target-dir $(BENCH_CARGO_DIR)
	@touch $(BENCH_ICEORYX2) $(BENCH_ZENOH)

$(BENCH_AERON) $(BENCH_AERON_DRIVER) &: $(addprefix $(BENCH_CRATES)/aeron/,Cargo.toml build)
	$(BENCH_CRATES)/aeron/build $(BENCH_CARGO_DIR)/aeron
	@touch $(BENCH_AERON) $(BENCH_AERON_DRIVER)

$(BENCH): LDLIBS += -lzmq -lddsc -liceoryx_posh -liceoryx_hoofs -liceoryx_platform -lstdc++ -luring \
	-lm -pthread -Wl,-z,now,--gc-sections,-rpath,$(abspath $(B)/lib)
$(BENCH): $(BENCH_OBJECTS) $(BENCH_GENERATED)/cyclone_types.c $(BENCH_ICEORYX2) $(BENCH_ZENOH) \
	$(BENCH_AERON) $(LIB_SHARED) | $(BENCH_AERON_DRIVER)
	$(LINK)

BENCH_PYTHON_PEERS := $(B)/tools/bench/python-peers
BENCH_PROGRAMS += python=tools/bench/python_case.py
BENCH_DEPS += python $(BENCH_PYTHON_PEERS)

$(BENCH_PYTHON_PEERS): tools/bench/python-requirements.txt
	@tools/setup venv
	$(RM) -r $@
	$(VENV)/bin/pip install --quiet --target $@ --requirement $<

# Build the other programs only if a selected case runs them.
is_case_selected = $(if $(CASES),$(filter $(1),$(CASES)),all)
BENCH_PROGRAM_CASES = $(foreach program,$(BENCH_PROGRAMS),$(firstword $(subst =, ,$(program))))
BENCH_GOALS = module $(BENCH) $(if $(call is_case_selected,growth growth-observers),$(TOPICCTL)) \
	$(if $(call is_case_selected,$(BENCH_PROGRAM_CASES)),all $(BENCH_DEPS))

.PHONY: bench
bench:
	@tools/setup build bench venv $(TEST_KERNEL)
	+@$(MAKE) -s $(SUBMAKE_FLAGS) KERNEL=$(TEST_KERNEL) $(BENCH_GOALS)
	@PATH="$(VENV)/bin:$$PATH" python3 tools/bench/run.py --build $(B) --cases $(CASES) --peers $(PEERS) \
		--programs $(BENCH_PROGRAMS) $(RUNS:%=--runs %) --only $(ONLY) $(KERNEL:%=--kernel %)

BENCH_FEEDER := $(B)/tools/bench/feeder/feeder
BENCH_PROGRAMS += record=tools/bench/record.py
BENCH_DEPS += $(TOPICCTL) $(BENCH_FEEDER)
TEST_DEPS += $(BENCH_FEEDER)

$(BENCH_FEEDER): $(BENCH_FEEDER).o $(LIB_STATIC)
	$(LINK) $(LIB_LDLIBS)

# SPDX-License-Identifier: MIT

ifneq ($(WITH_FOXGLOVE),)
FOXGLOVE_BENCH_PEERS := $(B)/tools/bench/foxglove/peers

BENCH_PROGRAMS += foxglove-imu=tools/bench/foxglove/bench-imu \
	foxglove-image=tools/bench/foxglove/bench-image
BENCH_DEPS += python $(TOPICCTL) $(TOPICCTL_FOXGLOVE) $(FOXGLOVE_BENCH_PEERS)

$(FOXGLOVE_BENCH_PEERS): tools/bench/foxglove/requirements.txt
	@tools/setup venv
	$(RM) -r $@
	$(VENV)/bin/pip install --quiet --target $@ --requirement $<
endif

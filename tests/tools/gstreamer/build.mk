# SPDX-License-Identifier: MIT

ifneq ($(WITH_GSTREAMER),)
GSTREAMER_TEST := $(B)/tests/tools/gstreamer/elements_test
TIMELINE_TEST := $(B)/tests/tools/gstreamer/timeline_test

GUEST_TESTS += $(GSTREAMER_TEST)
GUEST_PYTEST += tests/tools/gstreamer/test_gstreamer_manual.py
HOST_TESTS += $(TIMELINE_TEST)

$(GSTREAMER_TEST).o $(TIMELINE_TEST).o: $(HARNESS) $(GSTREAMER_HEADERS)
$(GSTREAMER_TEST).o $(TIMELINE_TEST).o: private LOCAL_CFLAGS += $(HARNESS_CFLAGS) \
	$(GSTREAMER_CFLAGS) -Itools/gstreamer -Wno-missing-field-initializers \
	-DPLUGIN_PATH='"$(abspath $(GSTREAMER_PLUGIN))"' \
	-DSYSTEM_PLUGIN_DIRECTORY='"$(shell pkg-config --variable pluginsdir gstreamer-1.0)"'

$(GSTREAMER_TEST): %: %.o $(HARNESS_OBJECTS) $(LIB_SHARED) | $(GSTREAMER_PLUGIN)
	$(LINK) $(GSTREAMER_LDLIBS) -lgstapp-1.0

$(TIMELINE_TEST): %: %.o $(GSTREAMER_BUILD)/timeline.o
	$(LINK)
endif

# SPDX-License-Identifier: MIT
#
# topicctl links its commands with five private static libraries. A build.mk in a subdirectory or in
# tools/lib/* appends to TOPICCTL_PACKAGES (pkg-config names), TOPICCTL_CFLAGS or TOPICCTL_LDLIBS.

BAG_STATIC := $(B)/tools/libbag.a
CLI_STATIC := $(B)/tools/libcli.a
CODEC_STATIC := $(B)/tools/libcodec.a
MCAP_STATIC := $(B)/tools/libmcap.a
UTIL_STATIC := $(B)/tools/libutil.a
# In link order.
TOOL_LIBRARIES := $(BAG_STATIC) $(CODEC_STATIC) $(MCAP_STATIC) $(CLI_STATIC) $(UTIL_STATIC)
TOOL_LIBRARY_OBJECTS := $(call objects,$(wildcard tools/topicctl/cli/*.c tools/lib/*/*.c \
	tools/lib/util/*.cc))

TOPICCTL := $(B)/bin/topicctl
TOPICCTL_OBJECTS := $(filter-out $(TOOL_LIBRARY_OBJECTS),$(call objects,$(wildcard \
	tools/topicctl/*.c tools/topicctl/*/*.c tools/bridge-*/command.c)))
TOPICCTL_MAN := $(B)/share/man/man1/topicctl.1
TOPICCTL_COMPLETION := $(B)/share/bash-completion/completions/topicctl

TOPICCTL_PACKAGES := json-c sqlite3 yaml-0.1
TOPICCTL_CFLAGS := -Itools/lib -Itools/topicctl -DTOPICCTL_VERSION='"$(VERSION)"'
# Only std::to_chars() is used from libstdc++, so link it statically to keep startup fast.
TOPICCTL_LDLIBS := -l:libstdc++.a -lm -lunistring

include $(wildcard tools/lib/*/build.mk tools/topicctl/*/build.mk)

TOPICCTL_PACKAGE_CFLAGS = $(patsubst -I%,-isystem %, \
	$(shell pkg-config --cflags $(TOPICCTL_PACKAGES)))
TOPICCTL_PACKAGE_LDLIBS = $(shell pkg-config --libs $(TOPICCTL_PACKAGES))

all: $(TOPICCTL) $(TOPICCTL_MAN) $(TOPICCTL_COMPLETION)

$(TOPICCTL_OBJECTS) $(TOOL_LIBRARY_OBJECTS): LOCAL_CFLAGS += $(TOPICCTL_CFLAGS) \
	$(TOPICCTL_PACKAGE_CFLAGS)

# util must not depend on the command line code.
$(filter $(B)/tools/lib/util/%,$(TOOL_LIBRARY_OBJECTS)): TOPICCTL_CFLAGS :=

$(BAG_STATIC): $(filter $(B)/tools/lib/bag/%,$(TOOL_LIBRARY_OBJECTS))
$(CLI_STATIC): $(filter $(B)/tools/topicctl/cli/%,$(TOOL_LIBRARY_OBJECTS))
$(CODEC_STATIC): $(filter $(B)/tools/lib/codec/%,$(TOOL_LIBRARY_OBJECTS))
$(MCAP_STATIC): $(filter $(B)/tools/lib/mcap/%,$(TOOL_LIBRARY_OBJECTS))
$(UTIL_STATIC): $(filter $(B)/tools/lib/util/%,$(TOOL_LIBRARY_OBJECTS))
$(TOOL_LIBRARIES):
	$(RM) $@
	$(AR) rcs $@ $^

$(TOPICCTL): $(TOPICCTL_OBJECTS) $(TOOL_LIBRARIES) $(LIB_STATIC)
	@mkdir -p $(@D)
	$(LINK) $(TOPICCTL_LDLIBS) $(TOPICCTL_PACKAGE_LDLIBS) $(LIB_LDLIBS)

# $(eval $(call define_bridge,NAME[,CFLAGS,LDLIBS])) builds tools/bridge-NAME/*.c into the program
# topicctl-NAME, which "topicctl bridge NAME" executes. topicctl itself links only command.c.
define define_bridge
BRIDGE_PROGRAMS += $(B)/libexec/topicdev/topicctl-$(1)
all: $(B)/libexec/topicdev/topicctl-$(1)

$(call objects,$(filter-out %/command.c,$(wildcard tools/bridge-$(1)/*.c))): \
	LOCAL_CFLAGS += $$(TOPICCTL_CFLAGS) $(2) $$(TOPICCTL_PACKAGE_CFLAGS)

$(B)/libexec/topicdev/topicctl-$(1): $(call objects,$(wildcard tools/bridge-$(1)/*.c)) \
		$(TOOL_LIBRARIES) $(LIB_STATIC)
	@mkdir -p $$(@D)
	$$(LINK) -Wl,--as-needed $(3) $$(TOPICCTL_LDLIBS) $$(TOPICCTL_PACKAGE_LDLIBS) $$(LIB_LDLIBS)
endef

$(TOPICCTL_MAN): $(TOPICCTL)
	@mkdir -p $(@D)
	$(TOPICCTL) manual >$@

$(TOPICCTL_COMPLETION): $(TOPICCTL)
	@mkdir -p $(@D)
	$(TOPICCTL) completion >$@

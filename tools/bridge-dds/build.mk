# SPDX-License-Identifier: MIT
#
# The DDS bridge is omitted if Cyclone DDS is missing or WITH_DDS is empty.

# Cyclone's interface for serialized samples changes between releases.
WITH_DDS ?= $(shell { pkg-config --exists 'CycloneDDS >= 0.10 CycloneDDS < 0.11' || \
	pkg-config --exists 'CycloneDDS >= 11 CycloneDDS < 12'; } && echo yes)
WITH_DDS := $(WITH_DDS)

ifneq ($(WITH_DDS),)
TOPICCTL_DDS := $(B)/libexec/topicdev/topicctl-dds
DDS_CFLAGS := $(patsubst -I%,-isystem %,$(shell pkg-config --cflags CycloneDDS))
DDS_LDLIBS := $(shell pkg-config --libs CycloneDDS)

$(eval $(call define_bridge,dds,$(DDS_CFLAGS),$(DDS_LDLIBS)))
endif

# SPDX-License-Identifier: MIT

TOPICCTL_PACKAGES += libzstd liblz4 libdeflate zlib

# Without -Itools/topicctl, so that the library cannot include the command line code.
$(filter $(B)/tools/lib/mcap/%,$(TOOL_LIBRARY_OBJECTS)): TOPICCTL_CFLAGS := -Itools/lib

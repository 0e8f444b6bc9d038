# SPDX-License-Identifier: MIT
#
# Without -Itools/topicctl, so that the library cannot include the command line code.
$(filter $(B)/tools/lib/bag/%,$(TOOL_LIBRARY_OBJECTS)): TOPICCTL_CFLAGS := -Itools/lib

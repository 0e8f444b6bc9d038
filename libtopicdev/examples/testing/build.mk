# SPDX-License-Identifier: MIT
#
# A user's project, which has its own CMakeLists.txt. Its objects are built here for "make lint".

TEST_DEPS += $(call objects,$(wildcard libtopicdev/examples/testing/*.c))

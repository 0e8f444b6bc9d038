# SPDX-License-Identifier: MIT

# For base/edit_distance.h, which is inline and has no dependency on the library.
$(B)/tools/topicctl/doctor/name_checks.o: LOCAL_CFLAGS += -Ilibtopicdev/src

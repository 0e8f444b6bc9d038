# SPDX-License-Identifier: MIT
#
# Builds the library and its tests with ASan and UBSan in $(B)/asan, and with TSan in $(B)/tsan.

SANITIZE_asan := -fsanitize=address,undefined -fno-sanitize-recover=all
# TSan does not support fences. The library's fences synchronise with the kernel, not with other
# threads.
SANITIZE_tsan := -fsanitize=thread -Wno-tsan

# $(call get_sanitized_paths,FLAVOUR,TESTS)
get_sanitized_paths = $(patsubst $(B)/%,$(B)/$(1)/%,$(2))

SANITIZED_HOST_asan = $(call get_sanitized_paths,asan,$(NODE_HOST_TESTS) $(TYPES_TESTS))
SANITIZED_GUEST_asan = $(call get_sanitized_paths,asan,$(NODE_GUEST_TESTS) $(CXX_GUEST_TEST) \
	$(LIB_TESTS))
SANITIZED_GUEST_tsan = $(call get_sanitized_paths,tsan,$(addprefix $(B)/tests/libtopicdev/node/, \
	dispatch_test workers_test) $(CXX_GUEST_TEST))

HOST_TESTS += $(SANITIZED_HOST_asan)
GUEST_TESTS += $(SANITIZED_GUEST_asan) $(SANITIZED_GUEST_tsan)

$(B)/asan/tests/%_test: build-asan ;
$(B)/tsan/tests/%_test: build-tsan ;

.PHONY: build-asan build-tsan
build-asan build-tsan: build-%: $(HARNESS)
	+@$(MAKE) --no-print-directory B=$(B)/$* $(B)/$*/tests/system/sanitizers/exit_hooks.o \
		CFLAGS='-O1 -g1 $(SANITIZE_$*)'
	+@$(MAKE) --no-print-directory B=$(B)/$* $(SANITIZED_HOST_$*) $(SANITIZED_GUEST_$*) \
		CFLAGS='-O1 -g1 $(SANITIZE_$*)' CXXFLAGS='-O1 -g1 $(SANITIZE_$*)' \
		LDFLAGS='$(B)/$*/tests/system/sanitizers/exit_hooks.o -Wl,--wrap=_exit'

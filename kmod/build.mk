# SPDX-License-Identifier: MIT
#
#   make module [KDIR=DIR]    for the running kernel, or the one whose build tree is DIR
#   make module KERNEL=6.12   for a kernel of tools/vm, with the sample and test modules
#
# Kbuild writes beside its sources, so it is given a tree of links to them.

KDIR ?= /lib/modules/$(shell uname -r)/build
GUEST_KERNELS := 6.1 6.12 rt debug

# With the folders, so that removing a file counts as a change.
MODULE_SOURCES := $(shell find $(wildcard kmod uapi))

# Debian's headers ask for BTF, which takes long and needs a matching pahole.
GUEST_KBUILD_FLAGS := TOPICDEV_EXTRAS=y KCFLAGS=-Werror CC=gcc-12 CONFIG_DEBUG_INFO_BTF_MODULES= \
	TOPICDEV_PRECOMPILE=y

# $(call link_module_sources,DIR)
define link_module_sources
@mkdir -p $(1)
@find $(1) -xtype l -delete
@cp -Rsf $(abspath kmod uapi) $(1)
endef

# $(call kbuild,KERNEL'S BUILD TREE,DIR,ARGUMENTS) leaves every module in DIR.
define kbuild
$(call link_module_sources,$(2))
+$(MAKE) --no-print-directory -C $(1) M=$(abspath $(2))/kmod $(3) modules
@find $(2)/kmod -name '*.ko' -exec cp -t $(2) {} +
endef

$(B)/kmod/%/topicdev.ko: $(MODULE_SOURCES) tools/guest/debug.config
	@tools/setup $*
	$(call kbuild,"$$(tools/setup --where $*)/build",$(@D),$(GUEST_KBUILD_FLAGS))

.PHONY: module check-module

# Part of "make lint". A file with a warning is left unbuilt, so it is checked again next time.
check-module:
	@tools/setup 6.12
	$(call kbuild,"$$(tools/setup --where 6.12)/build",$(B)/kmod/check,$(GUEST_KBUILD_FLAGS) \
		W=1 C=1 CF=-Wsparse-error)

ifdef KERNEL
module: $(B)/kmod/$(KERNEL)/topicdev.ko
else
module:
	@test -d $(KDIR) || { echo "No kernel headers in $(KDIR): install them or set KDIR" >&2; exit 1; }
	$(call kbuild,$(KDIR),$(B)/kmod/host)
endif

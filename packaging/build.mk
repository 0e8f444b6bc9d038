# SPDX-License-Identifier: MIT
#
#   make install, make uninstall   [PREFIX=/usr/local] [DESTDIR=DIR] [LIBDIR=DIR] [PYTHONDIR=DIR]
#   make deb                       Debian packages, in $(B)/deb

PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
# Python's site directory under PREFIX if it has one, and otherwise the standard path for that
# prefix.
PYTHONDIR ?= $(shell $(PYTHON) -c 'import os, site, sys, sysconfig; p = os.path.normpath(sys.argv[1]); \
	print(next((d for d in site.getsitepackages() if d.startswith(p + "/lib")), \
		sysconfig.get_path("platlib", "posix_prefix", {"platbase": p})))' '$(PREFIX)')

# The destination directories, quoted for the shell.
DEST_PREFIX := '$(DESTDIR)$(PREFIX)'
DEST_LIBDIR := '$(DESTDIR)$(LIBDIR)'
DEST_PYTHONDIR = '$(DESTDIR)$(PYTHONDIR)'
DEST_PYTHON_METADATA = $(DEST_PYTHONDIR)/$(notdir $(PYTHON_METADATA))

MANUAL := $(B)/share/man/man7/topicdev.7
C_HEADERS := $(wildcard libtopicdev/include/topicdev/*.h)
CXX_HEADERS := $(wildcard libtopicdev/bindings/cxx/topicdev/*.hpp)
UNITS := $(wildcard tools/bridge-*/*.service)
DKMS_SOURCES := dkms.conf packaging/save-driver-api kmod/probe-features kmod/precompile.mk \
	$(filter %.c %.h %/Kbuild %/dkms.conf,$(MODULE_SOURCES))

# topicdev-vm uses these files from a tree with the layout of the checkout. It has its own copy of
# the module's source, so that it can be packaged without DKMS.
VM_FILES := $(addprefix tools/guest/,topicdev-vm common.sh cpu.sh kernels.sh launch.sh init supervise \
	bin) $(filter kmod/% uapi/%,$(DKMS_SOURCES))
VM_PROGRAM := $(B)/bin/topicdev-vm
VM_MAN := $(B)/share/man/man1/topicdev-vm.1

.PHONY: install uninstall deb
all: $(MANUAL) $(VM_PROGRAM) $(VM_MAN)

# pytest finds the Python package's plugin through this metadata, which pip would generate.
PYTHON_METADATA := $(B)/python/topicdev-$(VERSION).dist-info
python: $(PYTHON_METADATA)/METADATA

$(PYTHON_METADATA)/METADATA: packaging/python/METADATA.in packaging/python/entry_points.txt
	@mkdir -p $(@D)
	cp packaging/python/entry_points.txt $(@D)
	sed 's/@VERSION@/$(VERSION)/' $< >$@

$(VM_PROGRAM):
	@mkdir -p $(@D)
	ln -sf $(abspath tools/guest/topicdev-vm) $@

$(VM_MAN): packaging/topicdev-vm.1.in tools/guest/topicdev-vm tools/guest/launch.sh
	@mkdir -p $(@D)
	tools/guest/topicdev-vm --help | sed 's/-/\\-/g' | \
		sed -e 's/@VERSION@/$(VERSION)/' -e '/@HELP@/{r /dev/stdin' -e 'd}' $< >$@

# The kernel's header packages include kernel-doc, so nothing is downloaded for it. If KERNEL_DOC
# is empty, the man pages are listings of the headers.
KERNEL_DOC ?= $(firstword $(wildcard $(addsuffix /scripts/kernel-doc, \
	$(CACHE)/kernel-6.12/usr/lib/linux-kbuild-* /usr/lib/linux-kbuild-* /lib/modules/*/build \
	/usr/src/linux-headers-*)))

$(MANUAL): packaging/man_pages.py libtopicdev/include/topicdev.h $(C_HEADERS) uapi/linux/topic.h
	$(RM) -r $(B)/share/man/man[37]
	$(PYTHON) $< $(VERSION) $(B)/share/man $(KERNEL_DOC)

check_directories = $(foreach name,PREFIX LIBDIR PYTHONDIR, \
	$(if $(filter /%,$(firstword $($(name)))),,$(error $(name) must be an absolute path)) \
	$(foreach c,& | ' " \,$(if $(findstring $c,$($(name))),$(error $(name) must not contain $c))))

# $(call install_files,FILES,DIRECTORY[,MODE])
install_files = install -D -m $(or $(3),644) -t $(2) $(1)

# $(call install_tree,FILES,DIRECTORY) keeps the files' relative paths and execute permissions.
install_tree = install -d $(2) && tar -c --mode=u=rwX,go=rX $(1) | \
	(umask 022 && tar -x --no-same-owner -C $(2))

# $(call install_template,TEMPLATE,DIRECTORY). The CMake files use relative paths, so that they
# also work in a sysroot.
install_template = sed -e 's|@VERSION@|$(VERSION)|' -e 's|@SONAME@|$(LIB_SONAME)|' \
	-e 's|@LIBDIR@|$(call escape_spaces,$(LIBDIR))|' -e 's|@INCLUDEDIR@|$(call escape_spaces,$(PREFIX))/include|' \
	-e "s|@LIB_TO_PREFIX@|$$(realpath -ms --relative-to '$(LIBDIR)' '$(PREFIX)')|" \
	-e 's|^ExecStart=topicctl|ExecStart="$(PREFIX)/bin/topicctl"|' $(1) | \
	install -D -m 644 /dev/stdin $(2)/$(notdir $(1:.in=))
escape_spaces = $(subst $() ,\\ ,$(1))

install: all
	@$(check_directories)
	$(call install_files,$(TOPICCTL),$(DEST_PREFIX)/bin,755)
	$(call install_files,$(TOPICCTL_PROTOBUF),$(DEST_PREFIX)/libexec/topicdev)
	$(call install_files,$(BRIDGE_PROGRAMS),$(DEST_PREFIX)/libexec/topicdev,755)
	$(call install_files,$(TOPICCTL_COMPLETION),$(DEST_PREFIX)/share/bash-completion/completions)
	$(call install_files,$(B)/lib/$(LIB_SONAME) $(LIB_STATIC),$(DEST_LIBDIR))
	ln -sf $(LIB_SONAME) $(DEST_LIBDIR)/$(notdir $(LIB_SHARED))
	$(if $(GSTREAMER_PLUGIN),$(call install_files,$(GSTREAMER_PLUGIN),$(DEST_LIBDIR)/gstreamer-1.0))
	$(call install_files,libtopicdev/include/topicdev.h libtopicdev/bindings/cxx/topicdev.hpp,$(DEST_PREFIX)/include)
	$(call install_files,$(C_HEADERS) $(CXX_HEADERS),$(DEST_PREFIX)/include/topicdev)
	$(call install_files,$(wildcard libtopicdev/include/topicdev/gen/*.h),$(DEST_PREFIX)/include/topicdev/gen)
	$(call install_files,uapi/linux/topic.h,$(DEST_PREFIX)/include/linux)
	$(call install_template,libtopicdev/topicdev.pc.in,$(DEST_LIBDIR)/pkgconfig)
	$(call install_template,packaging/topicdev-config.cmake.in,$(DEST_LIBDIR)/cmake/topicdev)
	$(call install_template,packaging/topicdev-config-version.cmake.in,$(DEST_LIBDIR)/cmake/topicdev)
	$(call install_files,$(PYTHON_EXTENSION) $(PYTHON_SOURCES),$(DEST_PYTHONDIR)/topicdev)
	$(call install_files,$(PYTHON_METADATA)/*,$(DEST_PYTHON_METADATA))
	$(call install_files,$(TOPICCTL_MAN) $(VM_MAN),$(DEST_PREFIX)/share/man/man1)
	$(call install_files,$(B)/share/man/man3/*,$(DEST_PREFIX)/share/man/man3)
	$(call install_files,$(B)/share/man/man7/*,$(DEST_PREFIX)/share/man/man7)
	$(call install_files,packaging/70-topicdev.rules,$(DEST_PREFIX)/lib/udev/rules.d)
	install -D -m 644 packaging/sysusers.conf $(DEST_PREFIX)/lib/sysusers.d/topicdev.conf
	install -D -m 644 packaging/modules-load.conf $(DEST_PREFIX)/lib/modules-load.d/topicdev.conf
	$(foreach unit,$(UNITS),$(call install_template,$(unit),$(DEST_PREFIX)/lib/systemd/system) &&) true
	$(call install_tree,$(DKMS_SOURCES),$(DEST_PREFIX)/src/topicdev-$(VERSION))
	$(RM) -r $(DEST_PREFIX)/share/topicdev/vm
	$(call install_tree,$(VM_FILES),$(DEST_PREFIX)/share/topicdev/vm)
	ln -sf ../share/topicdev/vm/tools/guest/topicdev-vm $(DEST_PREFIX)/bin

uninstall:
	@$(check_directories)
	$(RM) -r $(DEST_PYTHONDIR)/topicdev $(DEST_PREFIX)/src/topicdev-$(VERSION) $(DEST_PREFIX)/libexec/topicdev \
		$(DEST_PREFIX)/include/topicdev $(DEST_LIBDIR)/cmake/topicdev $(DEST_PREFIX)/share/topicdev
	$(RM) -r $(DEST_PYTHON_METADATA)
	$(RM) $(addprefix $(DEST_LIBDIR)/,$(LIB_SONAME) libtopicdev.so libtopicdev.a pkgconfig/topicdev.pc \
		gstreamer-1.0/libgsttopicdev.so)
	$(RM) $(addprefix $(DEST_PREFIX)/,bin/topicctl include/topicdev.h include/topicdev.hpp \
		bin/topicdev-vm share/man/man1/topicdev-vm.1 \
		include/linux/topic.h share/bash-completion/completions/topicctl \
		share/man/man1/topicctl.1 share/man/man3/topicdev[-_]*.3 share/man/man7/topicdev.7 \
		share/man/man7/topicdev-*.7 lib/udev/rules.d/70-topicdev.rules \
		lib/sysusers.d/topicdev.conf lib/modules-load.d/topicdev.conf \
		$(addprefix lib/systemd/system/,$(notdir $(UNITS))))

# Omits the debug symbol packages, so that *.deb matches only packages to install. Set the variable
# to an empty value to build them.
deb: export DEB_BUILD_OPTIONS ?= noautodbgsym

# dpkg-buildpackage writes to its source tree and the parent directory, so it runs on a copy.
deb:
	@tools/setup deb
	$(RM) -r $(B)/deb
	mkdir -p $(B)/deb/source
	tar -c --exclude=__pycache__ --exclude='*.egg-info' \
		$(filter-out build $(firstword $(subst /, ,$(B))),$(wildcard *)) | tar -x -C $(B)/deb/source
	cd $(B)/deb/source && env -u MAKEFLAGS -u MAKELEVEL -u B dpkg-buildpackage --build=binary --no-sign
	$(RM) -r $(B)/deb/source

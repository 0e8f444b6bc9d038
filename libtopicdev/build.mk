# SPDX-License-Identifier: MIT

LIB_OBJECTS := $(call objects,$(wildcard libtopicdev/src/*/*.c))
LIB_SONAME := libtopicdev.so.1
LIB_SHARED := $(B)/lib/libtopicdev.so
LIB_STATIC := $(B)/lib/libtopicdev.a
LIB_LDLIBS := -luring -pthread

all: $(LIB_SHARED) $(LIB_STATIC) $(B)/lib/pkgconfig/topicdev.pc

$(LIB_OBJECTS): LOCAL_CFLAGS := -Ilibtopicdev/src -fPIC -fvisibility=hidden \
	-fno-semantic-interposition -fno-plt

$(B)/lib/$(LIB_SONAME): $(LIB_OBJECTS) libtopicdev/topicdev.map
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -o $@ $(LIB_OBJECTS) $(LIB_LDLIBS) \
		-Wl,-soname,$(LIB_SONAME),--version-script,libtopicdev/topicdev.map

$(LIB_SHARED): $(B)/lib/$(LIB_SONAME)
	ln -sf $(LIB_SONAME) $@

$(LIB_STATIC): $(LIB_OBJECTS)
	@mkdir -p $(@D)
	$(RM) $@
	$(AR) rcs $@ $^

# Describes the checkout, for programs that are built against it without installing.
$(B)/lib/pkgconfig/topicdev.pc: libtopicdev/topicdev.pc.in libtopicdev/include/topicdev/base.h
	@mkdir -p $(@D)
	sed -e 's|@LIBDIR@|$(abspath $(B)/lib)|' -e 's|@VERSION@|$(VERSION)|' \
		-e 's|@INCLUDEDIR@|$(abspath libtopicdev/include)|' \
		-e '/^Cflags:/s|$$| -I$(abspath libtopicdev/bindings/cxx)|' $< >$@

# The same for CMake, with CMAKE_PREFIX_PATH set to the build directory.
LIB_CMAKE_FILES := $(addprefix $(B)/lib/cmake/topicdev/topicdev-config,.cmake -version.cmake)

all: $(LIB_CMAKE_FILES)

$(B)/lib/cmake/topicdev/%.cmake: packaging/%.cmake.in libtopicdev/include/topicdev/base.h
	@mkdir -p $(@D)
	sed -e 's|@VERSION@|$(VERSION)|' -e 's|@SONAME@|$(LIB_SONAME)|' -e 's|@LIB_TO_PREFIX@|..|' \
		-e 's|$${_topicdev_include}|$(abspath libtopicdev/include);$(abspath libtopicdev/bindings/cxx)|' \
		$< >$@

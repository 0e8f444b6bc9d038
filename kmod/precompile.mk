# SPDX-License-Identifier: GPL-2.0
#
# TOPICDEV_PRECOMPILE=y halves the time of a build with GCC, by parsing the headers that the command
# line includes only once. precompiled.h adds nothing to them, so each file compiles as before. It
# only lets the command line include compiler-version.h again, whose guard is an #error.

quiet_cmd_precompile = PCH     $@
      cmd_precompile = echo '$(pound)undef __LINUX_COMPILER_VERSION_H' >$(basename $@); \
	$(CC) $(c_flags) -x c-header -o $@ $(basename $@)

targets += precompiled.h.gch
$(obj)/precompiled.h.gch: private part-of-module := y
$(obj)/precompiled.h.gch: private modname := topicdev
$(obj)/precompiled.h.gch: $(obj)/topic_features.h FORCE
	$(call if_changed_dep,precompile)

# KBUILD_BASENAME differs between files, which would invalidate the header. Nothing expands it.
$(addprefix $(obj)/,$(topicdev-y) precompiled.h.gch): private basename_flags :=
$(addprefix $(obj)/,$(topicdev-y)): $(obj)/precompiled.h.gch
$(addprefix $(obj)/,$(topicdev-y)): private NOSTDINC_FLAGS += -include $(obj)/precompiled.h \
	-fpch-deps -Winvalid-pch

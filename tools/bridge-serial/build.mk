# SPDX-License-Identifier: MIT

TOPICCTL_SERIAL := $(B)/libexec/topicdev/topicctl-serial

$(eval $(call define_bridge,serial))

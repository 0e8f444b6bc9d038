# SPDX-License-Identifier: MIT

TOPICCTL_PACKAGES += ncursesw

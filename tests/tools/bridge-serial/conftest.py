# SPDX-License-Identifier: MIT
from topicctl_fixtures import domain, topicctl

__all__ = ["domain", "topicctl"]

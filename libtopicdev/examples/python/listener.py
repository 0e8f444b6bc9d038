# SPDX-License-Identifier: MIT
"""Prints the messages of talker.py until it closes the topic."""

import topicdev

with topicdev.Subscriber("chatter") as sub:
    for msg in sub:
        print(msg.sequence, msg.value)

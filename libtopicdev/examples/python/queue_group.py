# SPDX-License-Identifier: MIT
"""Shares the messages of a topic between two subscribers."""

import topicdev

with (
    topicdev.Publisher("jobs", type=topicdev.TEXT) as pub,
    topicdev.Subscriber("jobs", queue_group="detectors") as first,
    topicdev.Subscriber("jobs", queue_group="detectors") as second,
):
    pub.publish_batch(["left", "right"])
    print(first.receive().value, second.receive().value, first.queue_group_status().received)

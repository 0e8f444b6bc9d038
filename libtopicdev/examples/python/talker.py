# SPDX-License-Identifier: MIT
"""Publishes text ten times a second."""

import topicdev

with topicdev.Publisher("chatter", type=topicdev.TEXT) as pub:
    pub.wait_subscribers()
    rate = topicdev.Rate(10)
    for count in range(3):
        pub.publish(f"hello {count}")
        rate.sleep()
    pub.close_topic()

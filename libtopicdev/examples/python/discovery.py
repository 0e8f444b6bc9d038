# SPDX-License-Identifier: MIT
"""Lists topics, and uses a listener to receive a new topic from its first message."""

import topicdev

with topicdev.Listener("imu/") as listener, topicdev.Publisher("imu/left", type="Imu") as pub:
    pub.publish_batch([b"a", b"b"])
    for topic in topicdev.topics("imu/"):
        print(topic.name, topic.type.name, topic.messages)
    with listener.accept() as sub:
        print(sub.topic, [bytes(msg) for msg in sub.receive_batch()])

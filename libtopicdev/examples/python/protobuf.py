# SPDX-License-Identifier: MIT
"""Publishes a protobuf message. The subscriber decodes it with the schema of the topic."""

from google.protobuf.duration_pb2 import Duration

import topicdev

with topicdev.Publisher("uptime", type=Duration) as pub, topicdev.Subscriber("uptime") as sub:
    pub.publish(Duration(seconds=90))
    msg = sub.receive()
    print(msg.type.name, msg.value.seconds)

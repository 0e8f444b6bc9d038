# SPDX-License-Identifier: MIT
"""Publishes the same struct type as the C programs in ../typed."""

from pathlib import Path

import topicdev

Pose = topicdev.load_msg(Path(__file__).parent / "../typed/Pose.msg")

with topicdev.Publisher("pose", type=Pose) as pub, topicdev.Subscriber("pose") as sub:
    pub.publish(Pose(state=Pose.DRIVING, position={"x": 1.5}))
    msg = sub.receive()
    print(msg.value.frame, msg.value.position.x, msg.array()["position"]["x"])

# SPDX-License-Identifier: MIT
"""Writes a frame into a loan, and reads it without a copy."""

import topicdev

SHAPE = (1080, 1920, 3)

with (
    topicdev.Publisher("camera/front", max_size=8 << 20) as pub,
    topicdev.Subscriber("camera/front", depth=4) as sub,
):
    with pub.loan_array(SHAPE) as image:
        image[0, 0] = (255, 128, 0)
    msg = sub.receive()
    print(msg.array(SHAPE)[0, 0], msg.in_place)

# SPDX-License-Identifier: MIT
"""Publishes an image from an array and another in place, and reads both without a copy."""

import numpy

import topicdev

Image = topicdev.parse_msg(
    "Image", "string frame_id\nuint32 height\nuint32 width\nuint8 channels 3\nuint8[] data"
)

with topicdev.Publisher("camera", type=Image) as pub, topicdev.Subscriber("camera") as sub:
    pixels = numpy.full((1080, 1920, 3), (255, 128, 0), "u1")
    pub.publish(Image(frame_id="camera", height=1080, width=1920, data=pixels))

    template = Image(frame_id="camera", height=1080, width=1920)
    with pub.loan_field(template, "data", (1080, 1920, 3)) as pixels:
        pixels[:] = (0, 0, 9)

    for msg in sub.receive_batch():
        image = msg.value
        array = numpy.asarray(image.data).reshape(image.height, image.width, image.channels)
        print(image.frame_id, array.shape, array[0, 0])

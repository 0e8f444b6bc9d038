# SPDX-License-Identifier: MIT
"""A node that reads each of the camera's images as a NumPy array, without a copy."""

import zlib
from pathlib import Path

import numpy

import topicdev

Image = topicdev.load_msg(Path(__file__).parent / "sensor_msgs/msg/Image.msg")
checksums = [0]  # the CRC-32 of all pixels, after each image


def measure_brightness(msg: topicdev.Message) -> None:
    image = msg.value
    pixels = numpy.asarray(image.data).reshape(image.height, image.width, -1)
    print(f"exposure: {image.encoding} {pixels.shape} mean={pixels.mean():.0f}")
    checksums.append(zlib.crc32(pixels, checksums[-1]))


with topicdev.Node("exposure") as node:
    node.subscribe("camera/front", measure_brightness, type=Image, on_end=node.stop, max_frames=4)
    node.spin()
print(f"exposure: checksum={checksums[-1]}")

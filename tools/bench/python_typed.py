# SPDX-License-Identifier: MIT
"""Adapters that send ROS 2 messages from value to value: topicdev, and rosbags over pyzmq.

For each message, the sender builds a value around existing NumPy arrays and publishes it. The
receiver decodes a value, and checks its header and the last number of its contents.
"""

from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy
from python_transports import (
    EndpointFactories,
    MessageMismatchError,
    RunConfig,
    ZeroMQReceiver,
    ZeroMQSender,
)

MSG_DIRECTORY = Path(__file__).parent / "typed/msg"
FRAME_ID = "base_link"
LAST_NUMBER = 7
COVARIANCE = numpy.full(9, float(LAST_NUMBER))
PIXELS = numpy.full(1080 * 1920 * 3, LAST_NUMBER, "u1")
POINT_COUNT, POINT_SIZE = 131072, 16
POINTS = numpy.full(POINT_COUNT * POINT_SIZE, LAST_NUMBER, "u1")
POINT_FIELD_NAMES = ("x", "y", "z", "intensity")
FLOAT32_DATATYPE = 7

# Returns the constructor for the name of a type, without its package.
ConstructorLookup = Callable[[str], Callable[..., Any]]
# Returns a value whose header has the given nanoseconds.
ValueBuilder = Callable[[int], Any]


def create_header_builder(get_constructor: ConstructorLookup) -> ValueBuilder:
    header, time = get_constructor("StampedHeader"), get_constructor("Time")
    return lambda nanosec: header(stamp=time(sec=1, nanosec=nanosec), frame_id=FRAME_ID)


def create_imu_builder(get_constructor: ConstructorLookup) -> ValueBuilder:
    imu, quaternion, vector = map(get_constructor, ("Imu", "Quaternion", "Vector3"))
    build_header = create_header_builder(get_constructor)
    return lambda nanosec: imu(
        header=build_header(nanosec),
        orientation=quaternion(x=0.0, y=0.0, z=0.0, w=1.0),
        orientation_covariance=COVARIANCE,
        angular_velocity=vector(x=0.1, y=0.2, z=0.3),
        angular_velocity_covariance=COVARIANCE,
        linear_acceleration=vector(x=0.0, y=0.0, z=9.8),
        linear_acceleration_covariance=COVARIANCE,
    )


def create_image_builder(get_constructor: ConstructorLookup) -> ValueBuilder:
    image, build_header = get_constructor("Image"), create_header_builder(get_constructor)
    return lambda nanosec: image(
        header=build_header(nanosec),
        height=1080,
        width=1920,
        encoding="rgb8",
        is_bigendian=0,
        step=1920 * 3,
        data=PIXELS,
    )


def create_cloud_builder(get_constructor: ConstructorLookup) -> ValueBuilder:
    cloud, field = get_constructor("PointCloud2"), get_constructor("PointField")
    build_header = create_header_builder(get_constructor)
    return lambda nanosec: cloud(
        header=build_header(nanosec),
        height=1,
        width=POINT_COUNT,
        fields=[
            field(name=name, offset=4 * index, datatype=FLOAT32_DATATYPE, count=1)
            for index, name in enumerate(POINT_FIELD_NAMES)
        ],
        is_bigendian=False,
        point_step=POINT_SIZE,
        row_step=len(POINTS),
        data=POINTS,
        is_dense=True,
    )


# For each message type: the factory of its builder, and the name of its last array.
MESSAGES = {
    "Imu": (create_imu_builder, "linear_acceleration_covariance"),
    "Image": (create_image_builder, "data"),
    "PointCloud2": (create_cloud_builder, "data"),
}


def load_type(name: str) -> Any:
    return import_module("topicdev").load_msg(MSG_DIRECTORY / f"{name}.msg")


def get_nanoseconds(stamp: bytes) -> int:
    return int.from_bytes(stamp[:3])


class TypedSender:
    def __init__(
        self,
        publish: Callable[[Any], object],
        build_value: ValueBuilder,
        wait_for_subscribers: Callable[[], object],
    ) -> None:
        self.publish = publish
        self.build_value = build_value
        self.wait_for_subscribers = wait_for_subscribers

    def publish_messages(self, stamps: Sequence[bytes]) -> None:
        publish, build_value = self.publish, self.build_value
        for stamp in stamps:
            publish(build_value(get_nanoseconds(stamp)))


class TypedReceiver:
    def __init__(self, receive_value: Callable[[], Any], array_name: str) -> None:
        self.receive_frame = receive_value
        self.array_name = array_name

    def verify_messages(self, stamps: Sequence[bytes]) -> None:
        receive_value, array_name = self.receive_frame, self.array_name
        for stamp in stamps:
            value = receive_value()
            if (
                value.header.stamp.nanosec != get_nanoseconds(stamp)
                or value.header.frame_id != FRAME_ID
                or getattr(value, array_name)[-1] != LAST_NUMBER
            ):
                raise MessageMismatchError


def get_topicdev_factories(name: str, config: RunConfig) -> EndpointFactories:
    topicdev, message_type = import_module("topicdev"), load_type(name)
    create_builder, array_name = MESSAGES[name]
    build_value = create_builder(lambda type_name: message_type if type_name == name else dict)

    def open_sender() -> TypedSender:
        publisher = topicdev.Publisher(config.directory.name, type=message_type)
        return TypedSender(publisher.publish, build_value, publisher.wait_subscribers)

    def open_receiver() -> TypedReceiver:
        receive = topicdev.Subscriber(config.directory.name, type=message_type).receive
        return TypedReceiver(lambda: receive().value, array_name)

    return open_sender, open_receiver


def get_rosbags_factories(name: str, config: RunConfig) -> EndpointFactories:
    typesys, message_type = import_module("rosbags.typesys"), load_type(name)
    full_name = message_type.schema_name
    store = typesys.get_typestore(typesys.Stores.EMPTY)
    store.register(typesys.get_types_from_msg(message_type.schema.decode(), full_name))
    classes = {type_name.rpartition("/")[2]: item for type_name, item in store.types.items()}
    create_builder, array_name = MESSAGES[name]
    build_value = create_builder(classes.__getitem__)
    serialize, deserialize = store.serialize_cdr, store.deserialize_cdr
    # In pyzmq, copying is faster for small messages and slower for large ones.
    copy = name == "Imu"

    def open_sender() -> TypedSender:
        sender = ZeroMQSender(config)
        send = partial(sender.send, copy=copy)
        return TypedSender(
            lambda value: send(serialize(value, full_name)),
            build_value,
            sender.wait_for_subscribers,
        )

    def open_receiver() -> TypedReceiver:
        receive = ZeroMQReceiver(config).socket.recv
        if copy:
            return TypedReceiver(lambda: deserialize(receive(), full_name), array_name)
        return TypedReceiver(lambda: deserialize(receive(copy=False).buffer, full_name), array_name)

    return open_sender, open_receiver


def get_typed_factories(name: str, peer: str, config: RunConfig) -> EndpointFactories:
    """Return the factories for the message type `name`. The peer is "topicdev" or "zeromq"."""
    get_factories = get_topicdev_factories if peer == "topicdev" else get_rosbags_factories
    return get_factories(name, config)

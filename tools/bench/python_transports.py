# SPDX-License-Identifier: MIT
"""Adapters for the fastest path of each library's Python binding.

Each adapter has its own message loop, which avoids an extra function call for each message.
"""

import ctypes
import mmap
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from itertools import cycle
from pathlib import Path
from types import MethodType
from typing import Any, Protocol

Loan = tuple[memoryview, Callable[[], object]]


@dataclass(frozen=True)
class RunConfig:
    """The requirements on the topic, and a temporary directory for the run."""

    message_size: int
    subscriber_count: int
    burst_length: int
    directory: Path


class MessageMismatchError(Exception):
    """A received message differs from the expected one."""


class Sender(Protocol):
    def wait_for_subscribers(self) -> None: ...

    def publish_messages(self, messages: Sequence[bytes]) -> None:
        """Publish a copy of each message, with one library call for each."""

    def loan_frame(self) -> Loan:
        """Return the buffer of the next frame, and the function that publishes it."""


class Receiver(Protocol):
    def verify_messages(self, messages: Sequence[bytes]) -> None:
        """Receive `messages` with one library call for each, or raise MessageMismatchError."""

    @property
    def receive_frame(self) -> Callable[[], Any]:
        """A function that returns the next frame as a buffer, valid until its next call."""


class TopicdevSender:
    def __init__(self, config: RunConfig) -> None:
        self.config = config
        self.publisher = import_module("topicdev").Publisher(config.directory.name)

    def wait_for_subscribers(self) -> None:
        self.publisher.wait_subscribers(self.config.subscriber_count)

    def publish_messages(self, messages: Sequence[bytes]) -> None:
        publish = self.publisher.publish
        for message in messages:
            publish(message)

    def loan_frame(self) -> Loan:
        loan = self.publisher.loan(self.config.message_size)
        return loan.data, loan.commit


class TopicdevReceiver:
    def __init__(self, config: RunConfig) -> None:
        self.receive_frame = import_module("topicdev").Subscriber(config.directory.name).receive

    def verify_messages(self, messages: Sequence[bytes]) -> None:
        receive = self.receive_frame
        for message in messages:
            if receive().tobytes() != message:
                raise MessageMismatchError


class ZeroMQEndpoint:
    def __init__(self, config: RunConfig, socket_type: str) -> None:
        self.zmq = import_module("zmq")
        self.config = config
        self.address = f"ipc://{config.directory}/socket"
        self.socket = self.zmq.Context().socket(getattr(self.zmq, socket_type))
        # ZeroMQ updates its queue counts lazily, so any high-water mark could drop messages.
        self.socket.hwm = 0


class ZeroMQSender(ZeroMQEndpoint):
    def __init__(self, config: RunConfig) -> None:
        super().__init__(config, "XPUB")
        self.socket.xpub_verbose = 1
        self.socket.bind(self.address)
        # Call the compiled method directly, without its Python wrapper.
        self.send = MethodType(self.zmq.backend.Socket.send, self.socket)
        self.frame = memoryview(bytearray(config.message_size))

    def wait_for_subscribers(self) -> None:
        for _ in range(self.config.subscriber_count):
            self.socket.recv()

    def publish_messages(self, messages: Sequence[bytes]) -> None:
        send = self.send
        for message in messages:
            send(message)

    def loan_frame(self) -> Loan:
        return self.frame, partial(self.send, self.frame, copy=False)


class ZeroMQReceiver(ZeroMQEndpoint):
    def __init__(self, config: RunConfig) -> None:
        super().__init__(config, "SUB")
        self.socket.connect(self.address)
        self.socket.subscribe(b"")
        self.receive_frame = partial(self.socket.recv, copy=False)

    def verify_messages(self, messages: Sequence[bytes]) -> None:
        receive = self.socket.recv
        for message in messages:
            if receive() != message:
                raise MessageMismatchError


class Iceoryx2Endpoint:
    """A service of one fixed type, and an event service that wakes its subscribers."""

    def __init__(self, config: RunConfig) -> None:
        self.iox = iox = import_module("iceoryx2")
        iox.set_log_level(iox.LogLevel.Error)
        iox_config = iox.config.default()
        iox_config.global_cfg.root_path = iox.Path.new(str(config.directory))
        iox_config.global_cfg.prefix = iox.FileName.new(config.directory.name)
        # Each receive call on an empty subscriber scans a table of this size.
        iox_config.defaults.publish_subscribe.subscriber_expired_connection_buffer = 1
        builder = iox.NodeBuilder.new().signal_handling_mode(iox.SignalHandlingMode.Disabled)
        self.node = builder.config(iox_config).create(iox.ServiceType.Ipc)

        payload = ctypes.c_char * config.message_size
        # This is much faster than the binding's payload(), write_payload() and send_copy().
        self.view_payload = payload.from_address
        service = partial(self.node.service_builder, iox.ServiceName.new("bench"))
        self.topic = (
            service()
            .publish_subscribe(payload)
            .max_publishers(1)
            .max_subscribers(config.subscriber_count)
            .subscriber_max_buffer_size(config.burst_length)
            .subscriber_max_borrowed_samples(1)
            .history_size(0)
            .enable_safe_overflow(False)
            .open_or_create()
        )
        events = service().event().max_notifiers(1).max_listeners(config.subscriber_count)
        self.events = events.event_id_max_value(0).open_or_create()


class Iceoryx2Sender(Iceoryx2Endpoint):
    def __init__(self, config: RunConfig) -> None:
        super().__init__(config)
        self.publisher = self.topic.publisher_builder().create()
        self.notify = self.events.notifier_builder().create().notify
        # Call the compiled methods directly, without their Python wrappers.
        self.loan_uninit = getattr(self.publisher, "__loan_uninit")
        self.assume_init = getattr(self.iox.SampleMutUninit, "__assume_init")

    def wait_for_subscribers(self) -> None:
        self.publisher.update_connections()

    def publish_messages(self, messages: Sequence[bytes]) -> None:
        loan, view_payload, assume_init, notify = (
            self.loan_uninit,
            self.view_payload,
            self.assume_init,
            self.notify,
        )
        for message in messages:
            sample = loan()
            view_payload(sample.payload_ptr).raw = message
            assume_init(sample).send()
            notify()

    def loan_frame(self) -> Loan:
        sample = self.assume_init(self.loan_uninit())
        send, notify = sample.send, self.notify
        return memoryview(self.view_payload(sample.payload_ptr)).cast("B"), lambda: (
            send(),
            notify(),
        )


class Iceoryx2Receiver(Iceoryx2Endpoint):
    def __init__(self, config: RunConfig) -> None:
        super().__init__(config)
        self.try_receive = self.topic.subscriber_builder().create().receive
        self.wait = self.events.listener_builder().create().blocking_wait

    def verify_messages(self, messages: Sequence[bytes]) -> None:
        try_receive, wait, view_payload = self.try_receive, self.wait, self.view_payload
        for message in messages:
            while (sample := try_receive()) is None:
                wait()
            if view_payload(sample.payload_ptr).raw != message:
                raise MessageMismatchError
            del sample

    def receive_frame(self) -> Any:
        self.sample = None
        # Each frame has exactly one event, so wait without trying to receive first.
        self.wait()
        self.sample = sample = self.try_receive()
        return self.view_payload(sample.payload_ptr)


class Floor:
    """The lower bound for frames: one shared buffer, and one call that wakes all subscribers."""

    def __init__(self, config: RunConfig) -> None:
        self.subscriber_count = config.subscriber_count
        self.frame = memoryview(mmap.mmap(-1, config.message_size))
        # Alternate between two, so that a fast subscriber cannot consume a slow one's wake-up.
        self.event_fds = [os.eventfd(0, os.EFD_SEMAPHORE) for _ in range(2)]
        self.event_fd_cycle = cycle(self.event_fds)

    def wait_for_subscribers(self) -> None:
        """Do nothing: the subscribers inherit the buffer."""

    def loan_frame(self) -> Loan:
        return self.frame, partial(
            os.eventfd_write, next(self.event_fd_cycle), self.subscriber_count
        )

    def receive_frame(self) -> memoryview:
        os.eventfd_read(next(self.event_fd_cycle))
        return self.frame


# The functions that open the sender and a receiver, each in the process that uses it.
EndpointFactories = tuple[Callable[[], Any], Callable[[], Any]]


def get_endpoint_factories(peer: str, config: RunConfig) -> EndpointFactories:
    """Return the factories for `peer`. Call this before forking the processes of a run."""
    if peer == "floor":
        floor = Floor(config)
        return lambda: floor, lambda: floor
    module, sender, receiver = LIBRARIES[peer]
    import_module(module)
    return partial(sender, config), partial(receiver, config)


LIBRARIES: dict[str, tuple[str, Callable[[RunConfig], Sender], Callable[[RunConfig], Receiver]]] = {
    "topicdev": ("topicdev", TopicdevSender, TopicdevReceiver),
    "iceoryx2": ("iceoryx2", Iceoryx2Sender, Iceoryx2Receiver),
    "zeromq": ("zmq", ZeroMQSender, ZeroMQReceiver),
}

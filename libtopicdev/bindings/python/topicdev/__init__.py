# SPDX-License-Identifier: MIT
"""Publish and subscribe through /dev/topic.

Example:
    with topicdev.Subscriber("chatter") as sub, topicdev.Publisher("chatter") as pub:
        pub.publish(b"hello")
        print(sub.receive().tobytes())
"""

from ._array_loans import ArrayLoan
from ._client import Call, Client
from ._discovery import Listener, Watch, describe, endpoints, topics, wait_topic
from ._dmabufs import DmaBuffer
from ._native import (
    FAIR_SHARE,
    ClosedError,
    Loan,
    Message,
    Plane,
    Rate,
    Result,
    ServerError,
    convert_time,
    get_library_version,
    get_time_ns,
    limits,
)
from ._node import Fusion, Input, InputStats, Node, Subscription, Synchronizer, Task
from ._options import ClientOptions, PublisherOptions, QoS, ServerOptions, SubscriberOptions
from ._publisher import Publisher
from ._records import Event, Limits, Peers, Status, Topic
from ._server import Request, Server
from ._service_types import ServiceType, load_srv, split_service_type
from ._structs import Struct
from ._subscriber import Subscriber
from ._types import JSON, TEXT, Type, load_msg, parse_msg
from ._values import Value

__version__ = get_library_version()

__all__ = [
    "FAIR_SHARE",
    "JSON",
    "TEXT",
    "ArrayLoan",
    "Call",
    "Client",
    "ClientOptions",
    "ClosedError",
    "DmaBuffer",
    "Event",
    "Fusion",
    "Input",
    "InputStats",
    "Limits",
    "Listener",
    "Loan",
    "Message",
    "Node",
    "Peers",
    "Plane",
    "Publisher",
    "PublisherOptions",
    "QoS",
    "Rate",
    "Request",
    "Result",
    "Server",
    "ServerError",
    "ServerOptions",
    "ServiceType",
    "Status",
    "Struct",
    "Subscriber",
    "SubscriberOptions",
    "Subscription",
    "Synchronizer",
    "Task",
    "Topic",
    "Type",
    "Value",
    "Watch",
    "convert_time",
    "describe",
    "endpoints",
    "get_library_version",
    "get_time_ns",
    "limits",
    "load_msg",
    "load_srv",
    "parse_msg",
    "split_service_type",
    "topics",
    "wait_topic",
]

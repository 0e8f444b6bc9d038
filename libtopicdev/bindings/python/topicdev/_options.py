# SPDX-License-Identifier: MIT
"""The keyword options of endpoints. An option that is None is treated as omitted."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, TypedDict

from ._types import resolve_type

if TYPE_CHECKING:
    from ._native import Duration
    from ._records import Clock, Policy
    from ._types import SchemaLike, Type, TypeLike


@dataclass(frozen=True)
class QoS:
    """Quality of service in the terms of DDS and ROS 2, for the option `qos`.

    Attributes:
        depth: The capacity of the queue or, if `durable`, the history of each publisher. 0 selects
            the default.
        keep_all: Whether a full queue keeps its oldest messages instead of its newest.
        reliable: Whether a full queue makes the publisher wait.
        durable: Whether late subscribers start with the most recent messages.
    """

    depth: int = 0
    keep_all: bool = False
    reliable: bool = False
    durable: bool = False


class EndpointOptions(TypedDict, total=False):
    """The keywords that Publisher and Subscriber have in common."""

    type: TypeLike | None
    qos: QoS | Literal["latest", "sensor", "reliable", "latched"] | None
    history: int | None
    domain: str | None
    name: str | None
    node: str | None
    weak: bool | None


class PublisherOptions(EndpointOptions, total=False):
    """The types of the keywords that Publisher documents."""

    schema: SchemaLike | None
    encoding: str | None
    max_size: int | None
    multi_publisher: bool | None
    allow_blocking: bool | None
    group: str | int | None
    mode: int | None
    ceiling: int | None
    loans: int | None
    replace: bool | None
    withheld: bool | None
    clock: Clock | None
    wait_rejecting: bool | None
    wait_active: bool | None


class SubscriberOptions(EndpointOptions, total=False):
    """The types of the keywords that Subscriber documents."""

    depth: int | None
    policy: Policy | None
    max_bytes: int | None
    max_held: int | None
    min_depth: int | None
    owner: str | int | None
    spin: Duration | None
    passive: bool | None
    one_shot: bool | None
    follow: bool | None
    convert: bool | None
    queue_group: str | None
    dmabufs: bool | None
    append_planes: bool | None
    max_frames: int | None


class ServiceOptions(TypedDict, total=False):
    """The keywords that Server and Client have in common."""

    type: tuple[TypeLike | None, TypeLike | None] | TypeLike | None
    max_size: int | None
    domain: str | None
    name: str | None
    node: str | None
    weak: bool | None


class ServerOptions(ServiceOptions, total=False):
    """The types of the keywords that Server documents."""

    group: str | int | None
    mode: int | None
    replace: bool | None
    withheld: bool | None


class ClientOptions(ServiceOptions, total=False):
    """The types of the keywords that Client documents."""

    owner: str | int | None
    max_calls: int | None
    max_held: int | None


def resolve_service_options(
    options: ServiceOptions,
) -> tuple[dict[str, object], tuple[Type, Type] | None]:
    """Return the options for the extension, and the declared request and reply types, if any."""
    resolved: dict[str, object] = {name: value for name, value in options.items() if name != "type"}
    for name in ("request_type", "reply_type"):
        if name in resolved:
            raise TypeError(f"unknown option '{name}': pass type=(request_type, reply_type)")
    type_option = options.get("type")
    pair = type_option if isinstance(type_option, tuple) else (type_option, type_option)
    if len(pair) != 2:
        raise TypeError(f"type must be a request type and a reply type, not {len(pair)} types")
    types = resolve_type(pair[0]), resolve_type(pair[1])
    if not any(item.name or item.encoding or item.size for item in types):
        return resolved, None
    resolved["request_type"], resolved["reply_type"] = types
    return resolved, types


def resolve_publisher_options(options: PublisherOptions) -> dict[str, Any]:
    """Return the options for the extension, with type, schema and encoding combined in a Type."""
    resolved = {
        name: value for name, value in options.items() if name not in ("schema", "encoding")
    }
    resolved["type"] = resolve_type(
        options.get("type"), options.get("schema"), options.get("encoding")
    )
    return resolved


def resolve_subscriber_options(options: SubscriberOptions) -> tuple[dict[str, object], Type | None]:
    """Return the options for the extension, and the Type that decodes the messages.

    That Type is None if the options declare no encoding. The type of the topic is used then.
    """
    declared_type = resolve_type(options.get("type"))
    return {**options, "type": declared_type}, declared_type if declared_type.encoding else None

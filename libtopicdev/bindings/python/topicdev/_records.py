# SPDX-License-Identifier: MIT
"""Snapshots of kernel state, with the fields of <topicdev/status.h> and <topicdev/discovery.h>."""

from dataclasses import dataclass
from typing import Literal

from ._types import Type

Clock = Literal["unix", "monotonic", "device"]
Policy = Literal["reject-newest", "drop-oldest", "keep-latest", "block"]
Role = Literal["publisher", "subscriber"]


@dataclass(frozen=True)
class Status:
    """The state and the counters of one publisher or subscriber.

    For a subscriber, offered = received + queued + rejected + dropped + overwritten.

    Attributes:
        id: The endpoint id.
        topic_id: The id of the topic, or 0 while a subscriber waits.
        name: The endpoint name.
        node: The node name.
        role: Whether the endpoint is a publisher or a subscriber.
        state: The relation of the endpoint to its topic.
        error: The errno with which the topic refused the subscriber, or 0.
        conflict: The field of the contract that caused the refusal, or "".
        pid: The process id, or 0 for a driver or a process in another PID namespace.
        uid: The user id.
        held: The number of a publisher's loans, or of a subscriber's unreleased pool messages.
        enabled: Whether the publisher is offering, or the subscriber is subscribed.
        last_activity_ns: The publish time of the last message published or received.
        published: The number of messages published.
        overflowed: The number of messages that a driver could not publish from an interrupt.
        offered: The number of messages offered to the queue.
        received: The number of messages received.
        queued: The number of messages in the queue.
        rejected: The number of new messages that the full queue rejected.
        dropped: The number of messages that the policy "drop-oldest" discarded.
        overwritten: The number of messages that the policy "keep-latest" discarded.
        pinned_bytes: The pool memory that queued and held messages occupy.
        max_bytes: The limit on pinned_bytes.
        policy: The action on a full queue.
        depth: The capacity of the queue in messages.
        peak: The highest value of queued so far.
        max_held: The limit on held.
        passive: Whether the subscriber is passive.
        weak: Whether the subscriber is weak.
        full: Whether a publisher found the queue full, and no space has been freed since.
        oldest_queued_ns: The publish time of the oldest queued message, or 0 if there is none.
        group_id: The id of the queue group that the subscriber is a member of, or 0.
        group: Whether this is the shared queue of a queue group, with the totals of its members.
        client: Whether the subscriber is a client of a service. A server is listed as a publisher.
    """

    id: int
    topic_id: int
    name: str
    node: str
    role: Role
    state: Literal["waiting", "attached", "closed", "shut-down", "detached", "refused"]
    error: int
    conflict: str
    pid: int
    uid: int
    held: int
    enabled: bool
    last_activity_ns: int

    # Publishers
    published: int
    overflowed: int

    # Subscribers
    offered: int
    received: int
    queued: int
    rejected: int
    dropped: int
    overwritten: int
    pinned_bytes: int
    max_bytes: int
    policy: Policy
    depth: int
    peak: int
    max_held: int
    passive: bool
    weak: bool
    full: bool
    oldest_queued_ns: int = 0
    group_id: int = 0
    group: bool = False
    client: bool = False


@dataclass(frozen=True)
class Peers:
    """The subscribers of a publisher, or the publishers of a subscriber, since it was opened.

    Attributes:
        present: The current number of peers, which equals joined - left - died.
        joined: The number that joined, including those that were already attached.
        left: The number that left in an orderly way.
        died: The number whose process ended without closing them.
    """

    present: int
    joined: int
    left: int
    died: int


@dataclass(frozen=True)
class Topic:
    """The contract and the counters of a topic.

    Attributes:
        domain: The domain.
        name: The topic name.
        id: The topic id. It is 0, and the contract is empty, if subscribers only wait for the name.
        type: The message type. Its schema is empty in the result of topics().
        ceiling: The maximum memory for messages in bytes, or 0 if none was set.
        max_size: The maximum message size in bytes, or 0 if none was set.
        history: The number of each publisher's messages that are kept for late subscribers.
        loans: The number of messages of max_size that the ceiling reserves for publishers.
        owner: The user id of the owner.
        group: The group id.
        mode: The permission bits.
        multi_publisher: Whether the topic may have several publishers at a time.
        allow_blocking: Whether subscribers may use the policy "block".
        clock: The clock of source times.
        publishers: The number of publishers.
        subscribers: The number of active subscribers.
        passive: The number of passive subscribers.
        waiting: The number of waiting or refused subscribers.
        messages: The number of messages published.
        bytes: The total size of those messages.
        last_publish_ns: The publish time of the last message.
        pool_bytes: The current size of the pool.
        service: Whether this is a service, whose publishers are servers and whose subscribers are
            clients. split_service_type() gives its two types.
    """

    domain: str
    name: str
    id: int

    type: Type
    ceiling: int
    max_size: int
    history: int
    loans: int
    owner: int
    group: int
    mode: int
    multi_publisher: bool
    allow_blocking: bool
    clock: Clock | Literal[""]

    publishers: int
    subscribers: int
    passive: int
    waiting: int
    messages: int
    bytes: int
    last_publish_ns: int
    pool_bytes: int
    service: bool = False


@dataclass(frozen=True)
class Event:
    """A change to a topic or to one of its endpoints, as reported by a Watch.

    Attributes:
        kind: The change. "overflow" means that events were lost: call topics() again.
        role: The role of the endpoint, if there is one.
        topic_id: The topic id.
        endpoint_id: The endpoint id, or 0 for a change to the topic itself.
        domain: The domain of the topic.
        topic: The topic name.
    """

    kind: Literal["overflow", "created", "ended", "waiting", "joined", "left", "died"]
    role: Role
    topic_id: int
    endpoint_id: int
    domain: str
    topic: str


@dataclass(frozen=True)
class Limits:
    """The limits of the loaded kernel module.

    Attributes:
        abi_version: The version of the kernel ABI.
        max_size: The maximum message size in bytes.
        max_depth: The maximum capacity of a queue in messages.
        max_history: The maximum history of a topic in messages.
        max_topics: The maximum number of topics for each user.
        max_endpoints: The maximum number of publishers, and of subscribers, on each topic.
        max_watches: The maximum number of watches and listeners for each user.
        quota: The memory limit for each user, in bytes.
        quota_used: The part of the quota that the calling user has in use.
    """

    abi_version: int
    max_size: int
    max_depth: int
    max_history: int
    max_topics: int
    max_endpoints: int
    max_watches: int
    quota: int
    quota_used: int

# SPDX-License-Identifier: MIT
"""Runs the publisher and the subscriber of a reliable topic in one event loop."""

import asyncio

import topicdev


async def publish_words(pub: topicdev.Publisher) -> None:
    for word in ("one", "two", "three"):
        await pub.publish_async(word)
    pub.close_topic()


async def print_words(sub: topicdev.Subscriber) -> None:
    async for msg in sub:
        print(msg.value)


async def main() -> None:
    with (
        topicdev.Publisher("words", type=topicdev.TEXT, qos="reliable") as pub,
        topicdev.Subscriber("words", qos="reliable", depth=1) as sub,
    ):
        await asyncio.gather(publish_words(pub), print_words(sub))


asyncio.run(main())

# SPDX-License-Identifier: MIT
"""Serves and calls a service concurrently in one event loop."""

import asyncio

import topicdev


async def convert_to_upper(request: topicdev.Request) -> str:
    await asyncio.sleep(0.01)
    return str(request.value).upper()


async def main() -> None:
    with topicdev.Server("upper", type=topicdev.TEXT) as server, topicdev.Client("upper") as client:
        serving = asyncio.create_task(server.serve_async(convert_to_upper))
        replies = await asyncio.gather(*(client.call_async(word) for word in ("one", "two")))
        print([reply.value for reply in replies])
        server.shutdown()
        await serving


asyncio.run(main())

# SPDX-License-Identifier: MIT
"""Controls the viewers in viewers.cjs, and collects their events."""

import json
import os
import subprocess
import threading
from pathlib import Path

from topicctl_fixtures import REPOSITORY_ROOT
from waiting import TIMEOUT_S, wait_until

BUILD_DIRECTORY = REPOSITORY_ROOT / os.environ.get("B", "build")
LICHTBLICK_SUBPROTOCOLS = ["foxglove.websocket.v1", "foxglove.sdk.v1"]


class Viewer:
    def __init__(self, process, viewer_id):
        self._process, self._id = process, viewer_id
        self.events = []
        self.channels = {}

    def add_event(self, kind, value):
        """Tracks the channels by topic. Like Lichtblick, it refuses a second one for a topic."""
        if kind == "advertise":
            for channel in value:
                self.channels.setdefault(channel["topic"], channel)
        elif kind == "unadvertise":
            self.channels = {
                topic: channel
                for topic, channel in self.channels.items()
                if channel["id"] not in value
            }
        self.events.append((kind, value))

    def run(self, *command):
        self._process.send([self._id, *command])

    def get_events(self, kind):
        return [value for event_kind, value in self.events if event_kind == kind]

    def wait_for(self, condition, description):
        def check_condition():
            assert self._process.is_running(), "viewers.cjs has exited"
            return condition()

        return wait_until(check_condition, description)

    def wait_for_events(self, kind, count=1):
        self.wait_for(lambda: len(self.get_events(kind)) >= count, f"{count} {kind} events")
        return self.get_events(kind)

    def wait_for_channel(self, topic):
        return self.wait_for(lambda: self.channels.get(topic), f"the channel of {topic}")

    def get_values(self, topic):
        return [event["value"] for event in self.get_events("message") if event["topic"] == topic]

    def wait_for_values(self, topic, count=1):
        self.wait_for(lambda: len(self.get_values(topic)) >= count, f"{count} messages of {topic}")
        return self.get_values(topic)

    def synchronize(self):
        """Returns when the bridge has handled all earlier requests."""
        count = len(self.get_events("pong"))
        self.run("ping")
        self.wait_for_events("pong", count + 1)

    def subscribe(self, *topics):
        for topic in topics:
            self.run("subscribe", self.wait_for_channel(topic))
        self.synchronize()
        return self

    def pause(self):
        count = len(self.get_events("paused"))
        self.run("pause")
        self.wait_for_events("paused", count + 1)


class ViewerProcess:
    def __init__(self):
        node_modules = BUILD_DIRECTORY / "tests/tools/bridge-foxglove/node_modules"
        self._viewers = []
        # The compilers cost more time than they save under emulation.
        self._process = subprocess.Popen(
            ["node", "--no-opt", "--no-maglev", Path(__file__).parent / "viewers.cjs"],
            env=os.environ | {"NODE_PATH": str(node_modules)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self._reader = threading.Thread(target=self._read_events, daemon=True)
        self._reader.start()

    def _read_events(self):
        for line in self._process.stdout:
            viewer_id, kind, value = json.loads(line)
            self._viewers[viewer_id].add_event(kind, value)

    def is_running(self):
        return self._reader.is_alive()

    def send(self, command):
        self._process.stdin.write(json.dumps(command).encode() + b"\n")
        self._process.stdin.flush()

    def try_connect(self, url, protocols=LICHTBLICK_SUBPROTOCOLS, **headers):
        """Returns a viewer whose first event is serverInfo or an error."""
        viewer = Viewer(self, len(self._viewers))
        self._viewers.append(viewer)
        viewer.run("connect", url, protocols, headers)
        viewer.wait_for(lambda: viewer.events, "the handshake")
        return viewer

    def connect(self, url, *args, **headers):
        viewer = self.try_connect(url, *args, **headers)
        assert viewer.events[0][0] == "serverInfo", viewer.events
        return viewer

    def close(self):
        self._process.stdin.close()
        assert self._process.wait(TIMEOUT_S) == 0
        self._reader.join()
        self._process.stdout.close()

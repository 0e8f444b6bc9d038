# SPDX-License-Identifier: MIT
"""Fixtures that run topicctl. Each test has its own domain and working directory."""

import json
import os
import shutil
import signal
import subprocess
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

import pytest
from waiting import TIMEOUT_S, wait_until

REPOSITORY_ROOT = Path(__file__).resolve().parents[2]


def find_topicctl() -> str:
    built = REPOSITORY_ROOT / os.environ.get("B", "build") / "bin/topicctl"
    return os.environ.get("TOPICCTL") or (
        str(built) if built.exists() else shutil.which("topicctl") or "topicctl"
    )


class BackgroundProcess:
    """A running program. Its output goes to files, so that it never blocks on a full pipe."""

    def __init__(self, argv: list[str | bytes], output_stem: Path, **popen_options: Any) -> None:
        self._stdout_path, self._stderr_path = (
            output_stem.with_suffix(".out"),
            output_stem.with_suffix(".err"),
        )
        with self._stdout_path.open("wb") as out, self._stderr_path.open("wb") as err:
            streams: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": out, "stderr": err}
            self.process = subprocess.Popen(argv, **(streams | popen_options))

    @property
    def stdout_bytes(self) -> bytes:
        return self._stdout_path.read_bytes()

    @property
    def stdout(self) -> str:
        return self.stdout_bytes.decode(errors="replace")

    @property
    def stderr(self) -> str:
        return self._stderr_path.read_text(errors="replace")

    def json_lines(self) -> list[Any]:
        return [json.loads(line) for line in self.stdout_bytes.splitlines()]

    def wait_for(self, text: str, stream: str = "stderr") -> Self:
        def contains_text() -> bool:
            exited = self.process.poll() is not None
            found = text in getattr(self, stream)
            assert found or not exited, f"exited without printing {text!r}: {self.stderr}"
            return found

        wait_until(contains_text, repr(text))
        return self

    def wait(self, status: int | None = 0) -> Self:
        """Waits for the process to exit, and checks its exit status unless status is None."""
        self.process.wait(TIMEOUT_S)
        assert status in (None, self.process.returncode), (self.process.returncode, self.stderr)
        return self

    def stop(self, status: int | None = 0, number: int = signal.SIGINT) -> Self:
        self.process.send_signal(number)
        return self.wait(status)


class Topicctl:
    def __init__(self, output_directory: Path) -> None:
        self.path = find_topicctl()
        self._output_directory = output_directory
        self._processes: list[BackgroundProcess] = []

    def argv(self, *args: object) -> list[str | bytes]:
        return [self.path, *(arg if isinstance(arg, bytes) else str(arg) for arg in args)]

    def __call__(
        self, *args: object, status: int | None = 0, text: bool = True, **run_options: Any
    ) -> subprocess.CompletedProcess[Any]:
        """Runs topicctl to completion, and checks its exit status unless status is None."""
        streams: dict[str, Any] = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        if "input" not in run_options:
            streams["stdin"] = subprocess.DEVNULL
        result = subprocess.run(
            self.argv(*args), check=False, text=text, timeout=TIMEOUT_S, **(streams | run_options)
        )
        assert status in (None, result.returncode), (result.returncode, result.stderr)
        return result

    def json(self, *args: object, **run_options: Any) -> Any:
        return json.loads(self(*args, "--json", **run_options).stdout)

    def json_lines(self, *args: object, **run_options: Any) -> list[Any]:
        return [
            json.loads(line) for line in self(*args, "--json", **run_options).stdout.splitlines()
        ]

    def start(
        self, *args: object, ready: str | None = "ready", **popen_options: Any
    ) -> BackgroundProcess:
        """Starts topicctl, and waits for the text `ready` on standard error unless it is None."""
        started = BackgroundProcess(
            self.argv(*args), self._output_directory / str(len(self._processes)), **popen_options
        )
        self._processes.append(started)
        return started.wait_for(ready) if ready else started

    def kill_all(self) -> None:
        for started in self._processes:
            started.process.kill()
            started.process.wait()


@pytest.fixture(autouse=True)
def domain(monkeypatch: pytest.MonkeyPatch) -> str:
    """Sets a unique TOPIC_DOMAIN for this process and its children, and returns it."""
    name = f"test-{uuid.uuid4().hex[:12]}"
    monkeypatch.setenv("TOPIC_DOMAIN", name)
    return name


@pytest.fixture
def topicctl(
    tmp_path: Path, tmp_path_factory: pytest.TempPathFactory, monkeypatch: pytest.MonkeyPatch
) -> Iterator[Topicctl]:
    """A Topicctl whose processes run in tmp_path and are killed after the test."""
    monkeypatch.chdir(tmp_path)
    runner = Topicctl(tmp_path_factory.mktemp("output"))
    yield runner
    runner.kill_all()

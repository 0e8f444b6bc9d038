# SPDX-License-Identifier: MIT
"""topicdev_generate_messages(), with find_package() against the build directory."""

import os
import subprocess
from pathlib import Path

BUILD = Path(os.environ["TOPICDEV_BUILD"]).absolute()
FILES = {
    "CMakeLists.txt": """
        cmake_minimum_required(VERSION 4.4)
        project(robot C)
        find_package(topicdev 0.1 REQUIRED)
        topicdev_generate_messages(geo PACKAGE geo FILES shared/Point.msg)
        topicdev_generate_messages(nav PACKAGE nav FILES msg/Goal.msg DEPENDS geo)
        add_executable(main main.c)
        target_link_libraries(main PRIVATE nav topicdev::topicdev)
    """,
    "shared/Point.msg": "int8 x 1",
    "msg/Goal.msg": "string name\ngeo/Point point",
    "main.c": """
        #include <nav/Goal.h>
        #include <geo/Point.h>

        int main(void)
        {
            struct nav_goal_cdr_view goal;

            nav_goal_cdr_init(&goal);
            return nav_goal_cdr_open(&goal, "", 0) == -EBADMSG ? goal.point.x : 0;
        }
    """,
}


def build_and_run():
    """Returns the program's exit status and its modification time."""
    subprocess.run(["cmake", "--build", "out"], check=True)
    return subprocess.run(["out/main"]).returncode, Path("out/main").stat().st_mtime_ns


def test_only_a_changed_definition_causes_a_rebuild(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)
    subprocess.run(["cmake", "-B", "out", f"-DCMAKE_PREFIX_PATH={BUILD}"], check=True)

    status, build_time = build_and_run()
    assert status == 1
    assert build_and_run() == (1, build_time)
    Path("shared/Point.msg").write_text("int8 x 2")
    assert build_and_run()[0] == 2

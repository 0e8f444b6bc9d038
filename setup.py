# SPDX-License-Identifier: MIT
"""Builds the extension module, which includes libtopicdev. pyproject.toml has the metadata."""

import re
from glob import glob
from pathlib import Path

from setuptools import Extension, setup

BASE_HEADER = Path("libtopicdev/include/topicdev/base.h").read_text()
VERSION = ".".join(re.findall(r"^#define TOPICDEV_VERSION_\w+ (\d+)", BASE_HEADER, re.MULTILINE))
EXTENSION_DIRECTORY = "libtopicdev/bindings/python/ext"
# The package does not use io_uring. Omitting those sources removes the dependency on liburing.
LIBRARY_SOURCES = [source for source in glob("libtopicdev/src/*/*.c") if "uring" not in source]
HEADERS = [*glob("libtopicdev/**/*.h", recursive=True), *glob("uapi/linux/*.h")]

native = Extension(
    "topicdev._native",
    sources=sorted(glob(f"{EXTENSION_DIRECTORY}/*.c") + LIBRARY_SOURCES),
    depends=HEADERS,
    include_dirs=["uapi", "libtopicdev/include", "libtopicdev/src"],
    define_macros=[
        ("_GNU_SOURCE", "1"),
        ("_FILE_OFFSET_BITS", "64"),
    ],
    extra_compile_args=[
        "-std=gnu23",
        "-fvisibility=hidden",
        "-fno-semantic-interposition",
        "-fno-plt",
    ],
    extra_link_args=["-pthread", f"-Wl,--version-script,{EXTENSION_DIRECTORY}/exports.map"],
    libraries=["m"],
)

setup(
    version=VERSION,
    ext_modules=[native],
    options={"build": {"build_base": "build/pip"}},
)

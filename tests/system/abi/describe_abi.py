# SPDX-License-Identifier: MIT
"""Usage: describe_abi.py LIBRARY

Prints the facts that compiled programs depend on in the kernel ABI and the library's ABI, one to a
line. "make pin-abi" stores them in pinned.txt.
"""

import re
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

ROOT = Path(__file__).parents[3]
INCLUDE_DIRECTORY = ROOT / "libtopicdev/include"
PINNED_PATH = Path(__file__).with_name("pinned.txt")


def run(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True)


def compile_headers(include_directory: Path, *options: str | Path) -> str:
    headers = ("-include", "linux/topic.h", "-include", "topicdev.h", "-xc", "/dev/null")
    return run("gcc", f"-I{ROOT}/uapi", f"-I{include_directory}", *headers, *options)


def list_exports(library: Path) -> list[str]:
    """Returns NAME@@NODE for the default version of each symbol, and NAME@NODE for the others."""
    return re.findall(r" [^A] (\S+)", run("nm", "--dynamic", "--defined-only", library))


def get_struct_size(layout: str) -> int:
    return int(re.findall(r"/\* size: (\d+)", layout)[0])


def describe_macros(include_directory: Path) -> list[str]:
    macros = compile_headers(include_directory, "-E", "-dM")
    pattern = r"^#define (TOPIC(?:DEV)?_(?!API|OPTIONAL|VERSION_)\w+ .+)"
    return sorted(re.findall(pattern, macros, re.MULTILINE))


def describe_layouts(layouts: dict[str, str]) -> Iterator[str]:
    for name, layout in layouts.items():
        # describe_functions() pins the sizes of the library's structs for each symbol version.
        if not name.startswith("struct topicdev_"):
            yield f"{name}: size: {get_struct_size(layout)}"
        for member, offset in re.findall(r"(\S.*);\s+/\* +(\d+) +\d+ \*/", layout):
            # New members replace reserved ones.
            if "reserved" not in member:
                yield f"{name} +{offset}: {re.sub(r' __attribute__.*', '', member)}"


def describe_enumerators(types_object: Path) -> Iterator[str]:
    entries = run("readelf", "--debug-dump=info", types_object)
    for name, value in re.findall(r": (TOPIC\w+)\n.*DW_AT_const_value *: (\d+)", entries):
        yield f"{name} = {value}"


def find_reachable_structs(declaration: str, layouts: dict[str, str]) -> list[str]:
    """Returns the public structs that `declaration` uses, directly or through their members."""
    reachable, pending = set(), [declaration]
    while pending:
        names = set(re.findall(r"struct topicdev_\w+", pending.pop())) & layouts.keys()
        pending += [layouts[name] for name in names - reachable]
        reachable |= names
    return sorted(reachable)


def describe_functions(library: Path, prototypes: str, layouts: dict[str, str]) -> Iterator[str]:
    for name, _, node in (symbol.partition("@@") for symbol in list_exports(library)):
        if not node:
            continue
        declarations = re.findall(rf"extern (.*\b{name} \(.*);", prototypes)
        declaration = declarations[0] if declarations else "in no header"
        yield f"{name}@{node}: {declaration}"
        for struct in find_reachable_structs(declaration, layouts):
            yield f"{name}@{node}: {struct} has size {get_struct_size(layouts[struct])}"


def describe_abi(library: Path, include_directory: Path = INCLUDE_DIRECTORY) -> list[str]:
    with tempfile.TemporaryDirectory() as directory:
        types_object, prototypes = Path(directory, "types.o"), Path(directory, "prototypes")
        debug_options = ("-g", "-fno-eliminate-unused-debug-types", "-aux-info", prototypes)
        compile_headers(include_directory, *debug_options, "-c", "-o", types_object)
        pattern = re.compile(r"^(struct topic\w+) \{(.*?)^\}", re.MULTILINE | re.DOTALL)
        layouts = dict(pattern.findall(run("pahole", types_object)))
        facts = [
            *describe_macros(include_directory),
            *describe_layouts(layouts),
            *describe_enumerators(types_object),
            *describe_functions(library, prototypes.read_text(), layouts),
        ]
    return [" ".join(fact.split()) for fact in facts]


def find_superseded_facts(library: Path, pinned: Iterable[str]) -> list[str]:
    """Returns the `pinned` facts of old symbol versions that `library` still exports.

    The current headers do not describe those versions.
    """
    old_versions = {symbol for symbol in list_exports(library) if "@@" not in symbol}
    return [fact for fact in pinned if fact.partition(":")[0] in old_versions]


def find_broken_facts(library: Path, pinned: list[str], current: list[str]) -> list[str]:
    return sorted(set(pinned) - set(current) - set(find_superseded_facts(library, pinned)))


def main(library: Path) -> None:
    superseded = find_superseded_facts(library, PINNED_PATH.read_text().splitlines())
    print("\n".join(describe_abi(library) + superseded))


if __name__ == "__main__":
    main(Path(sys.argv[1]))

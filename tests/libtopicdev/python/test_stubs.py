# SPDX-License-Identifier: MIT
"""The extension module agrees with its type stubs and with the library's version."""

import ast
import inspect
import re
from pathlib import Path

import topicdev
from topicdev import _native

STUBS = ast.parse(Path(_native.__file__).with_name("_native.pyi").read_text()).body
CLASS_STUBS = [
    stub
    for stub in STUBS
    if isinstance(stub, ast.ClassDef)
    and "type_check_only" not in map(ast.unparse, stub.decorator_list)
]


def get_function_stubs(body):
    return {
        stub.name: stub
        for stub in body
        if isinstance(stub, ast.FunctionDef) and not stub.name.startswith("__")
    }


def test_each_class_has_the_members_of_its_stub():
    for stub in CLASS_STUBS:
        members = {name for name in vars(getattr(_native, stub.name)) if not name.startswith("__")}
        assert members == set(get_function_stubs(stub.body)), stub.name


def test_the_module_has_the_functions_of_its_stub():
    functions = {name for name, value in vars(_native).items() if inspect.isbuiltin(value)}
    assert functions == set(get_function_stubs(STUBS))


def test_documented_methods_have_the_parameters_of_their_stubs():
    checked_count = 0
    for class_stub in CLASS_STUBS:
        for name, stub in get_function_stubs(class_stub.body).items():
            method = getattr(getattr(_native, class_stub.name), name)
            if inspect.ismethoddescriptor(method) and method.__doc__:
                expected = [argument.arg for argument in stub.args.posonlyargs + stub.args.args]
                assert list(inspect.signature(method).parameters) == expected, name
                checked_count += 1
    assert checked_count > 0


def test_the_version_is_that_of_the_library_header():
    header = (Path(__file__).parents[3] / "libtopicdev/include/topicdev/base.h").read_text()
    expected = ".".join(re.findall(r"^#define TOPICDEV_VERSION_\w+ (\d+)", header, re.MULTILINE))
    assert topicdev.get_library_version() == topicdev.__version__ == expected

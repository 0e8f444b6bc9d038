# SPDX-License-Identifier: MIT
"""Every public class, function, method and property has a docstring that names its parameters."""

import dataclasses
import inspect
import re

import pytest

import topicdev

PUBLIC_NAMES = [
    name
    for name in topicdev.__all__
    if inspect.isclass(getattr(topicdev, name)) or inspect.isroutine(getattr(topicdev, name))
]


def assert_documented(value, parameter_names=()):
    assert value.__doc__, value
    words = {"self", "cls", *re.findall(r"\w+", value.__doc__)}
    assert [name for name in parameter_names if name not in words] == [], value


def get_parameter_names(function):
    code = getattr(function, "__code__", None)
    if code is None:
        return list(inspect.signature(function).parameters)
    # inspect.signature() would evaluate annotations that only type checkers can resolve.
    has_keywords = bool(code.co_flags & inspect.CO_VARKEYWORDS)
    return code.co_varnames[: code.co_argcount + code.co_kwonlyargcount + has_keywords]


@pytest.mark.parametrize("name", PUBLIC_NAMES)
def test_a_public_name_is_documented(name):
    value = getattr(topicdev, name)
    if not inspect.isclass(value):
        assert_documented(value, get_parameter_names(value))
        return
    assert_documented(value, value.__match_args__ if dataclasses.is_dataclass(value) else ())
    for base in value.__mro__:
        if not base.__module__.startswith("topicdev"):
            continue
        for member_name, member in vars(base).items():
            if member_name.startswith("_") or not hasattr(member, "__get__"):
                continue
            assert_documented(member, get_parameter_names(member) if callable(member) else ())


@pytest.mark.parametrize(
    "name", ["Publisher", "Subscriber", "Server", "Client", "Node", "Input", "Watch", "Listener"]
)
def test_a_class_documents_the_parameters_of_its_constructor(name):
    value = getattr(topicdev, name)
    options = getattr(topicdev, f"{name}Options", None)
    option_names = options.__optional_keys__ if options else ()
    assert_documented(value, [*get_parameter_names(value.__init__), *option_names])

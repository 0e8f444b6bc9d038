# SPDX-License-Identifier: MIT
"""The types of services."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from . import _native
from ._types import Type

if TYPE_CHECKING:
    from ._types import Path


class ServiceType(NamedTuple):
    """The two types of a service, for the option `type` of Server and Client.

    Attributes:
        Request: The Type of requests.
        Response: The Type of replies.
    """

    Request: Type
    Response: Type


def load_srv(
    path: Path,
    *,
    package: str | None = None,
    include: Iterable[Path] = (),
    encoding: str | None = None,
) -> ServiceType:
    """Return the ServiceType of a .srv file.

    Args:
        path: A .srv or .idl file, or a name such as "std_srvs/srv/SetBool" to find in `include` or
            in a ROS installation.
        package, include, encoding: As for load_msg().

    Raises:
        ValueError: The file defines no service, or a definition is invalid.
        OSError: The definition is not found, or cannot be read.
    """
    request, response = _native.load_service_schemas(
        os.fsencode(path), package, tuple(map(os.fsencode, include))
    )
    return ServiceType(request.create_type(encoding), response.create_type(encoding))


def split_service_type(service_type: Type) -> ServiceType:
    """Return the request type and the reply type of a service.

    Args:
        service_type: The attribute `type` of the Topic that describe() returns for a service.

    Raises:
        ValueError: service_type is not the type of a service, or has no schema.
    """
    return ServiceType(
        *_native.split_service_type(service_type.name, service_type.encoding, service_type.schema)
    )

# SPDX-License-Identifier: MIT
"""Conversion between protobuf classes and schemas. Imported lazily, as protobuf is optional."""

from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory


def serialize_schema(message_class: Any) -> bytes:
    """Return a FileDescriptorSet in which each file follows the files that it imports."""
    file_set = descriptor_pb2.FileDescriptorSet()
    added_names: set[str] = set()

    def add_file(file: Any) -> None:
        if file.name not in added_names:
            added_names.add(file.name)
            for dependency in file.dependencies:
                add_file(dependency)
            file.CopyToProto(file_set.file.add())

    add_file(message_class.DESCRIPTOR.file)
    return file_set.SerializeToString()


def create_message_class(name: str, schema: bytes) -> Any:
    """Return a class for the message `name` in the serialized FileDescriptorSet `schema`."""
    pool = descriptor_pool.DescriptorPool()
    # Unlike pool.Add(), GetMessages() accepts the files in any order.
    message_factory.GetMessages(descriptor_pb2.FileDescriptorSet.FromString(schema).file, pool)
    try:
        return message_factory.GetMessageClass(pool.FindMessageTypeByName(name))
    except KeyError:
        raise ValueError(f"the topic's schema does not define '{name}'") from None

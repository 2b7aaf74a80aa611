"""Moves columns between arrays and messages.

Protobuf's repeated fields take and give one Python object at a time. On the wire, though, a packed column of fixed
width is an array's own bytes, and so is one of varints below 128. So these go through the wire format.
"""

from collections.abc import MutableSequence
from typing import Any

import numpy as np
from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.empty_pb2 import Empty
from google.protobuf.message import Message
from google.protobuf.unknown_fields import UnknownFieldSet
from google.protobuf.wrappers_pb2 import BytesValue
from numpy.typing import NDArray

Array = NDArray[Any]

_FIXED = {FieldDescriptor.TYPE_DOUBLE: "<f8", FieldDescriptor.TYPE_FLOAT: "<f4", FieldDescriptor.TYPE_SFIXED64: "<i8"}
_OTHER = {FieldDescriptor.TYPE_BOOL: bool, FieldDescriptor.TYPE_STRING: object}


def is_repeated(message: Message, name: str) -> bool:
    """Tells whether a field is a list. Descriptors say so differently in each release of protobuf."""
    return isinstance(getattr(message, name), MutableSequence)


def put(message: Message, name: str, values: Array) -> None:
    """Appends values to a repeated field, whose number must be below 16 for its tag to fit a byte."""
    field = message.DESCRIPTOR.fields_by_name[name]
    if field.type not in _FIXED:
        getattr(message, name).extend(values.tolist())
    elif len(values):
        sized = BytesValue(value=values.astype(_FIXED[field.type], copy=False).tobytes()).SerializeToString()[1:]
        message.MergeFromString(bytes([field.number << 3 | 2]) + sized)


def arrays(message: Message) -> dict[str, Array]:
    """Returns every repeated field of numbers or texts, by name."""
    # To a message with no fields, every field is unknown and stays as bytes.
    unknown: Any = UnknownFieldSet(Empty.FromString(message.SerializeToString()))
    packed = {field.field_number: field.data for field in unknown}
    return {
        field.name: _array(field.type, getattr(message, field.name), packed.get(field.number, b""))
        for field in message.DESCRIPTOR.fields
        if is_repeated(message, field.name) and not field.message_type
    }


def _array(kind: int, values: MutableSequence[Any], packed: bytes) -> Array:
    if kind in _FIXED:
        return np.frombuffer(packed, _FIXED[kind]).copy()  # one that may be written to
    dtype = _OTHER.get(kind, np.int64)
    if dtype is object or len(packed) != len(values):
        return np.fromiter(values, dtype, len(values))
    small = np.frombuffer(packed, np.int8)
    return ((small >> 1) ^ -(small & 1) if kind == FieldDescriptor.TYPE_SINT32 else small).astype(dtype)

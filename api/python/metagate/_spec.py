"""Turns a dict into a training spec."""

import difflib
from collections.abc import Mapping
from datetime import timedelta
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from google.protobuf.descriptor import EnumDescriptor
from google.protobuf.duration_pb2 import Duration
from google.protobuf.message import Message

from metagate._columns import is_repeated
from metagate._errors import InvalidError
from metagate.v1.spec_pb2 import Spec

Settings = Mapping[str, Any] | Spec | None


def to_spec(settings: Settings) -> Spec:
    if isinstance(settings, Spec):
        return settings
    spec = Spec()
    _set_fields(spec, {} if settings is None else settings, "spec")
    return spec


@cache
def short_names(enum: EnumDescriptor) -> dict[int, str]:
    """Returns names such as "no_edge" for VERDICT_NO_EDGE, by number. The zero value has none."""
    prefix = enum.values[0].name.removesuffix("UNSPECIFIED")
    return {value.number: value.name.removeprefix(prefix).lower() for value in enum.values if value.number}


def _set_fields(message: Message, settings: object, path: str) -> None:
    if not isinstance(settings, Mapping):
        raise InvalidError(f"{path} takes a dict, not {settings!r}")
    fields = message.DESCRIPTOR.fields_by_name
    for key, value in settings.items():
        if key not in fields:
            nearest = difflib.get_close_matches(str(key), list(fields), n=1, cutoff=0)[0]
            raise InvalidError(f"{path}: unknown key {key!r}; did you mean {nearest!r}?")
        if value is None:
            continue
        if fields[key].message_type not in (None, Duration.DESCRIPTOR):
            getattr(message, key).SetInParent()
            _set_fields(getattr(message, key), value, f"{path}.{key}")
            continue
        try:
            if is_repeated(message, key):
                value = [
                    _value(message, key, item) for item in (value if pd.api.types.is_list_like(value) else [value])
                ]
            else:
                value = _value(message, key, value)
            message.MergeFrom(type(message)(**{key: value}))
        except (TypeError, ValueError) as error:
            raise InvalidError(f"{path}.{key} cannot be {value!r}: {error}") from None


def _value(message: Message, key: str, value: object) -> object:
    field = message.DESCRIPTOR.fields_by_name[key]
    if field.enum_type and isinstance(value, str):
        names = short_names(field.enum_type)
        for number, short in names.items():
            if value.lower() in (short, field.enum_type.values_by_number[number].name.lower()):
                return number
        raise ValueError(f"it must be one of {', '.join(names.values())}")
    if field.message_type:
        if not isinstance(value, str | timedelta):
            raise ValueError('it must be a timedelta, or a text such as "90s" or "48h"')
        duration = Duration()
        duration.FromNanoseconds(pd.Timedelta(value).value)
        return duration
    return value.item() if isinstance(value, np.generic) else value

"""Turns the API's results into DataFrames, from their descriptors, whatever the kind of model."""

from datetime import tzinfo
from typing import Any

import numpy as np
import pandas as pd
from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import Message

from metagate._columns import Array, arrays, is_repeated
from metagate._spec import short_names
from metagate.v1.data_pb2 import Column


def to_frame(result: Message, zone: tzinfo | None) -> pd.DataFrame:
    """Returns a result's rows, indexed by time if they have one.

    A result is a table, or has a list of tables, one for each symbol, and then its other fields become `attrs`.
    """
    listed = next((name for name in _tables(result) if is_repeated(result, name)), None)
    if listed is None:
        frame = pd.DataFrame(_columns(result, zone), copy=False)
    else:
        tables = getattr(result, listed)
        frames = [pd.DataFrame(_columns(table, zone), copy=False) for table in tables or [tables.add()]]
        frame = pd.concat([frame for frame in frames if len(frame)] or frames, ignore_index=True)
        frame.attrs = {name: values.tolist() for name, values in arrays(result).items()}
    return frame.set_index("time") if "time" in frame else frame


def _tables(message: Message) -> list[str]:
    return [field.name for field in message.DESCRIPTOR.fields if field.message_type not in (None, Column.DESCRIPTOR)]


def _columns(table: Message, zone: tzinfo | None, rows: int = 0) -> dict[str, Any]:
    """Returns a table's columns, with those of any table inside it, which has the same `rows`.

    A single value stands for every row. A list with several values for each row becomes name_1, name_2 and so on.
    """
    lists = arrays(table)
    rows = rows or next((len(values) for values in lists.values() if len(values)), 0)
    columns: dict[str, Any] = {}
    for field in table.DESCRIPTOR.fields:
        name, value = field.name, getattr(table, field.name)
        if name in lists:
            width = len(value) // rows if rows else 1
            for i in range(width):
                columns[name if width == 1 else f"{name}_{i + 1}"] = _typed(table, name, lists[name][i::width], zone)
        elif name in _tables(table):
            if table.HasField(name):
                columns |= {f"{name}_{inner}": values for inner, values in _columns(value, zone, rows).items()}
        elif field.message_type:
            columns |= {column.name: max(arrays(column).values(), key=len) for column in value}
        elif value != "":
            columns[name] = value
    return columns


def _typed(table: Message, name: str, values: Array, zone: tzinfo | None) -> object:
    field = table.DESCRIPTOR.fields_by_name[name]
    if field.enum_type:
        names = short_names(field.enum_type)
        return pd.Categorical.from_codes(pd.Index(list(names)).get_indexer(pd.Index(values)), pd.Index(names.values()))
    if field.type != FieldDescriptor.TYPE_SFIXED64:
        return values
    times = values.view("datetime64[ns]")
    if name != "time":  # 0 is an exit that has not come
        times = np.where(values == 0, np.datetime64("NaT", "ns"), times)
    return pd.DatetimeIndex(times, tz="UTC").tz_convert(zone)

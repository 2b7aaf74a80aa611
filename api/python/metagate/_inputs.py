"""Turns DataFrames into the API's tables.

A frame first becomes a `Table`: arrays under the names of the message's fields, and further ones under their own.
Numbers are float64, texts are objects, and times are Unix nanoseconds.
"""

import re
import sys
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from datetime import tzinfo
from typing import Any, TypedDict

import numpy as np
import pandas as pd
from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import Message

from metagate._columns import Array, put
from metagate._errors import InvalidError
from metagate.v1.data_pb2 import Bars, Dataset, Headlines, Rows, Trades

Table = dict[str, Array]


class Tables(TypedDict, total=False):
    """The frames that may go beside bars, or in their place."""

    trades: pd.DataFrame  # time and side; optionally id, symbol, exit_time, net_return and extra columns
    rows: pd.DataFrame  # any columns; optionally time and symbol
    factors: pd.DataFrame  # time, and each factor's return as a fraction
    headlines: pd.DataFrame  # time and text; optionally symbol and date_only
    vectors: pd.DataFrame  # a row of numbers for each word in the index


_SIDES: Mapping[object, int] = {1: 1, "buy": 1, "long": 1, -1: -1, "sell": -1, "short": -1, 0: 0}

_REQUIRED = {"bars": ["time", "close"], "trades": ["time", "side"], "factors": ["time"], "headlines": ["time", "text"]}
_TIME_INDEX = "<index>"  # the key of an index of datetimes whose name says nothing
_ALIASES = {  # keys, the likeliest first
    "time": ["time", "entrytime", "timestamp", "datetime", _TIME_INDEX, "date"],
    "symbol": ["symbol", "ticker"],
    "id": ["id", "tradeid"],
    "text": ["text", "headline", "sentence"],
}
_NUMERIC = {"floating", "integer", "mixed-integer-float", "decimal", "boolean"}


def fill(target: Callable[[], Dataset], bars: pd.DataFrame | None, tables: Tables, limit: int = sys.maxsize) -> None:
    """Writes the frames in parts of about `limit` values at most, asking `target` where each part goes."""
    if bars is not None:
        for symbol, table in read_bars(bars).items():
            for part in _cut(table, limit):
                write(target().bars.add(symbol=symbol), part)
    frames: Mapping[str, Any] = tables
    for name, frame in frames.items():
        if name not in Tables.__annotations__:
            raise InvalidError(f"unknown argument {name!r}; the tables are {', '.join(Tables.__annotations__)}")
        if frame is None:
            continue
        for part in _cut(_read_vectors(frame) if name == "vectors" else _read(name, frame), limit):
            write(message := getattr(target(), name), part)
            if name == "vectors":
                message.dimensions = frame.shape[1]


def read_bars(frame: pd.DataFrame, symbol: str = "") -> dict[str, Table]:
    """Returns each symbol's bars in time order. Without a column of symbols, they are all of `symbol`."""
    table = _read("bars", frame)
    symbols = table.pop("symbol", None)
    if symbols is None:
        groups = {symbol: table}
    else:
        rows = pd.Series(symbols, dtype=object).groupby(symbols).indices
        groups = {str(name): take(table, np.asarray(its)) for name, its in rows.items()}
    return {name: _in_order(bars) for name, bars in groups.items()}


def write(message: Message, table: Table) -> None:
    """Puts a table into an empty message."""
    own = _fields(message)
    for name, values in table.items():
        if name in own:
            put(message, name, values.ravel())
        elif isinstance(message, Bars | Trades | Rows):
            put(message.columns.add(name=name), "texts" if values.dtype == object else "numbers", values)


def write_headlines(message: Headlines, frame: pd.DataFrame) -> None:
    """Puts an order's news into its message. A frame with no rows says that there was none."""
    message.SetInParent()
    if not isinstance(frame, pd.DataFrame) or len(frame):
        write(message, _read("headlines", frame))


def take(table: Table, rows: slice | Array) -> Table:
    return {name: values[rows] for name, values in table.items()}


def zone(bars: pd.DataFrame | None, tables: Tables) -> tzinfo | None:
    """Returns the zone of the main frame's times, in which answers line up with it. None means naive."""
    frame = next((frame for frame in (bars, tables.get("rows"), tables.get("headlines")) if frame is not None), None)
    times = None if frame is None else _bind(frame, ["time"]).get("time")
    return None if times is None else _instants(times[:1]).tz


def side(value: object, otherwise: int | None = None) -> int:
    key = value.lower() if isinstance(value, str) else value
    number = _SIDES.get(key, otherwise) if isinstance(key, Hashable) else otherwise
    if number is None:
        raise InvalidError(f"a side is 1, -1, 0, buy, sell, long or short, not {value!r}")
    return number


def _fields(message: Message) -> dict[str, int]:
    """Returns the types of a table's own columns."""
    return {field.name: field.type for field in message.DESCRIPTOR.fields if not field.message_type}


def _in_order(table: Table) -> Table:
    times = table["time"]
    return take(table, np.argsort(times, kind="stable")) if (times[1:] < times[:-1]).any() else table


def _cut(table: Table, limit: int) -> Iterator[Table]:
    rows = max(map(len, table.values()), default=0)
    step = max(1, limit * rows // max(1, sum(values.size for values in table.values())))
    for start in range(0, rows, step):
        yield take(table, slice(start, start + step))


def _read(name: str, frame: pd.DataFrame) -> Table:
    """Reads a frame as the Dataset's table of that name."""
    if not isinstance(frame, pd.DataFrame):
        raise InvalidError(f"{name} must be a DataFrame, not {type(frame).__name__}")
    if frame.empty:
        raise InvalidError(f"{name}: the frame is empty")
    fields = _fields(Bars() if name == "bars" else getattr(Dataset(), name))
    columns = _bind(frame, [*fields, "text", "label"] if name == "rows" else fields)
    for required in _REQUIRED.get(name, []):
        if required not in columns:
            raise InvalidError(f"{name}: there is no {required!r} column among {list(frame.columns)}")
    if name == "headlines" and "date_only" not in columns:
        columns |= _dates_apart(columns["time"])
    table = {}
    for column, values in columns.items():
        try:
            if column in fields or values.dtype.kind not in "Mm":  # a further time is of no use to a model
                table[column] = _convert(column, fields.get(column), values)
        except (TypeError, ValueError) as error:
            raise InvalidError(f"{name}: column {column!r}: {error}") from None
    return table


def _read_vectors(frame: pd.DataFrame) -> Table:
    if frame.index.dtype.kind in "iu" or any(dtype.kind not in "fiu" for dtype in frame.dtypes):
        raise InvalidError("vectors: the index must hold the words, and the columns only numbers")
    return {"words": _texts(frame.index), "values": frame.to_numpy(np.float32, na_value=np.nan)}


def _bind(frame: pd.DataFrame, roles: Iterable[str]) -> dict[str, pd.Index]:
    """Returns a frame's columns and index levels: by role where they have one, and otherwise by name."""
    free = [(_key(name), _as_index(values)) for name, values in frame.items()]
    for level in map(frame.index.get_level_values, range(frame.index.nlevels)):
        if _is_time(level) and _key(level.name) not in (*_ALIASES["time"], "exittime"):
            free.append((_TIME_INDEX, level))
        elif level.name is not None and level.name not in frame.columns:
            free.append((_key(level.name), level))
    bound = {}
    for role in roles:
        for key in _ALIASES.get(role, [_key(role)]):
            if found := [column for its, column in free if its == key]:
                if len(found) > 1:
                    raise InvalidError(f"the columns {[column.name for column in found]} could each be {role!r}")
                bound[role], free = found[0], [(its, column) for its, column in free if its != key]
                break
    for key, column in free:
        if key != _TIME_INDEX and bound.setdefault(str(column.name), column) is not column:
            raise InvalidError(f"two columns are named {column.name!r}")
    return bound


def _as_index(values: pd.Series) -> pd.Index:
    return pd.Index(values, dtype=np.float32 if values.dtype == np.float16 else values.dtype, copy=False)


def _is_time(values: pd.Index) -> bool:
    return values.dtype.kind == "M" or pd.api.types.infer_dtype(values) in ("date", "datetime")


def _key(name: object) -> str:
    return re.sub(r"[\W_]", "", str(name).lower())


def _convert(name: str, kind: int | None, values: pd.Index) -> Array:
    """Converts a column to its field's type or, if it has no field, to numbers or texts as it stands."""
    if kind == FieldDescriptor.TYPE_SFIXED64:
        if name == "time" and values.hasnans:
            raise ValueError(f"row {values.isna().argmax() + 1} has no time")
        times = _instants(values).as_unit("ns")
        return np.where(times.isna(), 0, times.astype(np.int64))
    if kind == FieldDescriptor.TYPE_SINT32:
        return _each(values, side, np.array([0]))
    if kind == FieldDescriptor.TYPE_BOOL:
        return values.to_numpy(bool)
    if values.dtype.kind in "Mm":
        raise ValueError(f"it cannot hold {values.dtype}")
    held = values.categories if isinstance(values, pd.CategoricalIndex) else values
    if kind == FieldDescriptor.TYPE_DOUBLE or kind is None and pd.api.types.infer_dtype(held) in _NUMERIC:
        return values.to_numpy(np.float64, na_value=np.nan)
    return _texts(values)


def _texts(values: pd.Index) -> Array:
    return _each(values, str, np.array([""], dtype=object))


def _each(values: pd.Index, convert: Callable[[object], object], missing: Array) -> Array:
    """Converts each distinct value once."""
    codes, distinct = values.factorize()  # a missing value has the code -1
    return np.append(np.array([*map(convert, distinct.tolist())], missing.dtype), missing).take(codes)


def _instants(values: pd.Index) -> pd.DatetimeIndex:
    """Takes times, and never guesses what a number or a text means."""
    if values.dtype.kind == "M":
        return pd.DatetimeIndex(values)
    if _is_time(values) or values.dropna().empty:
        return pd.DatetimeIndex(pd.to_datetime(values, utc=True))
    raise InvalidError(f"times must be datetimes, not {values.dtype}; convert them with pandas.to_datetime")


def _dates_apart(values: pd.Index) -> dict[str, pd.Index]:
    """Takes a headline at midnight for one whose time of day is unknown, lest it be seen before it was published."""
    times = _instants(values)
    local = times.tz_localize(None)
    bare = local == local.normalize()
    return {"time": local.where(bare, times.tz_convert(None) if times.tz else times), "date_only": pd.Index(bare)}

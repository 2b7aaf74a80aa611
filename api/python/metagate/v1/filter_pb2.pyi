from google.protobuf import timestamp_pb2 as _timestamp_pb2
from metagate.v1 import data_pb2 as _data_pb2
from metagate.v1 import report_pb2 as _report_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Intent(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    INTENT_UNSPECIFIED: _ClassVar[Intent]
    INTENT_OPEN: _ClassVar[Intent]
    INTENT_REDUCE: _ClassVar[Intent]

class Reason(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    REASON_UNSPECIFIED: _ClassVar[Reason]
    REASON_ABOVE_THRESHOLD: _ClassVar[Reason]
    REASON_REDUCES_POSITION: _ClassVar[Reason]
    REASON_BELOW_THRESHOLD: _ClassVar[Reason]
    REASON_NO_PRIMARY_SIGNAL: _ClassVar[Reason]
    REASON_UNFAMILIAR_MARKET: _ClassVar[Reason]
    REASON_OPPOSES_PRIMARY: _ClassVar[Reason]
    REASON_UNKNOWN_SYMBOL: _ClassVar[Reason]
    REASON_STALE_BARS: _ClassVar[Reason]
    REASON_BAR_NOT_CLOSED: _ClassVar[Reason]
    REASON_HALTED: _ClassVar[Reason]
    REASON_REGISTRY_STALE: _ClassVar[Reason]
    REASON_NOT_LOGGED: _ClassVar[Reason]
    REASON_CALL_FAILED: _ClassVar[Reason]
    REASON_SESSION_CLOSING: _ClassVar[Reason]
    REASON_STALE_NEWS: _ClassVar[Reason]
INTENT_UNSPECIFIED: Intent
INTENT_OPEN: Intent
INTENT_REDUCE: Intent
REASON_UNSPECIFIED: Reason
REASON_ABOVE_THRESHOLD: Reason
REASON_REDUCES_POSITION: Reason
REASON_BELOW_THRESHOLD: Reason
REASON_NO_PRIMARY_SIGNAL: Reason
REASON_UNFAMILIAR_MARKET: Reason
REASON_OPPOSES_PRIMARY: Reason
REASON_UNKNOWN_SYMBOL: Reason
REASON_STALE_BARS: Reason
REASON_BAR_NOT_CLOSED: Reason
REASON_HALTED: Reason
REASON_REGISTRY_STALE: Reason
REASON_NOT_LOGGED: Reason
REASON_CALL_FAILED: Reason
REASON_SESSION_CLOSING: Reason
REASON_STALE_NEWS: Reason

class FilterRequest(_message.Message):
    __slots__ = ("model", "version", "symbol", "bars", "side", "order_id", "time", "intent", "features", "categories", "threshold", "explain", "headlines")
    class FeaturesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    class CategoriesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    MODEL_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    SYMBOL_FIELD_NUMBER: _ClassVar[int]
    BARS_FIELD_NUMBER: _ClassVar[int]
    SIDE_FIELD_NUMBER: _ClassVar[int]
    ORDER_ID_FIELD_NUMBER: _ClassVar[int]
    TIME_FIELD_NUMBER: _ClassVar[int]
    INTENT_FIELD_NUMBER: _ClassVar[int]
    FEATURES_FIELD_NUMBER: _ClassVar[int]
    CATEGORIES_FIELD_NUMBER: _ClassVar[int]
    THRESHOLD_FIELD_NUMBER: _ClassVar[int]
    EXPLAIN_FIELD_NUMBER: _ClassVar[int]
    HEADLINES_FIELD_NUMBER: _ClassVar[int]
    model: str
    version: str
    symbol: str
    bars: _data_pb2.Bars
    side: int
    order_id: str
    time: _timestamp_pb2.Timestamp
    intent: Intent
    features: _containers.ScalarMap[str, float]
    categories: _containers.ScalarMap[str, str]
    threshold: float
    explain: bool
    headlines: _data_pb2.Headlines
    def __init__(self, model: _Optional[str] = ..., version: _Optional[str] = ..., symbol: _Optional[str] = ..., bars: _Optional[_Union[_data_pb2.Bars, _Mapping]] = ..., side: _Optional[int] = ..., order_id: _Optional[str] = ..., time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., intent: _Optional[_Union[Intent, str]] = ..., features: _Optional[_Mapping[str, float]] = ..., categories: _Optional[_Mapping[str, str]] = ..., threshold: _Optional[float] = ..., explain: bool = ..., headlines: _Optional[_Union[_data_pb2.Headlines, _Mapping]] = ...) -> None: ...

class FilterResponse(_message.Message):
    __slots__ = ("approved", "reason", "signal", "primary_signal", "primary_probability", "meta_probability", "threshold", "size", "profit_price", "stop_price", "max_holding", "model", "version", "verdict", "order_id", "primary_inputs", "meta_inputs")
    APPROVED_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    SIGNAL_FIELD_NUMBER: _ClassVar[int]
    PRIMARY_SIGNAL_FIELD_NUMBER: _ClassVar[int]
    PRIMARY_PROBABILITY_FIELD_NUMBER: _ClassVar[int]
    META_PROBABILITY_FIELD_NUMBER: _ClassVar[int]
    THRESHOLD_FIELD_NUMBER: _ClassVar[int]
    SIZE_FIELD_NUMBER: _ClassVar[int]
    PROFIT_PRICE_FIELD_NUMBER: _ClassVar[int]
    STOP_PRICE_FIELD_NUMBER: _ClassVar[int]
    MAX_HOLDING_FIELD_NUMBER: _ClassVar[int]
    MODEL_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    VERDICT_FIELD_NUMBER: _ClassVar[int]
    ORDER_ID_FIELD_NUMBER: _ClassVar[int]
    PRIMARY_INPUTS_FIELD_NUMBER: _ClassVar[int]
    META_INPUTS_FIELD_NUMBER: _ClassVar[int]
    approved: bool
    reason: Reason
    signal: int
    primary_signal: int
    primary_probability: float
    meta_probability: float
    threshold: float
    size: float
    profit_price: float
    stop_price: float
    max_holding: int
    model: str
    version: int
    verdict: _report_pb2.Verdict
    order_id: str
    primary_inputs: _containers.RepeatedCompositeFieldContainer[Input]
    meta_inputs: _containers.RepeatedCompositeFieldContainer[Input]
    def __init__(self, approved: bool = ..., reason: _Optional[_Union[Reason, str]] = ..., signal: _Optional[int] = ..., primary_signal: _Optional[int] = ..., primary_probability: _Optional[float] = ..., meta_probability: _Optional[float] = ..., threshold: _Optional[float] = ..., size: _Optional[float] = ..., profit_price: _Optional[float] = ..., stop_price: _Optional[float] = ..., max_holding: _Optional[int] = ..., model: _Optional[str] = ..., version: _Optional[int] = ..., verdict: _Optional[_Union[_report_pb2.Verdict, str]] = ..., order_id: _Optional[str] = ..., primary_inputs: _Optional[_Iterable[_Union[Input, _Mapping]]] = ..., meta_inputs: _Optional[_Iterable[_Union[Input, _Mapping]]] = ...) -> None: ...

class Input(_message.Message):
    __slots__ = ("name", "value", "selection_weight")
    NAME_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    SELECTION_WEIGHT_FIELD_NUMBER: _ClassVar[int]
    name: str
    value: float
    selection_weight: float
    def __init__(self, name: _Optional[str] = ..., value: _Optional[float] = ..., selection_weight: _Optional[float] = ...) -> None: ...

from google.protobuf import timestamp_pb2 as _timestamp_pb2
from metagate.v1 import curves_pb2 as _curves_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Forecaster(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    FORECASTER_UNSPECIFIED: _ClassVar[Forecaster]
    FORECASTER_TFT: _ClassVar[Forecaster]
    FORECASTER_HAR: _ClassVar[Forecaster]
FORECASTER_UNSPECIFIED: Forecaster
FORECASTER_TFT: Forecaster
FORECASTER_HAR: Forecaster

class VolatilitySpec(_message.Message):
    __slots__ = ("model", "lookback", "horizon", "static", "known", "width", "heads", "epochs", "patience", "batch_size", "learning_rate", "dropout", "test_share")
    MODEL_FIELD_NUMBER: _ClassVar[int]
    LOOKBACK_FIELD_NUMBER: _ClassVar[int]
    HORIZON_FIELD_NUMBER: _ClassVar[int]
    STATIC_FIELD_NUMBER: _ClassVar[int]
    KNOWN_FIELD_NUMBER: _ClassVar[int]
    WIDTH_FIELD_NUMBER: _ClassVar[int]
    HEADS_FIELD_NUMBER: _ClassVar[int]
    EPOCHS_FIELD_NUMBER: _ClassVar[int]
    PATIENCE_FIELD_NUMBER: _ClassVar[int]
    BATCH_SIZE_FIELD_NUMBER: _ClassVar[int]
    LEARNING_RATE_FIELD_NUMBER: _ClassVar[int]
    DROPOUT_FIELD_NUMBER: _ClassVar[int]
    TEST_SHARE_FIELD_NUMBER: _ClassVar[int]
    model: Forecaster
    lookback: int
    horizon: int
    static: _containers.RepeatedScalarFieldContainer[str]
    known: _containers.RepeatedScalarFieldContainer[str]
    width: int
    heads: int
    epochs: int
    patience: int
    batch_size: int
    learning_rate: float
    dropout: float
    test_share: float
    def __init__(self, model: _Optional[_Union[Forecaster, str]] = ..., lookback: _Optional[int] = ..., horizon: _Optional[int] = ..., static: _Optional[_Iterable[str]] = ..., known: _Optional[_Iterable[str]] = ..., width: _Optional[int] = ..., heads: _Optional[int] = ..., epochs: _Optional[int] = ..., patience: _Optional[int] = ..., batch_size: _Optional[int] = ..., learning_rate: _Optional[float] = ..., dropout: _Optional[float] = ..., test_share: _Optional[float] = ...) -> None: ...

class VolatilityReport(_message.Message):
    __slots__ = ("scores", "origins", "start_time", "fans", "static_inputs", "past_inputs", "future_inputs", "attention", "losses")
    SCORES_FIELD_NUMBER: _ClassVar[int]
    ORIGINS_FIELD_NUMBER: _ClassVar[int]
    START_TIME_FIELD_NUMBER: _ClassVar[int]
    FANS_FIELD_NUMBER: _ClassVar[int]
    STATIC_INPUTS_FIELD_NUMBER: _ClassVar[int]
    PAST_INPUTS_FIELD_NUMBER: _ClassVar[int]
    FUTURE_INPUTS_FIELD_NUMBER: _ClassVar[int]
    ATTENTION_FIELD_NUMBER: _ClassVar[int]
    LOSSES_FIELD_NUMBER: _ClassVar[int]
    scores: _containers.RepeatedCompositeFieldContainer[VolatilityScore]
    origins: int
    start_time: _timestamp_pb2.Timestamp
    fans: _containers.RepeatedCompositeFieldContainer[Fan]
    static_inputs: _containers.RepeatedCompositeFieldContainer[SelectionWeight]
    past_inputs: _containers.RepeatedCompositeFieldContainer[SelectionWeight]
    future_inputs: _containers.RepeatedCompositeFieldContainer[SelectionWeight]
    attention: _containers.RepeatedScalarFieldContainer[float]
    losses: _curves_pb2.Losses
    def __init__(self, scores: _Optional[_Iterable[_Union[VolatilityScore, _Mapping]]] = ..., origins: _Optional[int] = ..., start_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., fans: _Optional[_Iterable[_Union[Fan, _Mapping]]] = ..., static_inputs: _Optional[_Iterable[_Union[SelectionWeight, _Mapping]]] = ..., past_inputs: _Optional[_Iterable[_Union[SelectionWeight, _Mapping]]] = ..., future_inputs: _Optional[_Iterable[_Union[SelectionWeight, _Mapping]]] = ..., attention: _Optional[_Iterable[float]] = ..., losses: _Optional[_Union[_curves_pb2.Losses, _Mapping]] = ...) -> None: ...

class VolatilityScore(_message.Message):
    __slots__ = ("name", "loss", "quantile_losses", "coverage", "step_losses")
    NAME_FIELD_NUMBER: _ClassVar[int]
    LOSS_FIELD_NUMBER: _ClassVar[int]
    QUANTILE_LOSSES_FIELD_NUMBER: _ClassVar[int]
    COVERAGE_FIELD_NUMBER: _ClassVar[int]
    STEP_LOSSES_FIELD_NUMBER: _ClassVar[int]
    name: str
    loss: float
    quantile_losses: _containers.RepeatedScalarFieldContainer[float]
    coverage: _containers.RepeatedScalarFieldContainer[float]
    step_losses: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, name: _Optional[str] = ..., loss: _Optional[float] = ..., quantile_losses: _Optional[_Iterable[float]] = ..., coverage: _Optional[_Iterable[float]] = ..., step_losses: _Optional[_Iterable[float]] = ...) -> None: ...

class Fan(_message.Message):
    __slots__ = ("symbol", "step", "time", "outcome", "p10", "p50", "p90", "har")
    SYMBOL_FIELD_NUMBER: _ClassVar[int]
    STEP_FIELD_NUMBER: _ClassVar[int]
    TIME_FIELD_NUMBER: _ClassVar[int]
    OUTCOME_FIELD_NUMBER: _ClassVar[int]
    P10_FIELD_NUMBER: _ClassVar[int]
    P50_FIELD_NUMBER: _ClassVar[int]
    P90_FIELD_NUMBER: _ClassVar[int]
    HAR_FIELD_NUMBER: _ClassVar[int]
    symbol: str
    step: int
    time: _containers.RepeatedScalarFieldContainer[int]
    outcome: _containers.RepeatedScalarFieldContainer[float]
    p10: _containers.RepeatedScalarFieldContainer[float]
    p50: _containers.RepeatedScalarFieldContainer[float]
    p90: _containers.RepeatedScalarFieldContainer[float]
    har: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, symbol: _Optional[str] = ..., step: _Optional[int] = ..., time: _Optional[_Iterable[int]] = ..., outcome: _Optional[_Iterable[float]] = ..., p10: _Optional[_Iterable[float]] = ..., p50: _Optional[_Iterable[float]] = ..., p90: _Optional[_Iterable[float]] = ..., har: _Optional[_Iterable[float]] = ...) -> None: ...

class SelectionWeight(_message.Message):
    __slots__ = ("name", "weight")
    NAME_FIELD_NUMBER: _ClassVar[int]
    WEIGHT_FIELD_NUMBER: _ClassVar[int]
    name: str
    weight: float
    def __init__(self, name: _Optional[str] = ..., weight: _Optional[float] = ...) -> None: ...

class VolatilityForecasts(_message.Message):
    __slots__ = ("symbols",)
    SYMBOLS_FIELD_NUMBER: _ClassVar[int]
    symbols: _containers.RepeatedCompositeFieldContainer[SymbolForecasts]
    def __init__(self, symbols: _Optional[_Iterable[_Union[SymbolForecasts, _Mapping]]] = ...) -> None: ...

class SymbolForecasts(_message.Message):
    __slots__ = ("symbol", "time", "step", "p10", "p50", "p90", "in_sample")
    SYMBOL_FIELD_NUMBER: _ClassVar[int]
    TIME_FIELD_NUMBER: _ClassVar[int]
    STEP_FIELD_NUMBER: _ClassVar[int]
    P10_FIELD_NUMBER: _ClassVar[int]
    P50_FIELD_NUMBER: _ClassVar[int]
    P90_FIELD_NUMBER: _ClassVar[int]
    IN_SAMPLE_FIELD_NUMBER: _ClassVar[int]
    symbol: str
    time: _containers.RepeatedScalarFieldContainer[int]
    step: _containers.RepeatedScalarFieldContainer[int]
    p10: _containers.RepeatedScalarFieldContainer[float]
    p50: _containers.RepeatedScalarFieldContainer[float]
    p90: _containers.RepeatedScalarFieldContainer[float]
    in_sample: _containers.RepeatedScalarFieldContainer[bool]
    def __init__(self, symbol: _Optional[str] = ..., time: _Optional[_Iterable[int]] = ..., step: _Optional[_Iterable[int]] = ..., p10: _Optional[_Iterable[float]] = ..., p50: _Optional[_Iterable[float]] = ..., p90: _Optional[_Iterable[float]] = ..., in_sample: _Optional[_Iterable[bool]] = ...) -> None: ...

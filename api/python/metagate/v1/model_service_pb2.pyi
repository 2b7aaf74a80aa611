from metagate.v1 import data_pb2 as _data_pb2
from metagate.v1 import factor_pb2 as _factor_pb2
from metagate.v1 import filter_pb2 as _filter_pb2
from metagate.v1 import report_pb2 as _report_pb2
from metagate.v1 import sentiment_pb2 as _sentiment_pb2
from metagate.v1 import spec_pb2 as _spec_pb2
from metagate.v1 import transformer_pb2 as _transformer_pb2
from metagate.v1 import version_pb2 as _version_pb2
from metagate.v1 import volatility_pb2 as _volatility_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class ExitReason(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    EXIT_REASON_UNSPECIFIED: _ClassVar[ExitReason]
    EXIT_REASON_NO_TRADE: _ClassVar[ExitReason]
    EXIT_REASON_PROFIT: _ClassVar[ExitReason]
    EXIT_REASON_STOP: _ClassVar[ExitReason]
    EXIT_REASON_TIME: _ClassVar[ExitReason]
    EXIT_REASON_GIVEN: _ClassVar[ExitReason]
EXIT_REASON_UNSPECIFIED: ExitReason
EXIT_REASON_NO_TRADE: ExitReason
EXIT_REASON_PROFIT: ExitReason
EXIT_REASON_STOP: ExitReason
EXIT_REASON_TIME: ExitReason
EXIT_REASON_GIVEN: ExitReason

class TrainRequest(_message.Message):
    __slots__ = ("model", "spec", "data", "request_id", "include_trades")
    MODEL_FIELD_NUMBER: _ClassVar[int]
    SPEC_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    INCLUDE_TRADES_FIELD_NUMBER: _ClassVar[int]
    model: str
    spec: _spec_pb2.Spec
    data: _data_pb2.Dataset
    request_id: str
    include_trades: bool
    def __init__(self, model: _Optional[str] = ..., spec: _Optional[_Union[_spec_pb2.Spec, _Mapping]] = ..., data: _Optional[_Union[_data_pb2.Dataset, _Mapping]] = ..., request_id: _Optional[str] = ..., include_trades: bool = ...) -> None: ...

class TrainResponse(_message.Message):
    __slots__ = ("progress", "result")
    PROGRESS_FIELD_NUMBER: _ClassVar[int]
    RESULT_FIELD_NUMBER: _ClassVar[int]
    progress: Progress
    result: TrainResult
    def __init__(self, progress: _Optional[_Union[Progress, _Mapping]] = ..., result: _Optional[_Union[TrainResult, _Mapping]] = ...) -> None: ...

class Progress(_message.Message):
    __slots__ = ("job", "stage", "fraction")
    JOB_FIELD_NUMBER: _ClassVar[int]
    STAGE_FIELD_NUMBER: _ClassVar[int]
    FRACTION_FIELD_NUMBER: _ClassVar[int]
    job: str
    stage: str
    fraction: float
    def __init__(self, job: _Optional[str] = ..., stage: _Optional[str] = ..., fraction: _Optional[float] = ...) -> None: ...

class TrainResult(_message.Message):
    __slots__ = ("model", "version", "verdict", "promotion", "contract", "report", "trades")
    MODEL_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    VERDICT_FIELD_NUMBER: _ClassVar[int]
    PROMOTION_FIELD_NUMBER: _ClassVar[int]
    CONTRACT_FIELD_NUMBER: _ClassVar[int]
    REPORT_FIELD_NUMBER: _ClassVar[int]
    TRADES_FIELD_NUMBER: _ClassVar[int]
    model: str
    version: int
    verdict: _report_pb2.Verdict
    promotion: _version_pb2.Promotion
    contract: _version_pb2.Contract
    report: _report_pb2.Report
    trades: ScoredTrades
    def __init__(self, model: _Optional[str] = ..., version: _Optional[int] = ..., verdict: _Optional[_Union[_report_pb2.Verdict, str]] = ..., promotion: _Optional[_Union[_version_pb2.Promotion, _Mapping]] = ..., contract: _Optional[_Union[_version_pb2.Contract, _Mapping]] = ..., report: _Optional[_Union[_report_pb2.Report, _Mapping]] = ..., trades: _Optional[_Union[ScoredTrades, _Mapping]] = ...) -> None: ...

class ScoredTrades(_message.Message):
    __slots__ = ("time", "symbol", "side", "meta_probability", "approved", "exit_time", "net_return", "window", "trade_id")
    TIME_FIELD_NUMBER: _ClassVar[int]
    SYMBOL_FIELD_NUMBER: _ClassVar[int]
    SIDE_FIELD_NUMBER: _ClassVar[int]
    META_PROBABILITY_FIELD_NUMBER: _ClassVar[int]
    APPROVED_FIELD_NUMBER: _ClassVar[int]
    EXIT_TIME_FIELD_NUMBER: _ClassVar[int]
    NET_RETURN_FIELD_NUMBER: _ClassVar[int]
    WINDOW_FIELD_NUMBER: _ClassVar[int]
    TRADE_ID_FIELD_NUMBER: _ClassVar[int]
    time: _containers.RepeatedScalarFieldContainer[int]
    symbol: _containers.RepeatedScalarFieldContainer[str]
    side: _containers.RepeatedScalarFieldContainer[int]
    meta_probability: _containers.RepeatedScalarFieldContainer[float]
    approved: _containers.RepeatedScalarFieldContainer[bool]
    exit_time: _containers.RepeatedScalarFieldContainer[int]
    net_return: _containers.RepeatedScalarFieldContainer[float]
    window: _containers.RepeatedScalarFieldContainer[int]
    trade_id: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, time: _Optional[_Iterable[int]] = ..., symbol: _Optional[_Iterable[str]] = ..., side: _Optional[_Iterable[int]] = ..., meta_probability: _Optional[_Iterable[float]] = ..., approved: _Optional[_Iterable[bool]] = ..., exit_time: _Optional[_Iterable[int]] = ..., net_return: _Optional[_Iterable[float]] = ..., window: _Optional[_Iterable[int]] = ..., trade_id: _Optional[_Iterable[str]] = ...) -> None: ...

class LabelRequest(_message.Message):
    __slots__ = ("spec", "data")
    SPEC_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    spec: _spec_pb2.Spec
    data: _data_pb2.Dataset
    def __init__(self, spec: _Optional[_Union[_spec_pb2.Spec, _Mapping]] = ..., data: _Optional[_Union[_data_pb2.Dataset, _Mapping]] = ...) -> None: ...

class LabelResponse(_message.Message):
    __slots__ = ("labels", "unmatched_trades")
    LABELS_FIELD_NUMBER: _ClassVar[int]
    UNMATCHED_TRADES_FIELD_NUMBER: _ClassVar[int]
    labels: _containers.RepeatedCompositeFieldContainer[Labels]
    unmatched_trades: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, labels: _Optional[_Iterable[_Union[Labels, _Mapping]]] = ..., unmatched_trades: _Optional[_Iterable[str]] = ...) -> None: ...

class Labels(_message.Message):
    __slots__ = ("symbol", "time", "close", "trend", "t_value", "horizon", "sigma", "exit_reason", "exit_time", "gross_return", "meta_label", "trade_id")
    SYMBOL_FIELD_NUMBER: _ClassVar[int]
    TIME_FIELD_NUMBER: _ClassVar[int]
    CLOSE_FIELD_NUMBER: _ClassVar[int]
    TREND_FIELD_NUMBER: _ClassVar[int]
    T_VALUE_FIELD_NUMBER: _ClassVar[int]
    HORIZON_FIELD_NUMBER: _ClassVar[int]
    SIGMA_FIELD_NUMBER: _ClassVar[int]
    EXIT_REASON_FIELD_NUMBER: _ClassVar[int]
    EXIT_TIME_FIELD_NUMBER: _ClassVar[int]
    GROSS_RETURN_FIELD_NUMBER: _ClassVar[int]
    META_LABEL_FIELD_NUMBER: _ClassVar[int]
    TRADE_ID_FIELD_NUMBER: _ClassVar[int]
    symbol: str
    time: _containers.RepeatedScalarFieldContainer[int]
    close: _containers.RepeatedScalarFieldContainer[float]
    trend: _containers.RepeatedScalarFieldContainer[int]
    t_value: _containers.RepeatedScalarFieldContainer[float]
    horizon: _containers.RepeatedScalarFieldContainer[int]
    sigma: _containers.RepeatedScalarFieldContainer[float]
    exit_reason: _containers.RepeatedScalarFieldContainer[ExitReason]
    exit_time: _containers.RepeatedScalarFieldContainer[int]
    gross_return: _containers.RepeatedScalarFieldContainer[float]
    meta_label: _containers.RepeatedScalarFieldContainer[int]
    trade_id: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, symbol: _Optional[str] = ..., time: _Optional[_Iterable[int]] = ..., close: _Optional[_Iterable[float]] = ..., trend: _Optional[_Iterable[int]] = ..., t_value: _Optional[_Iterable[float]] = ..., horizon: _Optional[_Iterable[int]] = ..., sigma: _Optional[_Iterable[float]] = ..., exit_reason: _Optional[_Iterable[_Union[ExitReason, str]]] = ..., exit_time: _Optional[_Iterable[int]] = ..., gross_return: _Optional[_Iterable[float]] = ..., meta_label: _Optional[_Iterable[int]] = ..., trade_id: _Optional[_Iterable[str]] = ...) -> None: ...

class PredictRequest(_message.Message):
    __slots__ = ("model", "version", "data")
    MODEL_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    model: str
    version: str
    data: _data_pb2.Dataset
    def __init__(self, model: _Optional[str] = ..., version: _Optional[str] = ..., data: _Optional[_Union[_data_pb2.Dataset, _Mapping]] = ...) -> None: ...

class PredictResponse(_message.Message):
    __slots__ = ("model", "version", "gate", "volatility", "factor", "sentiment")
    MODEL_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    GATE_FIELD_NUMBER: _ClassVar[int]
    VOLATILITY_FIELD_NUMBER: _ClassVar[int]
    FACTOR_FIELD_NUMBER: _ClassVar[int]
    SENTIMENT_FIELD_NUMBER: _ClassVar[int]
    model: str
    version: int
    gate: GatePredictions
    volatility: _volatility_pb2.VolatilityForecasts
    factor: _factor_pb2.FactorPredictions
    sentiment: _sentiment_pb2.SentimentPredictions
    def __init__(self, model: _Optional[str] = ..., version: _Optional[int] = ..., gate: _Optional[_Union[GatePredictions, _Mapping]] = ..., volatility: _Optional[_Union[_volatility_pb2.VolatilityForecasts, _Mapping]] = ..., factor: _Optional[_Union[_factor_pb2.FactorPredictions, _Mapping]] = ..., sentiment: _Optional[_Union[_sentiment_pb2.SentimentPredictions, _Mapping]] = ...) -> None: ...

class GatePredictions(_message.Message):
    __slots__ = ("decisions", "unmatched_trades")
    DECISIONS_FIELD_NUMBER: _ClassVar[int]
    UNMATCHED_TRADES_FIELD_NUMBER: _ClassVar[int]
    decisions: _containers.RepeatedCompositeFieldContainer[Decisions]
    unmatched_trades: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, decisions: _Optional[_Iterable[_Union[Decisions, _Mapping]]] = ..., unmatched_trades: _Optional[_Iterable[str]] = ...) -> None: ...

class Decisions(_message.Message):
    __slots__ = ("symbol", "time", "primary_signal", "primary_probability", "meta_probability", "signal", "reason", "in_sample", "trade_id", "plans")
    SYMBOL_FIELD_NUMBER: _ClassVar[int]
    TIME_FIELD_NUMBER: _ClassVar[int]
    PRIMARY_SIGNAL_FIELD_NUMBER: _ClassVar[int]
    PRIMARY_PROBABILITY_FIELD_NUMBER: _ClassVar[int]
    META_PROBABILITY_FIELD_NUMBER: _ClassVar[int]
    SIGNAL_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    IN_SAMPLE_FIELD_NUMBER: _ClassVar[int]
    TRADE_ID_FIELD_NUMBER: _ClassVar[int]
    PLANS_FIELD_NUMBER: _ClassVar[int]
    symbol: str
    time: _containers.RepeatedScalarFieldContainer[int]
    primary_signal: _containers.RepeatedScalarFieldContainer[int]
    primary_probability: _containers.RepeatedScalarFieldContainer[float]
    meta_probability: _containers.RepeatedScalarFieldContainer[float]
    signal: _containers.RepeatedScalarFieldContainer[int]
    reason: _containers.RepeatedScalarFieldContainer[_filter_pb2.Reason]
    in_sample: _containers.RepeatedScalarFieldContainer[bool]
    trade_id: _containers.RepeatedScalarFieldContainer[str]
    plans: _transformer_pb2.Plans
    def __init__(self, symbol: _Optional[str] = ..., time: _Optional[_Iterable[int]] = ..., primary_signal: _Optional[_Iterable[int]] = ..., primary_probability: _Optional[_Iterable[float]] = ..., meta_probability: _Optional[_Iterable[float]] = ..., signal: _Optional[_Iterable[int]] = ..., reason: _Optional[_Iterable[_Union[_filter_pb2.Reason, str]]] = ..., in_sample: _Optional[_Iterable[bool]] = ..., trade_id: _Optional[_Iterable[str]] = ..., plans: _Optional[_Union[_transformer_pb2.Plans, _Mapping]] = ...) -> None: ...

class FilterStreamRequest(_message.Message):
    __slots__ = ("bars", "order")
    BARS_FIELD_NUMBER: _ClassVar[int]
    ORDER_FIELD_NUMBER: _ClassVar[int]
    bars: _data_pb2.Bars
    order: _filter_pb2.FilterRequest
    def __init__(self, bars: _Optional[_Union[_data_pb2.Bars, _Mapping]] = ..., order: _Optional[_Union[_filter_pb2.FilterRequest, _Mapping]] = ...) -> None: ...

class FilterStreamResponse(_message.Message):
    __slots__ = ("decision", "error")
    DECISION_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    decision: _filter_pb2.FilterResponse
    error: Error
    def __init__(self, decision: _Optional[_Union[_filter_pb2.FilterResponse, _Mapping]] = ..., error: _Optional[_Union[Error, _Mapping]] = ...) -> None: ...

class Error(_message.Message):
    __slots__ = ("code", "message")
    CODE_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    code: int
    message: str
    def __init__(self, code: _Optional[int] = ..., message: _Optional[str] = ...) -> None: ...

class ReportOutcomeRequest(_message.Message):
    __slots__ = ("model", "version", "order_id", "meta_probability", "net_return")
    MODEL_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    ORDER_ID_FIELD_NUMBER: _ClassVar[int]
    META_PROBABILITY_FIELD_NUMBER: _ClassVar[int]
    NET_RETURN_FIELD_NUMBER: _ClassVar[int]
    model: str
    version: int
    order_id: str
    meta_probability: float
    net_return: float
    def __init__(self, model: _Optional[str] = ..., version: _Optional[int] = ..., order_id: _Optional[str] = ..., meta_probability: _Optional[float] = ..., net_return: _Optional[float] = ...) -> None: ...

class ReportOutcomeResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

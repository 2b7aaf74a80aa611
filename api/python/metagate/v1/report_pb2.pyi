from google.protobuf import timestamp_pb2 as _timestamp_pb2
from metagate.v1 import curves_pb2 as _curves_pb2
from metagate.v1 import factor_pb2 as _factor_pb2
from metagate.v1 import sentiment_pb2 as _sentiment_pb2
from metagate.v1 import transformer_pb2 as _transformer_pb2
from metagate.v1 import volatility_pb2 as _volatility_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Verdict(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    VERDICT_UNSPECIFIED: _ClassVar[Verdict]
    VERDICT_EDGE: _ClassVar[Verdict]
    VERDICT_NO_EDGE: _ClassVar[Verdict]
    VERDICT_TOO_LITTLE_DATA: _ClassVar[Verdict]
VERDICT_UNSPECIFIED: Verdict
VERDICT_EDGE: Verdict
VERDICT_NO_EDGE: Verdict
VERDICT_TOO_LITTLE_DATA: Verdict

class Report(_message.Message):
    __slots__ = ("verdict", "summary", "notes", "gate", "volatility", "factor", "sentiment")
    VERDICT_FIELD_NUMBER: _ClassVar[int]
    SUMMARY_FIELD_NUMBER: _ClassVar[int]
    NOTES_FIELD_NUMBER: _ClassVar[int]
    GATE_FIELD_NUMBER: _ClassVar[int]
    VOLATILITY_FIELD_NUMBER: _ClassVar[int]
    FACTOR_FIELD_NUMBER: _ClassVar[int]
    SENTIMENT_FIELD_NUMBER: _ClassVar[int]
    verdict: Verdict
    summary: str
    notes: _containers.RepeatedScalarFieldContainer[str]
    gate: GateReport
    volatility: _volatility_pb2.VolatilityReport
    factor: _factor_pb2.FactorReport
    sentiment: _sentiment_pb2.SentimentReport
    def __init__(self, verdict: _Optional[_Union[Verdict, str]] = ..., summary: _Optional[str] = ..., notes: _Optional[_Iterable[str]] = ..., gate: _Optional[_Union[GateReport, _Mapping]] = ..., volatility: _Optional[_Union[_volatility_pb2.VolatilityReport, _Mapping]] = ..., factor: _Optional[_Union[_factor_pb2.FactorReport, _Mapping]] = ..., sentiment: _Optional[_Union[_sentiment_pb2.SentimentReport, _Mapping]] = ...) -> None: ...

class GateReport(_message.Message):
    __slots__ = ("edge", "unfiltered", "filtered", "late", "baselines", "cost", "cost_estimated", "threshold", "f1_threshold", "suspected_leaks", "primary", "meta", "thresholds", "equity", "losses", "regime_path", "windows", "symbols", "regimes", "primary_importance", "meta_importance", "search", "plan", "attribution")
    EDGE_FIELD_NUMBER: _ClassVar[int]
    UNFILTERED_FIELD_NUMBER: _ClassVar[int]
    FILTERED_FIELD_NUMBER: _ClassVar[int]
    LATE_FIELD_NUMBER: _ClassVar[int]
    BASELINES_FIELD_NUMBER: _ClassVar[int]
    COST_FIELD_NUMBER: _ClassVar[int]
    COST_ESTIMATED_FIELD_NUMBER: _ClassVar[int]
    THRESHOLD_FIELD_NUMBER: _ClassVar[int]
    F1_THRESHOLD_FIELD_NUMBER: _ClassVar[int]
    SUSPECTED_LEAKS_FIELD_NUMBER: _ClassVar[int]
    PRIMARY_FIELD_NUMBER: _ClassVar[int]
    META_FIELD_NUMBER: _ClassVar[int]
    THRESHOLDS_FIELD_NUMBER: _ClassVar[int]
    EQUITY_FIELD_NUMBER: _ClassVar[int]
    LOSSES_FIELD_NUMBER: _ClassVar[int]
    REGIME_PATH_FIELD_NUMBER: _ClassVar[int]
    WINDOWS_FIELD_NUMBER: _ClassVar[int]
    SYMBOLS_FIELD_NUMBER: _ClassVar[int]
    REGIMES_FIELD_NUMBER: _ClassVar[int]
    PRIMARY_IMPORTANCE_FIELD_NUMBER: _ClassVar[int]
    META_IMPORTANCE_FIELD_NUMBER: _ClassVar[int]
    SEARCH_FIELD_NUMBER: _ClassVar[int]
    PLAN_FIELD_NUMBER: _ClassVar[int]
    ATTRIBUTION_FIELD_NUMBER: _ClassVar[int]
    edge: EdgeTest
    unfiltered: Performance
    filtered: Performance
    late: Performance
    baselines: _containers.RepeatedCompositeFieldContainer[Performance]
    cost: float
    cost_estimated: bool
    threshold: float
    f1_threshold: float
    suspected_leaks: _containers.RepeatedScalarFieldContainer[str]
    primary: Classification
    meta: Classification
    thresholds: _containers.RepeatedCompositeFieldContainer[ThresholdPoint]
    equity: Equity
    losses: _curves_pb2.Losses
    regime_path: RegimePath
    windows: _containers.RepeatedCompositeFieldContainer[Slice]
    symbols: _containers.RepeatedCompositeFieldContainer[Slice]
    regimes: _containers.RepeatedCompositeFieldContainer[Slice]
    primary_importance: Importance
    meta_importance: Importance
    search: _containers.RepeatedCompositeFieldContainer[Trial]
    plan: _transformer_pb2.PlanReport
    attribution: _factor_pb2.Attribution
    def __init__(self, edge: _Optional[_Union[EdgeTest, _Mapping]] = ..., unfiltered: _Optional[_Union[Performance, _Mapping]] = ..., filtered: _Optional[_Union[Performance, _Mapping]] = ..., late: _Optional[_Union[Performance, _Mapping]] = ..., baselines: _Optional[_Iterable[_Union[Performance, _Mapping]]] = ..., cost: _Optional[float] = ..., cost_estimated: bool = ..., threshold: _Optional[float] = ..., f1_threshold: _Optional[float] = ..., suspected_leaks: _Optional[_Iterable[str]] = ..., primary: _Optional[_Union[Classification, _Mapping]] = ..., meta: _Optional[_Union[Classification, _Mapping]] = ..., thresholds: _Optional[_Iterable[_Union[ThresholdPoint, _Mapping]]] = ..., equity: _Optional[_Union[Equity, _Mapping]] = ..., losses: _Optional[_Union[_curves_pb2.Losses, _Mapping]] = ..., regime_path: _Optional[_Union[RegimePath, _Mapping]] = ..., windows: _Optional[_Iterable[_Union[Slice, _Mapping]]] = ..., symbols: _Optional[_Iterable[_Union[Slice, _Mapping]]] = ..., regimes: _Optional[_Iterable[_Union[Slice, _Mapping]]] = ..., primary_importance: _Optional[_Union[Importance, _Mapping]] = ..., meta_importance: _Optional[_Union[Importance, _Mapping]] = ..., search: _Optional[_Iterable[_Union[Trial, _Mapping]]] = ..., plan: _Optional[_Union[_transformer_pb2.PlanReport, _Mapping]] = ..., attribution: _Optional[_Union[_factor_pb2.Attribution, _Mapping]] = ...) -> None: ...

class EdgeTest(_message.Message):
    __slots__ = ("t_statistic", "p_value", "required_p_value", "tries", "deflated_sharpe", "break_even_cost", "gain_over_primary")
    T_STATISTIC_FIELD_NUMBER: _ClassVar[int]
    P_VALUE_FIELD_NUMBER: _ClassVar[int]
    REQUIRED_P_VALUE_FIELD_NUMBER: _ClassVar[int]
    TRIES_FIELD_NUMBER: _ClassVar[int]
    DEFLATED_SHARPE_FIELD_NUMBER: _ClassVar[int]
    BREAK_EVEN_COST_FIELD_NUMBER: _ClassVar[int]
    GAIN_OVER_PRIMARY_FIELD_NUMBER: _ClassVar[int]
    t_statistic: float
    p_value: float
    required_p_value: float
    tries: int
    deflated_sharpe: float
    break_even_cost: float
    gain_over_primary: float
    def __init__(self, t_statistic: _Optional[float] = ..., p_value: _Optional[float] = ..., required_p_value: _Optional[float] = ..., tries: _Optional[int] = ..., deflated_sharpe: _Optional[float] = ..., break_even_cost: _Optional[float] = ..., gain_over_primary: _Optional[float] = ...) -> None: ...

class Performance(_message.Message):
    __slots__ = ("name", "trades", "precision", "recall", "f1", "mean_return", "sharpe", "annual_sharpe")
    NAME_FIELD_NUMBER: _ClassVar[int]
    TRADES_FIELD_NUMBER: _ClassVar[int]
    PRECISION_FIELD_NUMBER: _ClassVar[int]
    RECALL_FIELD_NUMBER: _ClassVar[int]
    F1_FIELD_NUMBER: _ClassVar[int]
    MEAN_RETURN_FIELD_NUMBER: _ClassVar[int]
    SHARPE_FIELD_NUMBER: _ClassVar[int]
    ANNUAL_SHARPE_FIELD_NUMBER: _ClassVar[int]
    name: str
    trades: int
    precision: float
    recall: float
    f1: float
    mean_return: float
    sharpe: float
    annual_sharpe: float
    def __init__(self, name: _Optional[str] = ..., trades: _Optional[int] = ..., precision: _Optional[float] = ..., recall: _Optional[float] = ..., f1: _Optional[float] = ..., mean_return: _Optional[float] = ..., sharpe: _Optional[float] = ..., annual_sharpe: _Optional[float] = ...) -> None: ...

class Classification(_message.Message):
    __slots__ = ("roc_auc", "pr_auc", "log_loss", "accuracy", "confusion", "roc", "precision_recall", "calibration", "training_roc_auc")
    ROC_AUC_FIELD_NUMBER: _ClassVar[int]
    PR_AUC_FIELD_NUMBER: _ClassVar[int]
    LOG_LOSS_FIELD_NUMBER: _ClassVar[int]
    ACCURACY_FIELD_NUMBER: _ClassVar[int]
    CONFUSION_FIELD_NUMBER: _ClassVar[int]
    ROC_FIELD_NUMBER: _ClassVar[int]
    PRECISION_RECALL_FIELD_NUMBER: _ClassVar[int]
    CALIBRATION_FIELD_NUMBER: _ClassVar[int]
    TRAINING_ROC_AUC_FIELD_NUMBER: _ClassVar[int]
    roc_auc: float
    pr_auc: float
    log_loss: float
    accuracy: float
    confusion: Confusion
    roc: _curves_pb2.Curve
    precision_recall: _curves_pb2.Curve
    calibration: _curves_pb2.Curve
    training_roc_auc: float
    def __init__(self, roc_auc: _Optional[float] = ..., pr_auc: _Optional[float] = ..., log_loss: _Optional[float] = ..., accuracy: _Optional[float] = ..., confusion: _Optional[_Union[Confusion, _Mapping]] = ..., roc: _Optional[_Union[_curves_pb2.Curve, _Mapping]] = ..., precision_recall: _Optional[_Union[_curves_pb2.Curve, _Mapping]] = ..., calibration: _Optional[_Union[_curves_pb2.Curve, _Mapping]] = ..., training_roc_auc: _Optional[float] = ...) -> None: ...

class Confusion(_message.Message):
    __slots__ = ("true_positive", "false_positive", "false_negative", "true_negative")
    TRUE_POSITIVE_FIELD_NUMBER: _ClassVar[int]
    FALSE_POSITIVE_FIELD_NUMBER: _ClassVar[int]
    FALSE_NEGATIVE_FIELD_NUMBER: _ClassVar[int]
    TRUE_NEGATIVE_FIELD_NUMBER: _ClassVar[int]
    true_positive: int
    false_positive: int
    false_negative: int
    true_negative: int
    def __init__(self, true_positive: _Optional[int] = ..., false_positive: _Optional[int] = ..., false_negative: _Optional[int] = ..., true_negative: _Optional[int] = ...) -> None: ...

class ThresholdPoint(_message.Message):
    __slots__ = ("threshold", "performance")
    THRESHOLD_FIELD_NUMBER: _ClassVar[int]
    PERFORMANCE_FIELD_NUMBER: _ClassVar[int]
    threshold: float
    performance: Performance
    def __init__(self, threshold: _Optional[float] = ..., performance: _Optional[_Union[Performance, _Mapping]] = ...) -> None: ...

class Equity(_message.Message):
    __slots__ = ("time", "unfiltered", "filtered")
    TIME_FIELD_NUMBER: _ClassVar[int]
    UNFILTERED_FIELD_NUMBER: _ClassVar[int]
    FILTERED_FIELD_NUMBER: _ClassVar[int]
    time: _containers.RepeatedScalarFieldContainer[int]
    unfiltered: _containers.RepeatedScalarFieldContainer[float]
    filtered: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, time: _Optional[_Iterable[int]] = ..., unfiltered: _Optional[_Iterable[float]] = ..., filtered: _Optional[_Iterable[float]] = ...) -> None: ...

class RegimePath(_message.Message):
    __slots__ = ("symbol", "time", "close", "regime")
    SYMBOL_FIELD_NUMBER: _ClassVar[int]
    TIME_FIELD_NUMBER: _ClassVar[int]
    CLOSE_FIELD_NUMBER: _ClassVar[int]
    REGIME_FIELD_NUMBER: _ClassVar[int]
    symbol: str
    time: _containers.RepeatedScalarFieldContainer[int]
    close: _containers.RepeatedScalarFieldContainer[float]
    regime: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, symbol: _Optional[str] = ..., time: _Optional[_Iterable[int]] = ..., close: _Optional[_Iterable[float]] = ..., regime: _Optional[_Iterable[int]] = ...) -> None: ...

class Slice(_message.Message):
    __slots__ = ("name", "start_time", "end_time", "unfiltered", "filtered", "hit_rate", "hit_rate_low", "hit_rate_high")
    NAME_FIELD_NUMBER: _ClassVar[int]
    START_TIME_FIELD_NUMBER: _ClassVar[int]
    END_TIME_FIELD_NUMBER: _ClassVar[int]
    UNFILTERED_FIELD_NUMBER: _ClassVar[int]
    FILTERED_FIELD_NUMBER: _ClassVar[int]
    HIT_RATE_FIELD_NUMBER: _ClassVar[int]
    HIT_RATE_LOW_FIELD_NUMBER: _ClassVar[int]
    HIT_RATE_HIGH_FIELD_NUMBER: _ClassVar[int]
    name: str
    start_time: _timestamp_pb2.Timestamp
    end_time: _timestamp_pb2.Timestamp
    unfiltered: Performance
    filtered: Performance
    hit_rate: float
    hit_rate_low: float
    hit_rate_high: float
    def __init__(self, name: _Optional[str] = ..., start_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., end_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., unfiltered: _Optional[_Union[Performance, _Mapping]] = ..., filtered: _Optional[_Union[Performance, _Mapping]] = ..., hit_rate: _Optional[float] = ..., hit_rate_low: _Optional[float] = ..., hit_rate_high: _Optional[float] = ...) -> None: ...

class Importance(_message.Message):
    __slots__ = ("features", "clusters", "correlation")
    FEATURES_FIELD_NUMBER: _ClassVar[int]
    CLUSTERS_FIELD_NUMBER: _ClassVar[int]
    CORRELATION_FIELD_NUMBER: _ClassVar[int]
    features: _containers.RepeatedCompositeFieldContainer[FeatureImportance]
    clusters: _containers.RepeatedCompositeFieldContainer[ClusterImportance]
    correlation: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, features: _Optional[_Iterable[_Union[FeatureImportance, _Mapping]]] = ..., clusters: _Optional[_Iterable[_Union[ClusterImportance, _Mapping]]] = ..., correlation: _Optional[_Iterable[float]] = ...) -> None: ...

class FeatureImportance(_message.Message):
    __slots__ = ("name", "mdi", "mdi_deviation", "permutation", "permutation_deviation", "cluster", "memberships", "selection_weight", "regime_selection_weights", "regime_permutations")
    NAME_FIELD_NUMBER: _ClassVar[int]
    MDI_FIELD_NUMBER: _ClassVar[int]
    MDI_DEVIATION_FIELD_NUMBER: _ClassVar[int]
    PERMUTATION_FIELD_NUMBER: _ClassVar[int]
    PERMUTATION_DEVIATION_FIELD_NUMBER: _ClassVar[int]
    CLUSTER_FIELD_NUMBER: _ClassVar[int]
    MEMBERSHIPS_FIELD_NUMBER: _ClassVar[int]
    SELECTION_WEIGHT_FIELD_NUMBER: _ClassVar[int]
    REGIME_SELECTION_WEIGHTS_FIELD_NUMBER: _ClassVar[int]
    REGIME_PERMUTATIONS_FIELD_NUMBER: _ClassVar[int]
    name: str
    mdi: float
    mdi_deviation: float
    permutation: float
    permutation_deviation: float
    cluster: int
    memberships: _containers.RepeatedScalarFieldContainer[float]
    selection_weight: float
    regime_selection_weights: _containers.RepeatedScalarFieldContainer[float]
    regime_permutations: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, name: _Optional[str] = ..., mdi: _Optional[float] = ..., mdi_deviation: _Optional[float] = ..., permutation: _Optional[float] = ..., permutation_deviation: _Optional[float] = ..., cluster: _Optional[int] = ..., memberships: _Optional[_Iterable[float]] = ..., selection_weight: _Optional[float] = ..., regime_selection_weights: _Optional[_Iterable[float]] = ..., regime_permutations: _Optional[_Iterable[float]] = ...) -> None: ...

class ClusterImportance(_message.Message):
    __slots__ = ("features", "mdi", "permutation", "permutation_deviation")
    FEATURES_FIELD_NUMBER: _ClassVar[int]
    MDI_FIELD_NUMBER: _ClassVar[int]
    PERMUTATION_FIELD_NUMBER: _ClassVar[int]
    PERMUTATION_DEVIATION_FIELD_NUMBER: _ClassVar[int]
    features: _containers.RepeatedScalarFieldContainer[str]
    mdi: float
    permutation: float
    permutation_deviation: float
    def __init__(self, features: _Optional[_Iterable[str]] = ..., mdi: _Optional[float] = ..., permutation: _Optional[float] = ..., permutation_deviation: _Optional[float] = ...) -> None: ...

class Trial(_message.Message):
    __slots__ = ("settings", "measure", "score", "chosen")
    SETTINGS_FIELD_NUMBER: _ClassVar[int]
    MEASURE_FIELD_NUMBER: _ClassVar[int]
    SCORE_FIELD_NUMBER: _ClassVar[int]
    CHOSEN_FIELD_NUMBER: _ClassVar[int]
    settings: str
    measure: str
    score: float
    chosen: bool
    def __init__(self, settings: _Optional[str] = ..., measure: _Optional[str] = ..., score: _Optional[float] = ..., chosen: bool = ...) -> None: ...

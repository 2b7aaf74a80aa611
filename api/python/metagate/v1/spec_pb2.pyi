from google.protobuf import duration_pb2 as _duration_pb2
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

class Kind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    KIND_UNSPECIFIED: _ClassVar[Kind]
    KIND_GATE: _ClassVar[Kind]
    KIND_VOLATILITY: _ClassVar[Kind]
    KIND_FACTOR: _ClassVar[Kind]
    KIND_SENTIMENT: _ClassVar[Kind]

class Promote(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    PROMOTE_UNSPECIFIED: _ClassVar[Promote]
    PROMOTE_EARNED: _ClassVar[Promote]
    PROMOTE_NEVER: _ClassVar[Promote]
    PROMOTE_ALWAYS: _ClassVar[Promote]

class Returns(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    RETURNS_UNSPECIFIED: _ClassVar[Returns]
    RETURNS_RELATIVE: _ClassVar[Returns]
    RETURNS_DIFFERENCE: _ClassVar[Returns]

class Primary(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    PRIMARY_UNSPECIFIED: _ClassVar[Primary]
    PRIMARY_FOREST: _ClassVar[Primary]
    PRIMARY_OWN: _ClassVar[Primary]
    PRIMARY_LOGISTIC: _ClassVar[Primary]
    PRIMARY_LDA: _ClassVar[Primary]
    PRIMARY_QDA: _ClassVar[Primary]
    PRIMARY_NEIGHBOURS: _ClassVar[Primary]
    PRIMARY_CENTROID: _ClassVar[Primary]
    PRIMARY_SVM: _ClassVar[Primary]
    PRIMARY_TRANSFORMER: _ClassVar[Primary]

class Meta(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    META_UNSPECIFIED: _ClassVar[Meta]
    META_FOREST: _ClassVar[Meta]
    META_VSN: _ClassVar[Meta]
    META_LOGISTIC: _ClassVar[Meta]
    META_LDA: _ClassVar[Meta]
    META_QDA: _ClassVar[Meta]
    META_NEIGHBOURS: _ClassVar[Meta]
    META_CENTROID: _ClassVar[Meta]
    META_SVM: _ClassVar[Meta]

class Criterion(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    CRITERION_UNSPECIFIED: _ClassVar[Criterion]
    CRITERION_ENTROPY: _ClassVar[Criterion]
    CRITERION_GINI: _ClassVar[Criterion]
    CRITERION_MISCLASSIFICATION: _ClassVar[Criterion]

class Optimizer(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    OPTIMIZER_UNSPECIFIED: _ClassVar[Optimizer]
    OPTIMIZER_ADAM: _ClassVar[Optimizer]
    OPTIMIZER_SGD: _ClassVar[Optimizer]

class Objective(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    OBJECTIVE_UNSPECIFIED: _ClassVar[Objective]
    OBJECTIVE_SHARPE: _ClassVar[Objective]
    OBJECTIVE_F1: _ClassVar[Objective]
    OBJECTIVE_MIN_PRECISION: _ClassVar[Objective]
    OBJECTIVE_FIXED: _ClassVar[Objective]

class Selection(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    SELECTION_UNSPECIFIED: _ClassVar[Selection]
    SELECTION_CLUSTER_IMPORTANCE: _ClassVar[Selection]
    SELECTION_CORRELATION: _ClassVar[Selection]
KIND_UNSPECIFIED: Kind
KIND_GATE: Kind
KIND_VOLATILITY: Kind
KIND_FACTOR: Kind
KIND_SENTIMENT: Kind
PROMOTE_UNSPECIFIED: Promote
PROMOTE_EARNED: Promote
PROMOTE_NEVER: Promote
PROMOTE_ALWAYS: Promote
RETURNS_UNSPECIFIED: Returns
RETURNS_RELATIVE: Returns
RETURNS_DIFFERENCE: Returns
PRIMARY_UNSPECIFIED: Primary
PRIMARY_FOREST: Primary
PRIMARY_OWN: Primary
PRIMARY_LOGISTIC: Primary
PRIMARY_LDA: Primary
PRIMARY_QDA: Primary
PRIMARY_NEIGHBOURS: Primary
PRIMARY_CENTROID: Primary
PRIMARY_SVM: Primary
PRIMARY_TRANSFORMER: Primary
META_UNSPECIFIED: Meta
META_FOREST: Meta
META_VSN: Meta
META_LOGISTIC: Meta
META_LDA: Meta
META_QDA: Meta
META_NEIGHBOURS: Meta
META_CENTROID: Meta
META_SVM: Meta
CRITERION_UNSPECIFIED: Criterion
CRITERION_ENTROPY: Criterion
CRITERION_GINI: Criterion
CRITERION_MISCLASSIFICATION: Criterion
OPTIMIZER_UNSPECIFIED: Optimizer
OPTIMIZER_ADAM: Optimizer
OPTIMIZER_SGD: Optimizer
OBJECTIVE_UNSPECIFIED: Objective
OBJECTIVE_SHARPE: Objective
OBJECTIVE_F1: Objective
OBJECTIVE_MIN_PRECISION: Objective
OBJECTIVE_FIXED: Objective
SELECTION_UNSPECIFIED: Selection
SELECTION_CLUSTER_IMPORTANCE: Selection
SELECTION_CORRELATION: Selection

class Spec(_message.Message):
    __slots__ = ("kind", "seed", "promote", "returns", "cost_bps", "cost_per_unit", "primary", "meta", "features", "meta_features", "categorical", "trend", "barrier", "regimes", "forest", "vsn", "classifier", "threshold", "evaluation", "search", "selection", "session", "max_bar_age", "target", "transformer", "volatility", "factor", "sentiment", "sources")
    KIND_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    PROMOTE_FIELD_NUMBER: _ClassVar[int]
    RETURNS_FIELD_NUMBER: _ClassVar[int]
    COST_BPS_FIELD_NUMBER: _ClassVar[int]
    COST_PER_UNIT_FIELD_NUMBER: _ClassVar[int]
    PRIMARY_FIELD_NUMBER: _ClassVar[int]
    META_FIELD_NUMBER: _ClassVar[int]
    FEATURES_FIELD_NUMBER: _ClassVar[int]
    META_FEATURES_FIELD_NUMBER: _ClassVar[int]
    CATEGORICAL_FIELD_NUMBER: _ClassVar[int]
    TREND_FIELD_NUMBER: _ClassVar[int]
    BARRIER_FIELD_NUMBER: _ClassVar[int]
    REGIMES_FIELD_NUMBER: _ClassVar[int]
    FOREST_FIELD_NUMBER: _ClassVar[int]
    VSN_FIELD_NUMBER: _ClassVar[int]
    CLASSIFIER_FIELD_NUMBER: _ClassVar[int]
    THRESHOLD_FIELD_NUMBER: _ClassVar[int]
    EVALUATION_FIELD_NUMBER: _ClassVar[int]
    SEARCH_FIELD_NUMBER: _ClassVar[int]
    SELECTION_FIELD_NUMBER: _ClassVar[int]
    SESSION_FIELD_NUMBER: _ClassVar[int]
    MAX_BAR_AGE_FIELD_NUMBER: _ClassVar[int]
    TARGET_FIELD_NUMBER: _ClassVar[int]
    TRANSFORMER_FIELD_NUMBER: _ClassVar[int]
    VOLATILITY_FIELD_NUMBER: _ClassVar[int]
    FACTOR_FIELD_NUMBER: _ClassVar[int]
    SENTIMENT_FIELD_NUMBER: _ClassVar[int]
    SOURCES_FIELD_NUMBER: _ClassVar[int]
    kind: Kind
    seed: int
    promote: Promote
    returns: Returns
    cost_bps: float
    cost_per_unit: float
    primary: Primary
    meta: Meta
    features: _containers.RepeatedScalarFieldContainer[str]
    meta_features: _containers.RepeatedScalarFieldContainer[str]
    categorical: _containers.RepeatedScalarFieldContainer[str]
    trend: TrendSpec
    barrier: BarrierSpec
    regimes: RegimeSpec
    forest: ForestSpec
    vsn: VsnSpec
    classifier: ClassifierSpec
    threshold: ThresholdSpec
    evaluation: EvaluationSpec
    search: SearchSpec
    selection: SelectionSpec
    session: Session
    max_bar_age: _duration_pb2.Duration
    target: str
    transformer: _transformer_pb2.TransformerSpec
    volatility: _volatility_pb2.VolatilitySpec
    factor: _factor_pb2.FactorSpec
    sentiment: _sentiment_pb2.SentimentSpec
    sources: SourceSpec
    def __init__(self, kind: _Optional[_Union[Kind, str]] = ..., seed: _Optional[int] = ..., promote: _Optional[_Union[Promote, str]] = ..., returns: _Optional[_Union[Returns, str]] = ..., cost_bps: _Optional[float] = ..., cost_per_unit: _Optional[float] = ..., primary: _Optional[_Union[Primary, str]] = ..., meta: _Optional[_Union[Meta, str]] = ..., features: _Optional[_Iterable[str]] = ..., meta_features: _Optional[_Iterable[str]] = ..., categorical: _Optional[_Iterable[str]] = ..., trend: _Optional[_Union[TrendSpec, _Mapping]] = ..., barrier: _Optional[_Union[BarrierSpec, _Mapping]] = ..., regimes: _Optional[_Union[RegimeSpec, _Mapping]] = ..., forest: _Optional[_Union[ForestSpec, _Mapping]] = ..., vsn: _Optional[_Union[VsnSpec, _Mapping]] = ..., classifier: _Optional[_Union[ClassifierSpec, _Mapping]] = ..., threshold: _Optional[_Union[ThresholdSpec, _Mapping]] = ..., evaluation: _Optional[_Union[EvaluationSpec, _Mapping]] = ..., search: _Optional[_Union[SearchSpec, _Mapping]] = ..., selection: _Optional[_Union[SelectionSpec, _Mapping]] = ..., session: _Optional[_Union[Session, _Mapping]] = ..., max_bar_age: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., target: _Optional[str] = ..., transformer: _Optional[_Union[_transformer_pb2.TransformerSpec, _Mapping]] = ..., volatility: _Optional[_Union[_volatility_pb2.VolatilitySpec, _Mapping]] = ..., factor: _Optional[_Union[_factor_pb2.FactorSpec, _Mapping]] = ..., sentiment: _Optional[_Union[_sentiment_pb2.SentimentSpec, _Mapping]] = ..., sources: _Optional[_Union[SourceSpec, _Mapping]] = ...) -> None: ...

class SourceSpec(_message.Message):
    __slots__ = ("volatility", "volatility_barriers", "sentiment")
    VOLATILITY_FIELD_NUMBER: _ClassVar[int]
    VOLATILITY_BARRIERS_FIELD_NUMBER: _ClassVar[int]
    SENTIMENT_FIELD_NUMBER: _ClassVar[int]
    volatility: str
    volatility_barriers: bool
    sentiment: str
    def __init__(self, volatility: _Optional[str] = ..., volatility_barriers: bool = ..., sentiment: _Optional[str] = ...) -> None: ...

class TrendSpec(_message.Message):
    __slots__ = ("min_horizon", "max_horizon")
    MIN_HORIZON_FIELD_NUMBER: _ClassVar[int]
    MAX_HORIZON_FIELD_NUMBER: _ClassVar[int]
    min_horizon: int
    max_horizon: int
    def __init__(self, min_horizon: _Optional[int] = ..., max_horizon: _Optional[int] = ...) -> None: ...

class BarrierSpec(_message.Message):
    __slots__ = ("alpha", "max_holding", "profit", "stop", "high_low", "late_entry", "volatility_span")
    ALPHA_FIELD_NUMBER: _ClassVar[int]
    MAX_HOLDING_FIELD_NUMBER: _ClassVar[int]
    PROFIT_FIELD_NUMBER: _ClassVar[int]
    STOP_FIELD_NUMBER: _ClassVar[int]
    HIGH_LOW_FIELD_NUMBER: _ClassVar[int]
    LATE_ENTRY_FIELD_NUMBER: _ClassVar[int]
    VOLATILITY_SPAN_FIELD_NUMBER: _ClassVar[int]
    alpha: float
    max_holding: int
    profit: float
    stop: float
    high_low: bool
    late_entry: bool
    volatility_span: int
    def __init__(self, alpha: _Optional[float] = ..., max_holding: _Optional[int] = ..., profit: _Optional[float] = ..., stop: _Optional[float] = ..., high_low: bool = ..., late_entry: bool = ..., volatility_span: _Optional[int] = ...) -> None: ...

class RegimeSpec(_message.Message):
    __slots__ = ("states", "window")
    STATES_FIELD_NUMBER: _ClassVar[int]
    WINDOW_FIELD_NUMBER: _ClassVar[int]
    states: int
    window: int
    def __init__(self, states: _Optional[int] = ..., window: _Optional[int] = ...) -> None: ...

class ForestSpec(_message.Message):
    __slots__ = ("trees", "max_depth", "min_leaf", "min_split", "split_features", "criterion", "sample_share", "balance_classes")
    TREES_FIELD_NUMBER: _ClassVar[int]
    MAX_DEPTH_FIELD_NUMBER: _ClassVar[int]
    MIN_LEAF_FIELD_NUMBER: _ClassVar[int]
    MIN_SPLIT_FIELD_NUMBER: _ClassVar[int]
    SPLIT_FEATURES_FIELD_NUMBER: _ClassVar[int]
    CRITERION_FIELD_NUMBER: _ClassVar[int]
    SAMPLE_SHARE_FIELD_NUMBER: _ClassVar[int]
    BALANCE_CLASSES_FIELD_NUMBER: _ClassVar[int]
    trees: int
    max_depth: int
    min_leaf: int
    min_split: int
    split_features: int
    criterion: Criterion
    sample_share: float
    balance_classes: bool
    def __init__(self, trees: _Optional[int] = ..., max_depth: _Optional[int] = ..., min_leaf: _Optional[int] = ..., min_split: _Optional[int] = ..., split_features: _Optional[int] = ..., criterion: _Optional[_Union[Criterion, str]] = ..., sample_share: _Optional[float] = ..., balance_classes: bool = ...) -> None: ...

class VsnSpec(_message.Message):
    __slots__ = ("width", "epochs", "patience", "batch_size", "learning_rate", "weight_decay", "dropout", "optimizer")
    WIDTH_FIELD_NUMBER: _ClassVar[int]
    EPOCHS_FIELD_NUMBER: _ClassVar[int]
    PATIENCE_FIELD_NUMBER: _ClassVar[int]
    BATCH_SIZE_FIELD_NUMBER: _ClassVar[int]
    LEARNING_RATE_FIELD_NUMBER: _ClassVar[int]
    WEIGHT_DECAY_FIELD_NUMBER: _ClassVar[int]
    DROPOUT_FIELD_NUMBER: _ClassVar[int]
    OPTIMIZER_FIELD_NUMBER: _ClassVar[int]
    width: int
    epochs: int
    patience: int
    batch_size: int
    learning_rate: float
    weight_decay: float
    dropout: float
    optimizer: Optimizer
    def __init__(self, width: _Optional[int] = ..., epochs: _Optional[int] = ..., patience: _Optional[int] = ..., batch_size: _Optional[int] = ..., learning_rate: _Optional[float] = ..., weight_decay: _Optional[float] = ..., dropout: _Optional[float] = ..., optimizer: _Optional[_Union[Optimizer, str]] = ...) -> None: ...

class ClassifierSpec(_message.Message):
    __slots__ = ("penalty", "neighbours")
    PENALTY_FIELD_NUMBER: _ClassVar[int]
    NEIGHBOURS_FIELD_NUMBER: _ClassVar[int]
    penalty: float
    neighbours: int
    def __init__(self, penalty: _Optional[float] = ..., neighbours: _Optional[int] = ...) -> None: ...

class ThresholdSpec(_message.Message):
    __slots__ = ("objective", "min_precision", "value")
    OBJECTIVE_FIELD_NUMBER: _ClassVar[int]
    MIN_PRECISION_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    objective: Objective
    min_precision: float
    value: float
    def __init__(self, objective: _Optional[_Union[Objective, str]] = ..., min_precision: _Optional[float] = ..., value: _Optional[float] = ...) -> None: ...

class EvaluationSpec(_message.Message):
    __slots__ = ("windows", "share", "folds", "embargo", "validation_share", "importance_repeats", "all_baselines")
    WINDOWS_FIELD_NUMBER: _ClassVar[int]
    SHARE_FIELD_NUMBER: _ClassVar[int]
    FOLDS_FIELD_NUMBER: _ClassVar[int]
    EMBARGO_FIELD_NUMBER: _ClassVar[int]
    VALIDATION_SHARE_FIELD_NUMBER: _ClassVar[int]
    IMPORTANCE_REPEATS_FIELD_NUMBER: _ClassVar[int]
    ALL_BASELINES_FIELD_NUMBER: _ClassVar[int]
    windows: int
    share: float
    folds: int
    embargo: int
    validation_share: float
    importance_repeats: int
    all_baselines: bool
    def __init__(self, windows: _Optional[int] = ..., share: _Optional[float] = ..., folds: _Optional[int] = ..., embargo: _Optional[int] = ..., validation_share: _Optional[float] = ..., importance_repeats: _Optional[int] = ..., all_baselines: bool = ...) -> None: ...

class SearchSpec(_message.Message):
    __slots__ = ("max_depth", "min_leaf", "split_features", "penalty", "alpha")
    MAX_DEPTH_FIELD_NUMBER: _ClassVar[int]
    MIN_LEAF_FIELD_NUMBER: _ClassVar[int]
    SPLIT_FEATURES_FIELD_NUMBER: _ClassVar[int]
    PENALTY_FIELD_NUMBER: _ClassVar[int]
    ALPHA_FIELD_NUMBER: _ClassVar[int]
    max_depth: _containers.RepeatedScalarFieldContainer[int]
    min_leaf: _containers.RepeatedScalarFieldContainer[int]
    split_features: _containers.RepeatedScalarFieldContainer[int]
    penalty: _containers.RepeatedScalarFieldContainer[float]
    alpha: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, max_depth: _Optional[_Iterable[int]] = ..., min_leaf: _Optional[_Iterable[int]] = ..., split_features: _Optional[_Iterable[int]] = ..., penalty: _Optional[_Iterable[float]] = ..., alpha: _Optional[_Iterable[float]] = ...) -> None: ...

class SelectionSpec(_message.Message):
    __slots__ = ("method", "keep", "min_share")
    METHOD_FIELD_NUMBER: _ClassVar[int]
    KEEP_FIELD_NUMBER: _ClassVar[int]
    MIN_SHARE_FIELD_NUMBER: _ClassVar[int]
    method: Selection
    keep: int
    min_share: float
    def __init__(self, method: _Optional[_Union[Selection, str]] = ..., keep: _Optional[int] = ..., min_share: _Optional[float] = ...) -> None: ...

class Session(_message.Message):
    __slots__ = ("zone", "open", "close", "flat_at_close", "weekends")
    ZONE_FIELD_NUMBER: _ClassVar[int]
    OPEN_FIELD_NUMBER: _ClassVar[int]
    CLOSE_FIELD_NUMBER: _ClassVar[int]
    FLAT_AT_CLOSE_FIELD_NUMBER: _ClassVar[int]
    WEEKENDS_FIELD_NUMBER: _ClassVar[int]
    zone: str
    open: str
    close: str
    flat_at_close: bool
    weekends: bool
    def __init__(self, zone: _Optional[str] = ..., open: _Optional[str] = ..., close: _Optional[str] = ..., flat_at_close: bool = ..., weekends: bool = ...) -> None: ...

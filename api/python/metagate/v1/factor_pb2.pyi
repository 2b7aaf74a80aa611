from metagate.v1 import curves_pb2 as _curves_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Regression(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    REGRESSION_UNSPECIFIED: _ClassVar[Regression]
    REGRESSION_LEAST_SQUARES: _ClassVar[Regression]
    REGRESSION_RIDGE: _ClassVar[Regression]
    REGRESSION_LASSO: _ClassVar[Regression]
    REGRESSION_LEAST_ABSOLUTE: _ClassVar[Regression]
    REGRESSION_GRADIENT_DESCENT: _ClassVar[Regression]
REGRESSION_UNSPECIFIED: Regression
REGRESSION_LEAST_SQUARES: Regression
REGRESSION_RIDGE: Regression
REGRESSION_LASSO: Regression
REGRESSION_LEAST_ABSOLUTE: Regression
REGRESSION_GRADIENT_DESCENT: Regression

class FactorSpec(_message.Message):
    __slots__ = ("method", "penalty", "leave_one_out", "penalize_intercept", "raw_units", "lags", "epochs", "batch_size", "learning_rate")
    METHOD_FIELD_NUMBER: _ClassVar[int]
    PENALTY_FIELD_NUMBER: _ClassVar[int]
    LEAVE_ONE_OUT_FIELD_NUMBER: _ClassVar[int]
    PENALIZE_INTERCEPT_FIELD_NUMBER: _ClassVar[int]
    RAW_UNITS_FIELD_NUMBER: _ClassVar[int]
    LAGS_FIELD_NUMBER: _ClassVar[int]
    EPOCHS_FIELD_NUMBER: _ClassVar[int]
    BATCH_SIZE_FIELD_NUMBER: _ClassVar[int]
    LEARNING_RATE_FIELD_NUMBER: _ClassVar[int]
    method: Regression
    penalty: float
    leave_one_out: bool
    penalize_intercept: bool
    raw_units: bool
    lags: int
    epochs: int
    batch_size: int
    learning_rate: float
    def __init__(self, method: _Optional[_Union[Regression, str]] = ..., penalty: _Optional[float] = ..., leave_one_out: bool = ..., penalize_intercept: bool = ..., raw_units: bool = ..., lags: _Optional[int] = ..., epochs: _Optional[int] = ..., batch_size: _Optional[int] = ..., learning_rate: _Optional[float] = ...) -> None: ...

class FactorReport(_message.Message):
    __slots__ = ("alpha", "loadings", "out_of_sample_r2", "training_r2", "rmse", "baseline_rmse", "p_value", "test_rows", "penalty", "penalty_errors", "losses", "dependent", "lags")
    ALPHA_FIELD_NUMBER: _ClassVar[int]
    LOADINGS_FIELD_NUMBER: _ClassVar[int]
    OUT_OF_SAMPLE_R2_FIELD_NUMBER: _ClassVar[int]
    TRAINING_R2_FIELD_NUMBER: _ClassVar[int]
    RMSE_FIELD_NUMBER: _ClassVar[int]
    BASELINE_RMSE_FIELD_NUMBER: _ClassVar[int]
    P_VALUE_FIELD_NUMBER: _ClassVar[int]
    TEST_ROWS_FIELD_NUMBER: _ClassVar[int]
    PENALTY_FIELD_NUMBER: _ClassVar[int]
    PENALTY_ERRORS_FIELD_NUMBER: _ClassVar[int]
    LOSSES_FIELD_NUMBER: _ClassVar[int]
    DEPENDENT_FIELD_NUMBER: _ClassVar[int]
    LAGS_FIELD_NUMBER: _ClassVar[int]
    alpha: Loading
    loadings: _containers.RepeatedCompositeFieldContainer[Loading]
    out_of_sample_r2: float
    training_r2: float
    rmse: float
    baseline_rmse: float
    p_value: float
    test_rows: int
    penalty: float
    penalty_errors: _curves_pb2.Curve
    losses: _curves_pb2.Losses
    dependent: _containers.RepeatedScalarFieldContainer[str]
    lags: int
    def __init__(self, alpha: _Optional[_Union[Loading, _Mapping]] = ..., loadings: _Optional[_Iterable[_Union[Loading, _Mapping]]] = ..., out_of_sample_r2: _Optional[float] = ..., training_r2: _Optional[float] = ..., rmse: _Optional[float] = ..., baseline_rmse: _Optional[float] = ..., p_value: _Optional[float] = ..., test_rows: _Optional[int] = ..., penalty: _Optional[float] = ..., penalty_errors: _Optional[_Union[_curves_pb2.Curve, _Mapping]] = ..., losses: _Optional[_Union[_curves_pb2.Losses, _Mapping]] = ..., dependent: _Optional[_Iterable[str]] = ..., lags: _Optional[int] = ...) -> None: ...

class Loading(_message.Message):
    __slots__ = ("name", "estimate", "standard_error", "t_statistic", "contribution")
    NAME_FIELD_NUMBER: _ClassVar[int]
    ESTIMATE_FIELD_NUMBER: _ClassVar[int]
    STANDARD_ERROR_FIELD_NUMBER: _ClassVar[int]
    T_STATISTIC_FIELD_NUMBER: _ClassVar[int]
    CONTRIBUTION_FIELD_NUMBER: _ClassVar[int]
    name: str
    estimate: float
    standard_error: float
    t_statistic: float
    contribution: float
    def __init__(self, name: _Optional[str] = ..., estimate: _Optional[float] = ..., standard_error: _Optional[float] = ..., t_statistic: _Optional[float] = ..., contribution: _Optional[float] = ...) -> None: ...

class FactorPredictions(_message.Message):
    __slots__ = ("time", "symbol", "prediction")
    TIME_FIELD_NUMBER: _ClassVar[int]
    SYMBOL_FIELD_NUMBER: _ClassVar[int]
    PREDICTION_FIELD_NUMBER: _ClassVar[int]
    time: _containers.RepeatedScalarFieldContainer[int]
    symbol: _containers.RepeatedScalarFieldContainer[str]
    prediction: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, time: _Optional[_Iterable[int]] = ..., symbol: _Optional[_Iterable[str]] = ..., prediction: _Optional[_Iterable[float]] = ...) -> None: ...

class Attribution(_message.Message):
    __slots__ = ("days", "mean_return", "alpha", "exposures", "r2")
    DAYS_FIELD_NUMBER: _ClassVar[int]
    MEAN_RETURN_FIELD_NUMBER: _ClassVar[int]
    ALPHA_FIELD_NUMBER: _ClassVar[int]
    EXPOSURES_FIELD_NUMBER: _ClassVar[int]
    R2_FIELD_NUMBER: _ClassVar[int]
    days: int
    mean_return: float
    alpha: Loading
    exposures: _containers.RepeatedCompositeFieldContainer[Loading]
    r2: float
    def __init__(self, days: _Optional[int] = ..., mean_return: _Optional[float] = ..., alpha: _Optional[_Union[Loading, _Mapping]] = ..., exposures: _Optional[_Iterable[_Union[Loading, _Mapping]]] = ..., r2: _Optional[float] = ...) -> None: ...

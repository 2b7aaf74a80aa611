from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class TransformerSpec(_message.Message):
    __slots__ = ("bars", "steps", "neutral_t", "width", "heads", "layers", "epochs", "learning_rate", "sample")
    BARS_FIELD_NUMBER: _ClassVar[int]
    STEPS_FIELD_NUMBER: _ClassVar[int]
    NEUTRAL_T_FIELD_NUMBER: _ClassVar[int]
    WIDTH_FIELD_NUMBER: _ClassVar[int]
    HEADS_FIELD_NUMBER: _ClassVar[int]
    LAYERS_FIELD_NUMBER: _ClassVar[int]
    EPOCHS_FIELD_NUMBER: _ClassVar[int]
    LEARNING_RATE_FIELD_NUMBER: _ClassVar[int]
    SAMPLE_FIELD_NUMBER: _ClassVar[int]
    bars: int
    steps: int
    neutral_t: float
    width: int
    heads: int
    layers: int
    epochs: int
    learning_rate: float
    sample: bool
    def __init__(self, bars: _Optional[int] = ..., steps: _Optional[int] = ..., neutral_t: _Optional[float] = ..., width: _Optional[int] = ..., heads: _Optional[int] = ..., layers: _Optional[int] = ..., epochs: _Optional[int] = ..., learning_rate: _Optional[float] = ..., sample: bool = ...) -> None: ...

class PlanReport(_message.Message):
    __slots__ = ("plans", "transformer", "forest")
    PLANS_FIELD_NUMBER: _ClassVar[int]
    TRANSFORMER_FIELD_NUMBER: _ClassVar[int]
    FOREST_FIELD_NUMBER: _ClassVar[int]
    plans: int
    transformer: PlanAccuracy
    forest: PlanAccuracy
    def __init__(self, plans: _Optional[int] = ..., transformer: _Optional[_Union[PlanAccuracy, _Mapping]] = ..., forest: _Optional[_Union[PlanAccuracy, _Mapping]] = ...) -> None: ...

class PlanAccuracy(_message.Message):
    __slots__ = ("accuracy", "sequence_accuracy", "step_accuracy")
    ACCURACY_FIELD_NUMBER: _ClassVar[int]
    SEQUENCE_ACCURACY_FIELD_NUMBER: _ClassVar[int]
    STEP_ACCURACY_FIELD_NUMBER: _ClassVar[int]
    accuracy: float
    sequence_accuracy: float
    step_accuracy: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, accuracy: _Optional[float] = ..., sequence_accuracy: _Optional[float] = ..., step_accuracy: _Optional[_Iterable[float]] = ...) -> None: ...

class Plans(_message.Message):
    __slots__ = ("steps", "position", "long_probability", "short_probability", "neutral_probability")
    STEPS_FIELD_NUMBER: _ClassVar[int]
    POSITION_FIELD_NUMBER: _ClassVar[int]
    LONG_PROBABILITY_FIELD_NUMBER: _ClassVar[int]
    SHORT_PROBABILITY_FIELD_NUMBER: _ClassVar[int]
    NEUTRAL_PROBABILITY_FIELD_NUMBER: _ClassVar[int]
    steps: int
    position: _containers.RepeatedScalarFieldContainer[int]
    long_probability: _containers.RepeatedScalarFieldContainer[float]
    short_probability: _containers.RepeatedScalarFieldContainer[float]
    neutral_probability: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, steps: _Optional[int] = ..., position: _Optional[_Iterable[int]] = ..., long_probability: _Optional[_Iterable[float]] = ..., short_probability: _Optional[_Iterable[float]] = ..., neutral_probability: _Optional[_Iterable[float]] = ...) -> None: ...

from metagate.v1 import curves_pb2 as _curves_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class TextClassifier(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    TEXT_CLASSIFIER_UNSPECIFIED: _ClassVar[TextClassifier]
    TEXT_CLASSIFIER_NGRAMS: _ClassVar[TextClassifier]
    TEXT_CLASSIFIER_DISCRETE_HMM: _ClassVar[TextClassifier]
    TEXT_CLASSIFIER_GAUSSIAN_HMM: _ClassVar[TextClassifier]
    TEXT_CLASSIFIER_LSTM: _ClassVar[TextClassifier]
    TEXT_CLASSIFIER_BLEND: _ClassVar[TextClassifier]
TEXT_CLASSIFIER_UNSPECIFIED: TextClassifier
TEXT_CLASSIFIER_NGRAMS: TextClassifier
TEXT_CLASSIFIER_DISCRETE_HMM: TextClassifier
TEXT_CLASSIFIER_GAUSSIAN_HMM: TextClassifier
TEXT_CLASSIFIER_LSTM: TextClassifier
TEXT_CLASSIFIER_BLEND: TextClassifier

class SentimentSpec(_message.Message):
    __slots__ = ("classifier", "states", "smoothing", "width", "epochs")
    CLASSIFIER_FIELD_NUMBER: _ClassVar[int]
    STATES_FIELD_NUMBER: _ClassVar[int]
    SMOOTHING_FIELD_NUMBER: _ClassVar[int]
    WIDTH_FIELD_NUMBER: _ClassVar[int]
    EPOCHS_FIELD_NUMBER: _ClassVar[int]
    classifier: TextClassifier
    states: int
    smoothing: float
    width: int
    epochs: int
    def __init__(self, classifier: _Optional[_Union[TextClassifier, str]] = ..., states: _Optional[int] = ..., smoothing: _Optional[float] = ..., width: _Optional[int] = ..., epochs: _Optional[int] = ...) -> None: ...

class SentimentReport(_message.Message):
    __slots__ = ("chosen", "scores", "baseline_accuracy", "p_value", "test_texts", "confusion", "losses")
    CHOSEN_FIELD_NUMBER: _ClassVar[int]
    SCORES_FIELD_NUMBER: _ClassVar[int]
    BASELINE_ACCURACY_FIELD_NUMBER: _ClassVar[int]
    P_VALUE_FIELD_NUMBER: _ClassVar[int]
    TEST_TEXTS_FIELD_NUMBER: _ClassVar[int]
    CONFUSION_FIELD_NUMBER: _ClassVar[int]
    LOSSES_FIELD_NUMBER: _ClassVar[int]
    chosen: TextClassifier
    scores: _containers.RepeatedCompositeFieldContainer[TextScore]
    baseline_accuracy: float
    p_value: float
    test_texts: int
    confusion: _containers.RepeatedScalarFieldContainer[int]
    losses: _curves_pb2.Losses
    def __init__(self, chosen: _Optional[_Union[TextClassifier, str]] = ..., scores: _Optional[_Iterable[_Union[TextScore, _Mapping]]] = ..., baseline_accuracy: _Optional[float] = ..., p_value: _Optional[float] = ..., test_texts: _Optional[int] = ..., confusion: _Optional[_Iterable[int]] = ..., losses: _Optional[_Union[_curves_pb2.Losses, _Mapping]] = ...) -> None: ...

class TextScore(_message.Message):
    __slots__ = ("classifier", "accuracy", "macro_f1", "log_loss")
    CLASSIFIER_FIELD_NUMBER: _ClassVar[int]
    ACCURACY_FIELD_NUMBER: _ClassVar[int]
    MACRO_F1_FIELD_NUMBER: _ClassVar[int]
    LOG_LOSS_FIELD_NUMBER: _ClassVar[int]
    classifier: TextClassifier
    accuracy: float
    macro_f1: float
    log_loss: float
    def __init__(self, classifier: _Optional[_Union[TextClassifier, str]] = ..., accuracy: _Optional[float] = ..., macro_f1: _Optional[float] = ..., log_loss: _Optional[float] = ...) -> None: ...

class SentimentPredictions(_message.Message):
    __slots__ = ("label", "negative", "neutral", "positive")
    LABEL_FIELD_NUMBER: _ClassVar[int]
    NEGATIVE_FIELD_NUMBER: _ClassVar[int]
    NEUTRAL_FIELD_NUMBER: _ClassVar[int]
    POSITIVE_FIELD_NUMBER: _ClassVar[int]
    label: _containers.RepeatedScalarFieldContainer[str]
    negative: _containers.RepeatedScalarFieldContainer[float]
    neutral: _containers.RepeatedScalarFieldContainer[float]
    positive: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, label: _Optional[_Iterable[str]] = ..., negative: _Optional[_Iterable[float]] = ..., neutral: _Optional[_Iterable[float]] = ..., positive: _Optional[_Iterable[float]] = ...) -> None: ...

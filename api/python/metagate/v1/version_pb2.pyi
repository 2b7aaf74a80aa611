from google.protobuf import duration_pb2 as _duration_pb2
from google.protobuf import timestamp_pb2 as _timestamp_pb2
from metagate.v1 import report_pb2 as _report_pb2
from metagate.v1 import spec_pb2 as _spec_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Version(_message.Message):
    __slots__ = ("model", "version", "aliases", "create_time", "digest", "size_bytes", "profile", "promotion")
    MODEL_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    ALIASES_FIELD_NUMBER: _ClassVar[int]
    CREATE_TIME_FIELD_NUMBER: _ClassVar[int]
    DIGEST_FIELD_NUMBER: _ClassVar[int]
    SIZE_BYTES_FIELD_NUMBER: _ClassVar[int]
    PROFILE_FIELD_NUMBER: _ClassVar[int]
    PROMOTION_FIELD_NUMBER: _ClassVar[int]
    model: str
    version: int
    aliases: _containers.RepeatedScalarFieldContainer[str]
    create_time: _timestamp_pb2.Timestamp
    digest: str
    size_bytes: int
    profile: Profile
    promotion: Promotion
    def __init__(self, model: _Optional[str] = ..., version: _Optional[int] = ..., aliases: _Optional[_Iterable[str]] = ..., create_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., digest: _Optional[str] = ..., size_bytes: _Optional[int] = ..., profile: _Optional[_Union[Profile, _Mapping]] = ..., promotion: _Optional[_Union[Promotion, _Mapping]] = ...) -> None: ...

class Profile(_message.Message):
    __slots__ = ("kind", "verdict", "objection", "contract", "data", "expected_precision", "attempt")
    KIND_FIELD_NUMBER: _ClassVar[int]
    VERDICT_FIELD_NUMBER: _ClassVar[int]
    OBJECTION_FIELD_NUMBER: _ClassVar[int]
    CONTRACT_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    EXPECTED_PRECISION_FIELD_NUMBER: _ClassVar[int]
    ATTEMPT_FIELD_NUMBER: _ClassVar[int]
    kind: _spec_pb2.Kind
    verdict: _report_pb2.Verdict
    objection: str
    contract: Contract
    data: DataSummary
    expected_precision: float
    attempt: Attempt
    def __init__(self, kind: _Optional[_Union[_spec_pb2.Kind, str]] = ..., verdict: _Optional[_Union[_report_pb2.Verdict, str]] = ..., objection: _Optional[str] = ..., contract: _Optional[_Union[Contract, _Mapping]] = ..., data: _Optional[_Union[DataSummary, _Mapping]] = ..., expected_precision: _Optional[float] = ..., attempt: _Optional[_Union[Attempt, _Mapping]] = ...) -> None: ...

class Attempt(_message.Message):
    __slots__ = ("id", "start_time", "end_time", "sums")
    ID_FIELD_NUMBER: _ClassVar[int]
    START_TIME_FIELD_NUMBER: _ClassVar[int]
    END_TIME_FIELD_NUMBER: _ClassVar[int]
    SUMS_FIELD_NUMBER: _ClassVar[int]
    id: str
    start_time: _timestamp_pb2.Timestamp
    end_time: _timestamp_pb2.Timestamp
    sums: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, id: _Optional[str] = ..., start_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., end_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., sums: _Optional[_Iterable[float]] = ...) -> None: ...

class Contract(_message.Message):
    __slots__ = ("lookback", "interval", "columns", "own_side", "symbols", "max_bar_age", "session", "categorical", "headlines", "rows")
    LOOKBACK_FIELD_NUMBER: _ClassVar[int]
    INTERVAL_FIELD_NUMBER: _ClassVar[int]
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    OWN_SIDE_FIELD_NUMBER: _ClassVar[int]
    SYMBOLS_FIELD_NUMBER: _ClassVar[int]
    MAX_BAR_AGE_FIELD_NUMBER: _ClassVar[int]
    SESSION_FIELD_NUMBER: _ClassVar[int]
    CATEGORICAL_FIELD_NUMBER: _ClassVar[int]
    HEADLINES_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    lookback: int
    interval: _duration_pb2.Duration
    columns: _containers.RepeatedScalarFieldContainer[str]
    own_side: bool
    symbols: _containers.RepeatedScalarFieldContainer[str]
    max_bar_age: _duration_pb2.Duration
    session: _spec_pb2.Session
    categorical: _containers.RepeatedScalarFieldContainer[str]
    headlines: bool
    rows: bool
    def __init__(self, lookback: _Optional[int] = ..., interval: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., columns: _Optional[_Iterable[str]] = ..., own_side: bool = ..., symbols: _Optional[_Iterable[str]] = ..., max_bar_age: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., session: _Optional[_Union[_spec_pb2.Session, _Mapping]] = ..., categorical: _Optional[_Iterable[str]] = ..., headlines: bool = ..., rows: bool = ...) -> None: ...

class DataSummary(_message.Message):
    __slots__ = ("fingerprint", "rows", "start_time", "end_time")
    FINGERPRINT_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    START_TIME_FIELD_NUMBER: _ClassVar[int]
    END_TIME_FIELD_NUMBER: _ClassVar[int]
    fingerprint: str
    rows: int
    start_time: _timestamp_pb2.Timestamp
    end_time: _timestamp_pb2.Timestamp
    def __init__(self, fingerprint: _Optional[str] = ..., rows: _Optional[int] = ..., start_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., end_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...

class Promotion(_message.Message):
    __slots__ = ("promoted", "reason", "production")
    PROMOTED_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    PRODUCTION_FIELD_NUMBER: _ClassVar[int]
    promoted: bool
    reason: str
    production: int
    def __init__(self, promoted: bool = ..., reason: _Optional[str] = ..., production: _Optional[int] = ...) -> None: ...

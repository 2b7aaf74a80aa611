"""The channels to a server's replicas, and calls on them."""

import ipaddress
import itertools
import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from math import inf
from pathlib import Path
from time import monotonic
from typing import Any, TypeVar

import grpc
from google.protobuf.message import Message

from metagate._errors import InvalidError, UnavailableError, translated
from metagate.v1 import model_service_pb2, registry_service_pb2
from metagate.v1.filter_pb2 import REASON_NOT_LOGGED, REASON_REGISTRY_STALE, FilterRequest, FilterResponse

File = str | os.PathLike[str]
Response = TypeVar("Response", bound=Message)

REPLICA_FAULTS = (REASON_REGISTRY_STALE, REASON_NOT_LOGGED)  # refusals that another replica may not make

_ATTEMPTS = 4  # the replicas that an order may try, unless more are listed
_SERVING = b"\x08\x01"  # a HealthCheckResponse
_PROBE_TIMEOUT = 0.5  # seconds

# Each method has a response type of its own, whose name is enough to find it.
_PATHS = {
    method.output_type.name: f"/{service.full_name}/{method.name}"
    for module in (model_service_pb2, registry_service_pb2)
    for service in module.DESCRIPTOR.services_by_name.values()
    for method in service.methods
}

_OPTIONS = {
    "grpc.service_config": '{"loadBalancingConfig": [{"round_robin": {}}]}',
    "grpc.max_receive_message_length": -1,
    # Find a restarted server within a second; gRPC's default waits up to two minutes.
    "grpc.initial_reconnect_backoff_ms": 100,
    "grpc.max_reconnect_backoff_ms": 1000,
    "grpc.keepalive_time_ms": 10_000,
    "grpc.keepalive_timeout_ms": 5000,
    "grpc.http2.ping_timeout_ms": 5000,  # which some releases of grpcio apply instead
    "grpc.keepalive_permit_without_calls": True,
    "grpc.http2.max_pings_without_data": 0,
}

# Between calls, older releases of grpcio move a reconnection on only this often: by default, every 5 seconds. There is
# no option for it but this, which is read when the process makes its first channel.
os.environ.setdefault("GRPC_CLIENT_CHANNEL_BACKUP_POLL_INTERVAL_MS", "100")


class Connection:
    """A channel to each address, taken in turn. It puts the token on every call."""

    def __init__(
        self, address: str, token: str, tls: bool, ca: File | None, cert: File | None, key: File | None
    ) -> None:
        if bool(cert) != bool(key):
            raise InvalidError("mutual TLS needs both a certificate and a key")
        if not re.fullmatch(r"[!-~]*", token := token.strip()):
            raise InvalidError("a token is printable ASCII with no spaces")
        self._metadata = [("authorization", f"Bearer {token}")] if token else []
        credentials = None
        if tls or ca or cert:
            credentials = grpc.ssl_channel_credentials(_read_pem(ca), _read_pem(key), _read_pem(cert))
        addresses = [one.strip() for one in address.split(",")]
        for one in addresses:
            if not _is_loopback(one) and token and not credentials:
                raise InvalidError(f"a token goes to {one} only over TLS")
        self._channels, self._turns = [_dial(one, credentials) for one in addresses], itertools.count()

    def call(self, request: Message, response: type[Response], timeout: float | None = None) -> Response:
        """Calls the unary method that gives a type of response."""
        return self._call_on(self._answering(), request, response, timeout)

    def filter(self, order: FilterRequest, deadline: float) -> FilterResponse:
        """Calls Filter by a `monotonic` deadline, on one address after another while they fail."""
        turns = itertools.cycle(self._in_turn())
        return self.failing_over(lambda: self._call_on(next(turns), order, FilterResponse, deadline - monotonic()))

    def failing_over(self, ask: Callable[[], FilterResponse]) -> FilterResponse:
        """Asks again while the answer tells of its replica and not of the order."""
        for _ in range(max(_ATTEMPTS, len(self._channels)) - 1):
            with suppress(UnavailableError):
                if (decision := ask()).reason not in REPLICA_FAULTS:
                    return decision
        return ask()

    def open(self, requests: Iterator[Message], response: type[Message], by: float = inf) -> Any:  # noqa: ANN401 - gRPC has no types
        """Starts a streaming call by a `monotonic` time. It is an iterator of responses with a `cancel` method."""
        method = self._answering(by).stream_stream(_PATHS[response.__name__], _serialize, response.FromString)
        return method(requests, metadata=self._metadata)

    def close(self) -> None:
        for channel in self._channels:
            channel.close()

    def _call_on(
        self, channel: grpc.Channel, request: Message, response: type[Response], timeout: float | None
    ) -> Response:
        method = channel.unary_unary(_PATHS[response.__name__], _serialize, response.FromString)
        with translated():
            answer: Response = method(request, timeout=timeout, metadata=self._metadata)
        return answer

    def _in_turn(self) -> list[grpc.Channel]:
        first = next(self._turns) % len(self._channels)
        return self._channels[first:] + self._channels[:first]

    def _answering(self, by: float = inf) -> grpc.Channel:
        """Finds a channel beforehand, for a call that may not be safe to make twice. One that is ready comes first."""
        if len(self._channels) == 1:
            return self._channels[0]
        unready = []
        for channel in self._in_turn():
            with suppress(grpc.RpcError):
                timeout = min(_PROBE_TIMEOUT, by - monotonic())
                if channel.unary_unary("/grpc.health.v1.Health/Check")(b"", timeout=timeout) == _SERVING:
                    return channel
                unready.append(channel)
        return (unready or self._channels)[0]


def _dial(address: str, credentials: grpc.ChannelCredentials | None) -> grpc.Channel:
    target, options = f"dns:///{address}", [*_OPTIONS.items(), ("grpc.enable_http_proxy", not _is_loopback(address))]
    return grpc.secure_channel(target, credentials, options) if credentials else grpc.insecure_channel(target, options)


def _serialize(message: Message) -> bytes:
    return message.SerializeToString()


def _is_loopback(address: str) -> bool:
    parts = re.fullmatch(r"\[?([^/\s]+?)]?:\d+", address)
    if not parts:
        raise InvalidError(f"the server's address must be HOST:PORT, not {address!r}")
    host = parts[1]
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _read_pem(file: File | None) -> bytes | None:
    if not file:
        return None
    pem = Path(file).read_bytes()
    if b"-----BEGIN" not in pem:
        raise InvalidError(f"{file} is not a PEM file")
    return pem

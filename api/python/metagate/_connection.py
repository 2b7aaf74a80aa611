"""The channels to a server's replicas, and calls on them."""

import ipaddress
import itertools
import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from time import monotonic
from typing import Any, TypeVar

import grpc
from google.protobuf.message import Message

from metagate._errors import InvalidError, UnavailableError, translated
from metagate.v1 import model_service_pb2, registry_service_pb2
from metagate.v1.filter_pb2 import FilterRequest, FilterResponse

File = str | os.PathLike[str]
Response = TypeVar("Response", bound=Message)

_PROBE_TIMEOUT = 0.5  # seconds

# Each method has a response type of its own, whose name is enough to find it.
_PATHS = {
    method.output_type.name: f"/{service.full_name}/{method.name}"
    for module in (model_service_pb2, registry_service_pb2)
    for service in module.DESCRIPTOR.services_by_name.values()
    for method in service.methods
}

# Calls are spread over the replicas. Filter changes nothing, so one that a replica drops is tried on the next.
_SERVICE_CONFIG = {
    "loadBalancingConfig": [{"round_robin": {}}],
    "methodConfig": [
        {
            "name": [{"service": "metagate.v1.ModelService", "method": "Filter"}],
            "retryPolicy": {
                "maxAttempts": 4,
                "retryableStatusCodes": ["UNAVAILABLE"],
                "initialBackoff": "0.001s",
                "maxBackoff": "0.01s",
                "backoffMultiplier": 2,
            },
        }
    ],
}

_OPTIONS = {
    "grpc.service_config": json.dumps(_SERVICE_CONFIG),
    "grpc.max_receive_message_length": -1,
    # Find a restarted server within a second; gRPC's default waits up to two minutes.
    "grpc.initial_reconnect_backoff_ms": 100,
    "grpc.max_reconnect_backoff_ms": 1000,
    "grpc.keepalive_time_ms": 10_000,
    "grpc.keepalive_timeout_ms": 5000,
    "grpc.keepalive_permit_without_calls": True,
    "grpc.http2.max_pings_without_data": 0,
}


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
        """Calls Filter by a `monotonic` deadline, on each address until one is available."""
        *others, last = self._in_turn()
        for channel in others:
            with suppress(UnavailableError):
                return self._call_on(channel, order, FilterResponse, deadline - monotonic())
        return self._call_on(last, order, FilterResponse, deadline - monotonic())

    def open(self, requests: Iterator[Message], response: type[Message]) -> Any:  # noqa: ANN401 - gRPC has no types
        """Starts a streaming call, which is an iterator of responses with a `cancel` method."""
        method = self._answering().stream_stream(_PATHS[response.__name__], _serialize, response.FromString)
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

    def _answering(self) -> grpc.Channel:
        """Finds a channel beforehand, for a call that may not be safe to make twice."""
        *others, last = self._in_turn()
        for channel in others:
            with suppress(grpc.RpcError):
                channel.unary_unary("/grpc.health.v1.Health/Check")(b"", timeout=_PROBE_TIMEOUT)
                return channel
        return last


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

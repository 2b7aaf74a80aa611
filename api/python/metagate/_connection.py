"""The channel to a server, and calls on it."""

import ipaddress
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

import grpc
from google.protobuf.message import Message

from metagate._errors import InvalidError, translated
from metagate.v1 import model_service_pb2, registry_service_pb2

File = str | os.PathLike[str]
Response = TypeVar("Response", bound=Message)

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
    """A channel that puts the token on every call."""

    def __init__(
        self, address: str, token: str, tls: bool, ca: File | None, cert: File | None, key: File | None
    ) -> None:
        parts = re.fullmatch(r"\[?([^/,\s]+?)]?:\d+", address)
        if not parts:
            raise InvalidError(f"the server's address must be HOST:PORT, not {address!r}")
        if bool(cert) != bool(key):
            raise InvalidError("mutual TLS needs both a certificate and a key")
        if not re.fullmatch(r"[!-~]*", token := token.strip()):
            raise InvalidError("a token is printable ASCII with no spaces")
        self._metadata = [("authorization", f"Bearer {token}")] if token else []
        local = _is_loopback(parts[1])
        target, options = f"dns:///{address}", [*_OPTIONS.items(), ("grpc.enable_http_proxy", not local)]
        if tls or ca or cert:
            credentials = grpc.ssl_channel_credentials(_read_pem(ca), _read_pem(key), _read_pem(cert))
            self._channel = grpc.secure_channel(target, credentials, options)
        elif token and not local:
            raise InvalidError(f"a token goes to {address} only over TLS")
        else:
            self._channel = grpc.insecure_channel(target, options)

    def call(self, request: Message, response: type[Response], timeout: float | None = None) -> Response:
        """Calls the unary method that gives a type of response."""
        method = self._channel.unary_unary(_PATHS[response.__name__], _serialize, response.FromString)
        with translated():
            answer: Response = method(request, timeout=timeout, metadata=self._metadata)
        return answer

    def open(self, requests: Iterator[Message], response: type[Message]) -> Any:  # noqa: ANN401 - gRPC has no types
        """Starts a streaming call, which is an iterator of responses with a `cancel` method."""
        method = self._channel.stream_stream(_PATHS[response.__name__], _serialize, response.FromString)
        return method(requests, metadata=self._metadata)

    def close(self) -> None:
        self._channel.close()


def _serialize(message: Message) -> bytes:
    return message.SerializeToString()


def _is_loopback(host: str) -> bool:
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

"""Exceptions, by cause."""

from collections.abc import Iterator
from contextlib import contextmanager

import grpc


class MetagateError(Exception):
    """A call failed. The message names the cause and the place."""


class InvalidError(MetagateError, ValueError):
    """The data, the spec or an argument cannot be used."""


class NotFoundError(MetagateError):
    """There is no such model, version, alias or job."""


class ConflictError(MetagateError):
    """The registry's present state does not allow the request."""


class AccessError(MetagateError):
    """The token or certificate is missing, unknown, or lacks the role."""


class LimitError(MetagateError):
    """The request is too large, or the server is too busy."""


class UnavailableError(MetagateError):
    """The server or its store cannot be reached, or the TLS handshake failed."""


class DeadlineError(MetagateError, TimeoutError):
    """The answer did not come in time."""


_BY_STATUS = {
    grpc.StatusCode.INVALID_ARGUMENT: InvalidError,
    grpc.StatusCode.NOT_FOUND: NotFoundError,
    grpc.StatusCode.ALREADY_EXISTS: ConflictError,
    grpc.StatusCode.FAILED_PRECONDITION: ConflictError,
    grpc.StatusCode.UNAUTHENTICATED: AccessError,
    grpc.StatusCode.PERMISSION_DENIED: AccessError,
    grpc.StatusCode.RESOURCE_EXHAUSTED: LimitError,
    grpc.StatusCode.UNAVAILABLE: UnavailableError,
    grpc.StatusCode.DEADLINE_EXCEEDED: DeadlineError,
}


def from_code(code: int, message: str) -> MetagateError:
    """Returns the exception for a canonical gRPC code."""
    return next((kind for status, kind in _BY_STATUS.items() if status.value[0] == code), MetagateError)(message)


@contextmanager
def translated() -> Iterator[None]:
    """Raises gRPC's exceptions as this package's."""
    try:
        yield
    except grpc.RpcError as error:
        raise from_code(error.code().value[0], error.details()) from None

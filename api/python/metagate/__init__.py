"""Calls a Metagate server from Python, with DataFrames in and out.

It fails closed: `Client.filter` and `Stream.filter` always return a decision, and after any error or missed deadline
that decision is "not approved". An order that reduces a position passes without a call, so an outage never traps a
position. Every other call raises a `MetagateError`.
"""

from metagate._client import Client, Trained
from metagate._errors import (
    AccessError,
    ConflictError,
    DeadlineError,
    InvalidError,
    LimitError,
    MetagateError,
    NotFoundError,
    UnavailableError,
)
from metagate._inputs import Tables
from metagate._orders import Decision, Order
from metagate._registry import Registry
from metagate._stream import Stream

__all__ = [
    "AccessError",
    "Client",
    "ConflictError",
    "DeadlineError",
    "Decision",
    "InvalidError",
    "LimitError",
    "MetagateError",
    "NotFoundError",
    "Order",
    "Registry",
    "Stream",
    "Tables",
    "Trained",
    "UnavailableError",
]

"""Orders on a stream."""

import threading
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from time import monotonic
from typing import Self, Unpack

import numpy as np
import pandas as pd

from metagate._connection import REPLICA_FAULTS, Connection
from metagate._errors import DeadlineError, InvalidError, MetagateError, UnavailableError, from_code, translated
from metagate._inputs import Table, read_bars, take, write
from metagate._orders import Decision, Order, decide
from metagate.v1.filter_pb2 import FilterRequest, FilterResponse
from metagate.v1.model_service_pb2 import FilterStreamRequest, FilterStreamResponse


class Stream:
    """Judges orders without sending a whole lookback with each. `Client.stream` makes one.

    It keeps each symbol's latest bars, and an order carries only those that the server lacks. If the server goes
    away, the next order opens a new call, on any replica, and carries them all again. Threads may share it; it judges
    one order at a time.
    """

    def __init__(self, connection: Connection, lookback: int, timeout: float) -> None:
        self._connection, self._keep, self._timeout = connection, max(1, lookback), timeout
        self._lock = threading.Lock()
        self._windows: dict[str, _Window] = {}
        self._call: _Call | None = None

    def add(self, bars: pd.DataFrame, symbol: str = "") -> None:
        """Copies bars into their symbol's window, in place of any in their span of time. It makes no call.

        After an error `symbol` has no bars or, if it was not given, no symbol has: no order is judged on a history
        with a hole in it.
        """
        with self._lock:
            touched = [symbol] if symbol else list(self._windows)
            try:
                for name, fresh in read_bars(bars, symbol).items():
                    touched.append(name)
                    self._windows.setdefault(name, _Window(take(fresh, slice(0)))).add(fresh, self._keep)
            except BaseException:
                for name in touched:
                    self._windows.pop(name, None)
                self._hang_up()
                raise

    def drop(self, symbol: str = "") -> None:
        """Forgets a symbol's bars: to make room for others, or to be rid of one with a wrong time."""
        with self._lock:
            self._windows.pop(symbol, None)
            self._hang_up()

    def filter(self, model: str, **order: Unpack[Order]) -> Decision:
        """Is `Client.filter` on the window of the order's symbol. It never raises."""
        return decide(model, order, self._timeout, self._ask)

    def close(self) -> None:
        """Ends the call and drops the bars."""
        with self._lock:
            self._hang_up()
            self._windows.clear()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _ask(self, order: FilterRequest, deadline: float) -> FilterResponse:
        if not self._lock.acquire(timeout=max(0, deadline - monotonic())):
            raise DeadlineError("the stream was busy with other orders")
        try:
            return self._connection.failing_over(lambda: self._exchange(order, deadline))
        finally:
            self._lock.release()

    def _exchange(self, order: FilterRequest, deadline: float) -> FilterResponse:
        """Sends an order with its unsent bars."""
        window = self._windows.get(order.symbol)
        if window is None:
            raise InvalidError(f"the stream has no bars of {order.symbol!r}")
        request = FilterStreamRequest(order=order)
        try:
            if (window.sent or 0) < 0:  # the server's copy would have a hole, which a longer lookback would read
                self._hang_up()
            write(request.order.bars, take(window.bars, slice(window.sent, None)))
            self._call = self._call or _Call(self._connection, deadline)
            reply = self._call.exchange(request, deadline)
            if reply.HasField("error"):
                raise from_code(reply.error.code, reply.error.message)
        except BaseException:
            self._hang_up()  # the server's bars are in doubt, and a late reply would be taken for the next order's
            raise
        window.sent = len(window.bars["time"])
        if reply.decision.reason in REPLICA_FAULTS:
            self._hang_up()
        return reply.decision

    def _hang_up(self) -> None:
        """Ends the call, and with it the server's copy of every window."""
        if self._call:
            self._call.close()
        self._call = None
        for window in self._windows.values():
            window.sent = None


@dataclass
class _Window:
    """One symbol's latest bars."""

    bars: Table
    sent: int | None = None  # how many the server has, from the oldest; below 0 once unsent ones have been dropped

    def add(self, fresh: Table, keep: int) -> None:
        times = self.bars["time"]
        if not np.diff(fresh["time"]).all():
            raise InvalidError("bars: two have the same time")
        start, end = int(times.searchsorted(fresh["time"][0])), int(times.searchsorted(fresh["time"][-1], "right"))
        if end - start == len(times):  # they replace all, so they may have other columns
            self.bars = take(fresh, slice(0))
        if _types(fresh) != _types(self.bars):
            raise InvalidError(f"bars: they have the columns {_types(fresh)}, and earlier ones {_types(self.bars)}")
        joined = {k: np.concatenate([held[:start], fresh[k][-keep:], held[end:]]) for k, held in self.bars.items()}
        self.bars = take(joined, slice(-keep, None))
        if self.sent is not None:
            dropped = max(0, len(times) - (end - start) + len(fresh["time"]) - keep)
            self.sent = min(self.sent, start) - dropped


def _types(table: Table) -> dict[str, str]:
    return {name: "text" if values.dtype == object else "number" for name, values in table.items()}


class _Call:
    """A FilterStream call. A thread reads it until it ends, since gRPC cannot wait for one reply with a timeout."""

    def __init__(self, connection: Connection, deadline: float) -> None:
        self._requests: SimpleQueue[FilterStreamRequest | None] = SimpleQueue()
        self._replies: SimpleQueue[FilterStreamResponse | MetagateError] = SimpleQueue()
        self._call = connection.open(iter(self._requests.get, None), FilterStreamResponse, deadline)
        threading.Thread(target=self._read, name="metagate-stream", daemon=True).start()

    def exchange(self, request: FilterStreamRequest, deadline: float) -> FilterStreamResponse:
        self._requests.put(request)
        try:
            reply = self._replies.get(timeout=max(0, deadline - monotonic()))
        except Empty:
            raise DeadlineError("the server did not decide in time") from None
        if isinstance(reply, MetagateError):
            raise reply
        return reply

    def close(self) -> None:
        self._call.cancel()
        self._requests.put(None)

    def _read(self) -> None:
        try:
            with translated():
                for reply in self._call:
                    self._replies.put(reply)
            raise UnavailableError("the server ended the stream")
        except MetagateError as error:
            self._replies.put(error)

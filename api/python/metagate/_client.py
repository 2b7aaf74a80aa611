"""The calls of ModelService."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NoReturn, Self, Unpack

import pandas as pd
from tqdm.auto import tqdm

from metagate import _inputs
from metagate._connection import Connection, File
from metagate._errors import InvalidError, UnavailableError, translated
from metagate._inputs import Tables
from metagate._orders import Decision, Order, decide
from metagate._registry import Registry
from metagate._results import to_frame
from metagate._spec import Settings, short_names, to_spec
from metagate._stream import Stream
from metagate.v1 import model_service_pb2 as pb
from metagate.v1.data_pb2 import Dataset
from metagate.v1.filter_pb2 import FilterRequest, FilterResponse
from metagate.v1.report_pb2 import Report, Verdict
from metagate.v1.version_pb2 import Contract

_CHUNK_VALUES = 1 << 17  # in one message of an upload: about a mebibyte
_BAR_FORMAT = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}{postfix}"


@dataclass(frozen=True)
class Trained:
    """A newly stored version."""

    model: str
    version: int
    verdict: str  # "edge", "no_edge" or "too_little_data"; empty unless it is a gate
    promoted: bool  # whether it went live
    reason: str  # why, or why not
    summary: str  # the finding, in a sentence
    contract: Contract = field(repr=False)  # what callers must send, such as `lookback` bars
    report: Report = field(repr=False)
    trades: pd.DataFrame = field(repr=False)  # a gate's walk-forward trades; empty for a repeated request


class Client:
    """A client of a server's replicas. Threads may share it.

    `address` is HOST:PORT, which stands for every address that DNS gives, or several with commas between.
    `token` is a bearer token; without TLS it may go only to a loopback address. `ca` is a PEM file of the authorities
    to trust, and `cert` and `key` are the caller's own, for mutual TLS. Each implies `tls`. `timeout` is the seconds
    that a decision may take.
    """

    def __init__(
        self,
        address: str = "127.0.0.1:50051",
        *,
        token: str = "",
        tls: bool = False,
        ca: File | None = None,
        cert: File | None = None,
        key: File | None = None,
        timeout: float = 1,
    ) -> None:
        self._connection = Connection(address, token, tls, ca, cert, key)
        self._timeout = timeout
        self.registry = Registry(self._connection)

    def train(
        self,
        model: str,
        bars: pd.DataFrame | None = None,
        spec: Settings = None,
        *,
        request_id: str = "",
        progress: bool = True,
        **tables: Unpack[Tables],
    ) -> Trained:
        """Trains a model and stores it as a new version. Repeating a `request_id` returns the first result.

        Ctrl-C cancels the job. If the connection drops after the upload, the job goes on.
        """
        upload = [pb.TrainRequest(model=model, spec=to_spec(spec), request_id=request_id, include_trades=True)]

        def next_part() -> Dataset:
            upload.append(pb.TrainRequest())
            return upload[-1].data

        _inputs.fill(next_part, bars, tables, _CHUNK_VALUES)
        with tqdm(desc=model, total=1, bar_format=_BAR_FORMAT, leave=False, disable=not progress) as bar:
            result = self._run_job(upload, bar)
        return Trained(
            model=result.model,
            version=result.version,
            verdict=short_names(Verdict.DESCRIPTOR).get(result.verdict, ""),
            promoted=result.promotion.promoted,
            reason=result.promotion.reason,
            summary=result.report.summary,
            contract=result.contract,
            report=result.report,
            trades=to_frame(result.trades, _inputs.zone(bars, tables)),
        )

    def label(self, bars: pd.DataFrame, spec: Settings = None, *, trades: pd.DataFrame | None = None) -> pd.DataFrame:
        """Returns trend and triple-barrier labels for every bar or, given trades, for every trade."""
        tables: Tables = {} if trades is None else {"trades": trades}
        request = pb.LabelRequest(spec=to_spec(spec))
        _inputs.fill(lambda: request.data, bars, tables)
        return _warn_unmatched(to_frame(self._connection.call(request, pb.LabelResponse), _inputs.zone(bars, tables)))

    def predict(
        self, model: str, bars: pd.DataFrame | None = None, *, version: int | str = "", **tables: Unpack[Tables]
    ) -> pd.DataFrame:
        """Runs a version, by default "production", over a history. `attrs["version"]` is the one that answered.

        A gate decides every bar that has a full lookback, or every trade, exactly as `filter` would.
        """
        request = pb.PredictRequest(model=model, version=str(version))
        _inputs.fill(lambda: request.data, bars, tables)
        response = self._connection.call(request, pb.PredictResponse)
        kind = response.WhichOneof("result")
        if kind is None:
            raise InvalidError(f"this release of the package does not know the kind of {model!r}")
        frame = to_frame(getattr(response, kind), _inputs.zone(bars, tables))
        frame.attrs["version"] = response.version
        return _warn_unmatched(frame)

    def filter(self, model: str, bars: pd.DataFrame | None = None, **order: Unpack[Order]) -> Decision:
        """Decides whether an order should go out, given at least the version's lookback of closed bars.

        It never raises: after an error, the decision is a refusal that holds it.
        """

        def ask(request: FilterRequest, deadline: float) -> FilterResponse:
            if bars is not None:
                found = _inputs.read_bars(bars, request.symbol)
                if not request.symbol and len(found) == 1:
                    [request.symbol] = found
                if request.symbol not in found:
                    raise InvalidError(f"the order's symbol, {request.symbol!r}, is not one of the bars' {list(found)}")
                _inputs.write(request.bars, found[request.symbol])
            return self._connection.filter(request, deadline)

        return decide(model, order, self._timeout, ask)

    def stream(self, lookback: int) -> Stream:
        """Returns a stream that keeps so many bars of each symbol: at least the lookback of any version it will ask."""
        return Stream(self._connection, lookback, self._timeout)

    def report_outcome(self, decision: Decision, net_return: float) -> None:
        """Tells what an approved trade returned after costs, for live precision and calibration."""
        request = pb.ReportOutcomeRequest(
            model=decision.model,
            version=decision.version,
            order_id=decision.order_id,
            meta_probability=decision.meta_probability,
            net_return=net_return,
        )
        self._connection.call(request, pb.ReportOutcomeResponse, self._timeout)

    def close(self) -> None:
        """Ends every call and closes the connection."""
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _run_job(self, upload: list[pb.TrainRequest], bar: "tqdm[NoReturn]") -> pb.TrainResult:
        call, job = self._connection.open(iter(upload), pb.TrainResponse), ""
        events: Iterator[pb.TrainResponse] = call
        try:
            with translated():
                for event in events:
                    if event.HasField("result"):
                        return event.result
                    job, bar.n = event.progress.job, event.progress.fraction
                    bar.set_postfix_str(event.progress.stage)
        except KeyboardInterrupt:
            if job:
                self.registry.cancel_job(job)
            raise
        finally:
            call.cancel()
        raise UnavailableError("the server ended the call with no result")


def _warn_unmatched(frame: pd.DataFrame) -> pd.DataFrame:
    if ids := frame.attrs.get("unmatched_trades"):
        warnings.warn(f"left out {len(ids)} of the trades for want of closed bars, first {ids[0]!r}", stacklevel=3)
    return frame

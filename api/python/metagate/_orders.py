"""Orders, decisions, and the rule that fails closed."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from datetime import datetime
from time import monotonic
from typing import Any, TypedDict

import numpy as np
import pandas as pd

from metagate._errors import DeadlineError, InvalidError
from metagate._inputs import side, write_headlines
from metagate._spec import short_names
from metagate.v1.filter_pb2 import FilterRequest, FilterResponse, Reason
from metagate.v1.report_pb2 import Verdict

_log = logging.getLogger("metagate")


class Order(TypedDict, total=False):
    """What may be said of an order, as keyword arguments."""

    side: int | str  # 1, -1, "buy" or "sell"; by default the primary model's
    symbol: str
    order_id: str | int  # repeated in the decision and the decision log
    time: datetime  # when it would go out, in UTC if naive; by default now
    reduce: bool  # it reduces a position, and so always passes
    features: Mapping[str, float | str]  # values of extra columns, in place of the last bar's
    headlines: pd.DataFrame  # for a version that reads the news: that of the last 30 bars, which may be empty
    version: int | str  # a number or an alias; by default "production"
    threshold: float  # in place of the version's
    explain: bool  # fill in `Decision.inputs`
    timeout: float  # in seconds; by default the client's


@dataclass(frozen=True)
class Decision:
    """The decision on an order, which is true if it is approved. Fields mean what they do in FilterResponse."""

    approved: bool
    reason: str  # such as "below_threshold"; "call_failed" goes with an error
    model: str
    order_id: str
    signal: int = 0
    size: float = 0
    primary_signal: int = 0
    primary_probability: float = 0
    meta_probability: float = 0
    threshold: float = 0
    profit_price: float = 0
    stop_price: float = 0
    max_holding: int = 0
    version: int = 0
    verdict: str = ""
    error: Exception | None = None
    inputs: pd.DataFrame | None = field(default=None, repr=False, compare=False)

    def __bool__(self) -> bool:
        return self.approved


def decide(model: str, order: Order, timeout: float, ask: Callable[[FilterRequest, float], FilterResponse]) -> Decision:
    """Applies the package's rules to one way of asking about an order, which is given a `monotonic` deadline."""
    order_id = str(order.get("order_id", ""))
    try:
        if (reduce := order.get("reduce", False)) not in (True, False):  # "no" and NaN are truthy
            raise InvalidError(f"reduce must be True or False, not {reduce!r}")
        if reduce:
            signal = side(order.get("side"), otherwise=0)
            return Decision(True, "reduces_position", model, order_id, signal, size=1)
        timeout = order.get("timeout", timeout)
        deadline = monotonic() + timeout
        response = ask(_request(model, order), deadline)
        if monotonic() > deadline:
            raise DeadlineError(f"the decision took longer than {timeout} s")
        return _decision(response)
    except Exception as error:
        _log.warning("refused order %r of %r, which could not be judged: %s", order_id, model, error)
        return Decision(False, "call_failed", model, order_id, error=error)


def _request(model: str, order: Order) -> FilterRequest:
    if unknown := order.keys() - Order.__annotations__.keys():
        raise InvalidError(f"an order has no {min(unknown)!r}; it may have {', '.join(Order.__annotations__)}")
    features = order.get("features", {}).items()
    request = FilterRequest(
        model=model,
        version=str(order.get("version", "")),
        symbol=order.get("symbol"),
        side=side(order.get("side", 0)),
        order_id=str(order.get("order_id", "")),
        features={name: value for name, value in features if not isinstance(value, str)},
        categories={name: value for name, value in features if isinstance(value, str)},
        threshold=order.get("threshold"),
        explain=bool(order.get("explain")),
    )
    if "time" in order:
        if not isinstance(time := order["time"], datetime | np.datetime64) or pd.isna(time):
            raise InvalidError(f"an order's time must be a datetime, not {time!r}; leave it out to mean now")
        request.time.FromNanoseconds(pd.Timestamp(time).value)
    if (headlines := order.get("headlines")) is not None:
        write_headlines(request.headlines, headlines)
    return request


def _decision(response: FilterResponse) -> Decision:
    shared = (f.name for f in fields(Decision) if f.name in response.DESCRIPTOR.fields_by_name)
    values: dict[str, Any] = {name: getattr(response, name) for name in shared}
    values["reason"] = short_names(Reason.DESCRIPTOR).get(response.reason, "")
    values["verdict"] = short_names(Verdict.DESCRIPTOR).get(response.verdict, "")
    stages = {"primary": response.primary_inputs, "meta": response.meta_inputs}
    if inputs := [(stage, i.name, i.value, i.selection_weight) for stage, its in stages.items() for i in its]:
        values["inputs"] = pd.DataFrame(inputs, columns=["stage", "name", "value", "selection_weight"])
    return Decision(**values)

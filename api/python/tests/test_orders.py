"""Filter, the stream, and failing closed."""

import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import metagate
import pandas as pd
import pytest
from metagate import DeadlineError, InvalidError, NotFoundError, UnavailableError

HOUR = pd.Timedelta(hours=1)


def close_of(bars):
    return bars.index[-1] + HOUR


@pytest.fixture
def stream(client, gate):
    with client.stream(gate.contract.lookback) as stream:
        yield stream


def test_filter_and_the_stream_agree_with_predict(client, stream, bars):
    want = client.predict("gate", bars)
    stream.add(bars.iloc[:3000])
    for end in range(3025, 4000, 25):
        seen = bars.iloc[:end]
        stream.add(seen.tail(25))
        decision = client.filter("gate", seen, time=close_of(seen), order_id=end)
        assert decision == stream.filter("gate", time=close_of(seen), order_id=end)
        row = want.loc[seen.index[-1]]
        assert (decision.signal, decision.reason) == (row.signal, row.reason)
        assert decision.meta_probability == row.meta_probability
        assert bool(decision) == (row.signal != 0)


def test_orders_take_their_options(client, gate, bars):
    order = {"time": close_of(bars).tz_convert(None), "threshold": 0}
    decision = client.filter("gate", bars, **order)
    assert decision.approved and decision.verdict == gate.verdict
    client.report_outcome(decision, 0.01)
    against = "sell" if decision.signal == 1 else "Buy"
    assert client.filter("gate", bars, side=against, **order).reason == "opposes_primary"
    assert client.filter("gate", bars).reason == "stale_bars"

    both = pd.concat({"A": bars, "B": 2 * bars}, names=["symbol"])
    assert client.filter("gate", both, symbol="B", **order).stop_price == pytest.approx(2 * decision.stop_price)
    assert isinstance(client.filter("gate", both, **order).error, InvalidError)
    assert client.registry.halt("gate", "A").durable
    assert client.filter("gate", both.loc[["A"]], **order).reason == "halted"
    assert client.registry.resume("gate", "A", "unhalted").resumed_symbols == ["A"]
    assert client.filter("gate", bars, symbol="A", **order)


@pytest.mark.parametrize(
    ("order", "error"),
    [
        ({"version": 99}, NotFoundError),
        ({"side": "up"}, InvalidError),
        ({"treshold": 0}, InvalidError),
        ({"threshold": 2}, InvalidError),
        ({"time": 1_700_000_000}, InvalidError),
        ({"time": pd.NaT}, InvalidError),
        ({"reduce": "no"}, InvalidError),
        ({"timeout": 0}, DeadlineError),
    ],
)
def test_an_error_is_a_refusal(client, stream, bars, order, error, caplog):
    good = {"time": close_of(bars), "threshold": 0, "order_id": "o1"}
    stream.add(bars)
    for decision in client.filter("gate", bars, **good | order), stream.filter("gate", **good | order):
        assert not decision and isinstance(decision.error, error)
        assert (decision.reason, decision.order_id, decision.signal, decision.size) == ("call_failed", "o1", 0, 0)
    assert "o1" in caplog.text
    assert stream.filter("gate", **good)


def test_a_repeated_time_replaces_that_bar(client, stream, bars):
    stream.add(bars)
    before = stream.filter("gate", time=close_of(bars))
    bars.iloc[-3] *= 1.001
    stream.add(bars.iloc[[-3]])
    assert before != stream.filter("gate", time=close_of(bars)) == client.filter("gate", bars, time=close_of(bars))


@pytest.mark.parametrize("spoil", [lambda b: b.assign(volume=1), lambda b: b.iloc[[0, 0]], lambda b: b.close])
def test_refused_bars_leave_no_history(stream, bars, spoil):
    order = {"time": close_of(bars), "threshold": 0}
    for symbol in "AB":
        stream.add(bars, symbol)
        assert stream.filter("gate", symbol=symbol, **order)
    with pytest.raises(InvalidError):
        stream.add(spoil(bars.tail(1)), "A")
    assert "no bars" in str(stream.filter("gate", symbol="A", **order).error)
    assert stream.filter("gate", symbol="B", **order)


def test_a_longer_lookback_never_reads_a_history_with_a_hole(client, train, bars):
    with client.stream(train("long", bars).contract.lookback - 1) as stream:
        client.registry.halt("long")  # so that the server takes bars with no error
        stream.add(bars[:1000])
        assert stream.filter("long").reason == "halted"
        client.registry.resume("long", all=True)
        for end in 1500, 2000:
            stream.add(bars[end - 500 : end])
            assert isinstance(stream.filter("long").error, InvalidError)


def test_threads_get_their_own_replies(stream, bars):
    stream.add(bars)
    with ThreadPoolExecutor(4) as pool:
        decisions = list(pool.map(lambda i: stream.filter("gate", order_id=i), range(40)))
    assert [(d.order_id, d.error) for d in decisions] == [(str(i), None) for i in range(40)]


def test_an_order_does_not_wait_past_its_deadline_for_another(stream, bars):
    stream.add(bars)
    with stream._lock:
        assert isinstance(stream.filter("gate", timeout=0.01).error, DeadlineError)


def test_calls_are_spread_over_a_list_of_replicas_and_go_round_a_dead_one(serve, server, gate, bars):
    twin, order = serve("--store", server.folder / "metagate-data"), {"time": close_of(bars), "threshold": 0}
    with metagate.Client(f"{twin.address}, {server.address}", timeout=20) as client, client.stream(256) as stream:
        assert all(client.filter("gate", bars, **order) for _ in range(4))
        [log] = (twin.folder / "metagate-decisions").iterdir()
        assert log.read_text().count("\n") == 2

        stream.add(bars)
        assert stream.filter("gate", **order)
        twin.stop()
        for _ in range(2):
            assert client.registry.versions("gate")
        for _ in range(2):
            assert client.filter("gate", bars, **order)
            assert stream.filter("gate", **order)


def test_orders_go_round_a_replica_that_refuses_them_all(serve, server, gate, bars, tmp_path):
    log, file, order = tmp_path / "log", tmp_path / "file", {"time": close_of(bars), "threshold": 0}
    log.symlink_to(tmp_path)
    twin = serve("--store", server.folder / "metagate-data", "--decision-log", log)
    file.touch()
    file.replace(log)  # in one step, since the server makes a missing folder anew
    with metagate.Client(twin.address, timeout=20) as alone:
        while alone.filter("gate", bars, **order).reason != "not_logged":
            pass
    with metagate.Client(f"{twin.address}, {server.address}", timeout=20) as client, client.stream(256) as stream:
        stream.add(bars)
        assert all(stream.filter("gate", **order) and client.filter("gate", bars, **order) for _ in range(4))


def test_dropping_a_symbol_rids_both_ends_of_a_bar_from_the_future(client, gate, bars):
    order = {"time": close_of(bars[:1000]), "threshold": 0}
    with client.stream(256) as stream:
        stream.add(bars[:1000])
        stream.add(bars[-1:])
        assert stream.filter("gate", **order).reason == "bar_not_closed"
        stream.drop()
        stream.add(bars[:1000])
        assert stream.filter("gate", **order)


def test_an_outage_refuses_orders_but_traps_no_position(serve, bars):
    server, order = serve(), {"time": close_of(bars), "threshold": 0}
    with metagate.Client(server.address, timeout=20) as client, client.stream(256) as stream:
        client.train("gate", bars, {"promote": "always"}, progress=False)
        stream.add(bars)
        asks = [lambda **o: client.filter("gate", bars, **order, **o), lambda **o: stream.filter("gate", **order, **o)]
        assert all(ask() for ask in asks)

        server.process.send_signal(signal.SIGSTOP)
        os.waitpid(server.process.pid, os.WUNTRACED)
        assert all(isinstance(ask(order_id="late", timeout=0.05).error, DeadlineError) for ask in asks)
        server.process.send_signal(signal.SIGCONT)
        assert all(ask(order_id="next").order_id == "next" for ask in asks)

        server.stop()
        for ask in asks:
            assert isinstance(ask().error, UnavailableError)
            passed = ask(side="sell", reduce=True)
            assert (passed.approved, passed.reason, passed.signal, passed.size) == (True, "reduces_position", -1, 1)

        server.start()
        limit = time.monotonic() + 60
        while not all(ask() for ask in asks):
            assert time.monotonic() < limit, "the client did not find the restarted server"
            time.sleep(0.05)

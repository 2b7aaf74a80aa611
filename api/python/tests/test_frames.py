"""Frames in and out."""

from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from metagate import InvalidError
from metagate._columns import arrays, put
from metagate._inputs import fill
from metagate._results import to_frame
from metagate._spec import to_spec
from metagate.v1 import data_pb2, model_service_pb2, spec_pb2
from pandas.testing import assert_frame_equal

HOUR = pd.Timedelta(hours=1)


def dataset(**tables):
    data = data_pb2.Dataset()
    fill(lambda: data, None, tables)
    return data


FORMS = {
    "column": lambda b: b.reset_index(),
    "other case": lambda b: b.reset_index().rename(columns={"time": "Date", "close": "CLOSE"}),
    "unnamed index": lambda b: b.rename_axis(None),
    "index with another name": lambda b: b.rename_axis("ts_event"),
    "index and column": lambda b: b.assign(time=b.index),
    "index and dates": lambda b: b.assign(date=b.index.date).rename_axis(None),
    "naive": lambda b: b.tz_convert(None),
    "zoned": lambda b: b.tz_convert("America/New_York"),
    "seconds": lambda b: b.set_axis(b.index.as_unit("s")),
    "nanoseconds": lambda b: b.set_axis(b.index.as_unit("ns")),
    "objects": lambda b: b.reset_index().astype(object),
    "nullable": lambda b: b.convert_dtypes(),
    "newest first": lambda b: b.iloc[::-1],
    "unused columns": lambda b: b.assign(note="x", fetched=pd.Timestamp.now(), nothing=None, small=np.float16(1)),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_every_form_of_a_frame_gives_the_same_labels(client, bars, form):
    want, got = client.label(bars), client.label(form(bars))
    assert (pd.to_datetime(got.index, utc=True) == bars.index).all()
    assert_frame_equal(*(labels.drop(columns="exit_time").reset_index(drop=True) for labels in (got, want)))


@pytest.mark.parametrize("zone", [None, "Asia/Tokyo"])
def test_labels_line_up_with_the_bars(client, bars, zone):
    bars = bars.tz_convert(zone)
    labels = client.label(bars, {"barrier": {"max_holding": 5}})
    assert (labels.close == bars.close.to_numpy()).all()
    assert labels.index.tz == labels.exit_time.dt.tz == bars.index.tz
    assert labels.exit_time.tail(5).isna().all() and labels.exit_reason.tail(5).isna().all()
    ended = labels.dropna(subset="exit_time")
    assert set(ended.exit_reason) == {"profit", "stop", "time"}
    np.testing.assert_allclose(ended.gross_return, bars.close[ended.exit_time].to_numpy() / ended.close - 1, atol=1e-12)
    assert (np.sign(labels.t_value.fillna(0)) == labels.trend).all()


def test_an_index_of_dates_holds_the_times(client, bars):
    days = pd.date_range("2000-01-01", periods=len(bars), tz="UTC")
    assert (client.label(bars.set_axis(days.date)).index == days).all()


def test_symbols_may_be_a_column_or_a_level(client, bars):
    both = pd.concat({"B": bars, "A": 2 * bars}, names=["Ticker", None])
    labels = client.label(both)
    assert_frame_equal(labels, client.label(both.reset_index(0).sort_index(kind="stable")))
    assert (labels.close[labels.symbol == "A"] == 2 * bars.close).all()


def test_trades_are_labelled_and_unmatched_ones_named(client, bars):
    times = [bars.index[0] - HOUR, bars.index[500] + HOUR * 1.5, bars.index[600]]
    trades = pd.DataFrame({"ID": [7, 8, 9], "Entry Time": times, "Side": ["buy", "SELL", "long"]})
    trades = trades.assign(exit_time=[pd.NaT, bars.index[510], pd.NaT], net_return=[np.nan, 0.01, np.nan])
    with pytest.warns(UserWarning, match="left out 1 .* '7'"):
        labels = client.label(bars, trades=trades)
    assert labels.attrs["unmatched_trades"] == ["7"]
    assert list(labels.index) == [bars.index[500], bars.index[599]]
    assert list(zip(labels.trade_id, labels.meta_label, strict=True)) == [("8", 1), ("9", -1)]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda b: b.close, "must be a DataFrame"),
        (lambda b: b.iloc[:0], "empty"),
        (lambda b: b.rename(columns={"close": "bid"}), "no 'close' column among .'bid'."),
        (lambda b: b.reset_index(drop=True), "no 'time' column"),
        (lambda b: b.assign(Close=1), "could each be 'close'"),
        (lambda b: b.assign(time="09:30"), "'time'.*pandas.to_datetime"),
        (lambda b: b.assign(time=range(len(b))), "'time'.*pandas.to_datetime"),
        (lambda b: b.set_axis(b.index.where(b.index != b.index[2])), "row 3 has no time"),
        (lambda b: b.assign(close="high"), "column 'close'"),
        (lambda b: b.assign(close=b.index), "column 'close'"),
        (lambda b: b.assign(side=0.5), "a side is .* not 0.5"),
        (lambda b: b.assign(close=-b.close), "row"),
    ],
)
def test_bad_frames_are_refused_with_the_cause(client, bars, spoil, message):
    with pytest.raises(InvalidError, match=message):
        client.label(spoil(bars))


def test_extra_columns_are_numbers_or_texts():
    extras = {
        "VIX": pd.array([1, None], "Int64"),
        "flag": [True, False],
        "grade": pd.Categorical([3, None]),
        "venue": pd.Categorical(["x", None]),
        "note": ["é", None],
    }
    rows = dataset(rows=pd.DataFrame(extras | {"Text": ["a", "b"]})).rows
    got = {column.name: np.nan_to_num(column.numbers, nan=-1).tolist() or column.texts for column in rows.columns}
    numbers = {"VIX": [1, -1], "flag": [1, 0], "grade": [3, -1]}
    assert got == numbers | {"venue": ["x", ""], "note": ["é", ""], "text": ["a", "b"]}


def test_a_headline_at_local_midnight_has_only_a_date():
    times = pd.DatetimeIndex(["2024-01-05", "2024-01-05 09:30"], tz="Asia/Tokyo")
    headlines = dataset(headlines=pd.DataFrame({"Headline": ["a", "b"]}, index=times)).headlines
    assert list(headlines.date_only) == [True, False]
    assert list(headlines.time) == [pd.Timestamp("2024-01-05").value, times[1].value]


def test_word_vectors_are_cut_between_words():
    vectors = pd.DataFrame(np.arange(15).reshape(5, 3), index=list("abcde"))
    parts = [data_pb2.Dataset() for _ in range(3)]
    fill(iter(parts).__next__, None, {"vectors": vectors}, limit=8)
    cut = [part.vectors for part in parts]
    assert [list(part.words) for part in cut] == [["a", "b"], ["c", "d"], ["e"]]
    assert cut[1] == data_pb2.WordVectors(words=["c", "d"], dimensions=3, values=range(6, 12))


@pytest.mark.parametrize("limit", [2, 64, 128, 1 << 31])
def test_packed_columns_agree_with_protobuf(limit):
    random, labels = np.random.default_rng(limit), model_service_pb2.Labels()
    columns = {
        "time": random.integers(-(1 << 62), 1 << 62, 300),
        "close": random.normal(size=300),
        "trend": random.integers(-limit, limit, 300),
        "horizon": random.integers(0, limit, 300),
    }
    for name, values in columns.items():
        put(labels, name, values)
        assert list(getattr(labels, name)) == values.tolist() == arrays(labels)[name].tolist()


def test_any_message_of_columns_becomes_a_frame():
    columns = [{"name": "x", "numbers": [1, 2]}, {"name": "y", "texts": ["p", "q"]}]
    frame = to_frame(data_pb2.Rows(time=[0, 1], columns=columns), None)
    assert frame.to_dict("list") == {"x": [1, 2], "y": ["p", "q"]}
    assert list(frame.index) == [pd.Timestamp(0), pd.Timestamp(1)]
    assert to_frame(model_service_pb2.GatePredictions(), None).signal.empty


def test_each_step_of_a_plan_is_a_column():
    planned = {"symbol": "A", "time": [1, 2], "plans": {"steps": 3, "position": [1, 0, -1, -1, 1, 0]}}
    frame = to_frame(model_service_pb2.GatePredictions(decisions=[planned, {"symbol": "B"}]), None)
    assert list(frame) == ["symbol", "plans_steps", "plans_position_1", "plans_position_2", "plans_position_3"]
    assert frame.to_numpy().tolist() == [["A", 3, 1, 0, -1], ["A", 3, -1, 1, 0]]


def test_a_spec_takes_short_or_full_names():
    want = spec_pb2.Spec(
        meta="META_FOREST", features=["vix"], cost_bps=0, max_bar_age={"seconds": 90}, search={"max_depth": [2, 3]}
    )
    short = {"meta": "Forest", "features": "vix", "max_bar_age": "90s", "search": {"max_depth": np.arange(2, 4)}}
    full = {"meta": "META_FOREST", "features": ("vix",), "max_bar_age": timedelta(seconds=90), "seed": None}
    assert to_spec(short | {"cost_bps": 0}) == to_spec(short | full | {"cost_bps": 0}) == want


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"barrier": {"alfa": 3}}, "spec.barrier: unknown key 'alfa'; did you mean 'alpha'"),
        ({"barrier": 3}, "spec.barrier takes a dict"),
        ({"meta": "tree"}, "spec.meta .* one of forest, vsn"),
        ({"forest": {"trees": "many"}}, "spec.forest.trees"),
        ({"forest": {"trees": 2.5}}, "spec.forest.trees"),
        ({"max_bar_age": 5}, "spec.max_bar_age .* timedelta"),
        ({"trend": {"min_horizon": 1}}, "min_horizon"),
    ],
)
def test_bad_specs_are_refused_with_the_key(client, bars, spec, message):
    with pytest.raises(InvalidError, match=message):
        client.label(bars, spec)

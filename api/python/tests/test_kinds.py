"""Models other than gates, alone and as a gate's sources."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

DAYS = pd.bdate_range("2020-01-01", periods=600)


@pytest.fixture
def random():
    return np.random.default_rng(1)


def test_a_factor_model_predicts_its_target(client, random):
    rows = pd.DataFrame({"market": random.normal(0, 0.01, len(DAYS))}, index=DAYS)
    rows["fund"] = 1.5 * rows.market + random.normal(0, 0.001, len(DAYS))
    client.train("factor", spec={"kind": "factor", "target": "fund", "features": "market"}, rows=rows, progress=False)
    got = client.predict("factor", rows=rows, version="latest")
    assert (got.index == DAYS).all()
    np.testing.assert_allclose(got.prediction, 1.5 * rows.market, atol=0.001)


def test_a_volatility_model_forecasts_each_symbol(client, random):
    variances = {symbol: pd.DataFrame({"rv": random.lognormal(-9, 0.3, len(DAYS))}, index=DAYS) for symbol in "AB"}
    rows = pd.concat(variances, names=["symbol"])
    spec = {"kind": "volatility", "target": "rv", "volatility": {"model": "har", "lookback": 30, "horizon": 2}}
    client.train("volatility", spec=spec, rows=rows, progress=False)
    last = client.predict("volatility", rows=rows, version="latest").loc[DAYS[-1]]
    assert list(zip(last.symbol, last.step, strict=True)) == [("A", 1), ("A", 2), ("B", 1), ("B", 2)]
    assert ((last.p10 < np.exp(-9)) & (np.exp(-9) < last.p90)).all()


def test_a_sentiment_model_labels_texts(client, random):
    verbs = {"negative": "fell", "neutral": "held", "positive": "rose"}
    labels = random.choice(list(verbs), 300)
    rows = pd.DataFrame({"Label": labels, "Text": [f"firm{i} profit {verbs[label]}" for i, label in enumerate(labels)]})
    vectors = pd.DataFrame(np.eye(3), index=list(verbs.values()))
    client.train("sentiment", spec={"kind": "sentiment"}, rows=rows, vectors=vectors, progress=False)
    assert list(client.predict("sentiment", rows=rows[["Text"]], version="latest").label) == list(labels)


def test_orders_carry_headlines(client, train, bars, random):
    verbs = {"negative": "fell", "neutral": "held", "positive": "rose"}
    rows = pd.DataFrame([{"label": label, "text": f"{'x' * i} {verbs[label]}"} for i in range(30) for label in verbs])
    train("reader", None, {"kind": "sentiment", "sentiment": {"classifier": "ngrams"}}, rows=rows)
    news = pd.DataFrame({"text": random.choice(list(verbs.values()), len(bars))}, index=bars.index)
    lookback = train("informed", bars, {"sources": {"sentiment": "reader"}}, headlines=news).contract.lookback
    want = client.predict("informed", bars, headlines=news).meta_probability.iloc[-1]

    with client.stream(lookback) as stream:
        stream.add(bars)
        for ask in (partial(client.filter, "informed", bars), partial(stream.filter, "informed")):
            assert ask(headlines=news.tail(100)).meta_probability == want
            assert 0 < ask(headlines=news[:0]).meta_probability != want
            assert "reads the news" in str(ask().error)

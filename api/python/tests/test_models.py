"""Training, predicting and the registry."""

import numpy as np
import pandas as pd
import pytest
from metagate import ConflictError, InvalidError, MetagateError, NotFoundError
from pandas.testing import assert_frame_equal
from simulate import market
from tqdm.auto import tqdm


def test_training_gives_the_evidence(gate):
    assert (gate.model, gate.version, gate.promoted) == ("gate", 1, True)
    assert gate.verdict in ("edge", "no_edge", "too_little_data")
    assert gate.trades.approved.sum() == gate.report.gate.filtered.trades > 0
    assert (gate.trades.exit_time > gate.trades.index).all()


def test_predictions_cover_bars_with_a_full_lookback(client, gate, bars):
    decisions = client.predict("gate", bars)
    assert list(decisions.index) == list(bars.index[gate.contract.lookback - 1 :])
    assert decisions.attrs["version"] == 1
    assert decisions.index[decisions.in_sample][-1] == bars.index[2999]
    assert ((decisions.signal != 0) == (decisions.reason == "above_threshold")).all()


def test_nobody_meets_the_default_message_limit(client, train):
    bars = market(200_000).assign(open=np.nan, volume=1.0, side=np.tile([1] + [0] * 99, 2000))
    trained = train("large", bars)
    assert client.registry.describe("large").version.profile.data.rows == len(client.label(bars)) == len(bars)
    assert len(client.predict("large", bars)) == len(bars) - trained.contract.lookback + 1


def test_extra_columns_feed_the_model_by_name(client, train, bars):
    random = np.random.default_rng(1)
    bars = bars.assign(vix=random.normal(size=len(bars)), venue=random.choice(["x", "y"], len(bars)))
    train("extras", bars, {"meta_features": ["vix", "venue"], "categorical": "venue"})
    assert_frame_equal(client.predict("extras", bars), client.predict("extras", bars.iloc[:, ::-1]))
    with pytest.raises(InvalidError, match="vix"):
        client.predict("extras", bars.drop(columns="vix"))

    order = {"time": bars.index[-1] + pd.Timedelta(hours=1), "explain": True}
    given = client.filter("extras", bars, features={"vix": 0.25, "venue": "y"}, **order)
    assert 0.25 in given.inputs.value[given.inputs.name.str.contains("vix")].to_list()
    assert given == client.filter("extras", bars.assign(vix=0.25, venue="y"), **order)


def test_a_request_id_makes_a_retry_safe(train, bars):
    assert [train("retried", bars, request_id="monday").version for _ in range(2)] == [1, 1]
    with pytest.raises(MetagateError, match="monday"):
        train("retried", 2 * bars, request_id="monday")


def test_a_misspelt_table_is_refused(train, bars):
    with pytest.raises(InvalidError, match="unknown argument 'trade'"):
        train("misspelt", bars, trade=bars)


def test_progress_is_shown(client, bars, capsys):
    client.train("shown", bars)
    assert "shown: " in capsys.readouterr().err


def test_an_interrupt_cancels_the_job(client, bars, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(tqdm, "set_postfix_str", interrupt)
    with pytest.raises(KeyboardInterrupt):
        client.train("interrupted", bars, {"vsn": {"width": 256, "epochs": 1000, "patience": 1000}})
    [job] = client.registry.jobs("interrupted")
    assert "CANCELLED" in str(job)


def test_the_registry_manages_versions(client, train, bars):
    registry = client.registry
    for seed in range(4):
        train("managed", bars, {"seed": seed})
    assert "managed" in [model.name for model in registry.models()]
    assert registry.describe("managed", 3, report=True).spec.seed == 2
    assert registry.promote("managed", 1).pinned
    assert registry.rollback("managed", from_version=1).version == 4
    with pytest.raises(ConflictError, match="not 1"):
        registry.rollback("managed", from_version=1)
    assert not registry.unpin("managed").pinned
    registry.promote("managed", 2, alias="shadow")
    with pytest.raises(ConflictError, match="shadow"):
        registry.delete_version("managed", 2)
    registry.delete_alias("managed", "shadow")
    registry.delete_version("managed", 2)
    assert registry.prune("managed", keep=1) == [1]  # 3 is the way back from 4
    assert [version.version for version in registry.versions("managed")] == [4, 3]
    with pytest.raises(NotFoundError, match="managed"):
        client.predict("managed", bars, version=1)


def test_a_listing_spans_pages(client, train, bars):
    train("busy", bars)
    before = len(client.registry.history("busy"))
    for symbol in range(101):
        client.registry.halt("busy", str(symbol))
    assert len(client.registry.history("busy")) == before + 101

"""Learns which of a strategy's trades to skip, and tries that on later ones.

Start `metagate serve`, then run this. METAGATE_SERVER and METAGATE_TOKEN may name another server.
"""

import os

import metagate
import numpy as np
import pandas as pd
from simulate import market

HOUR, HOLD, COST = pd.Timedelta(hours=1), 12, 0.0005

# The strategy: every six hours, follow a crossover of moving averages for twelve.
bars = market()
side = np.sign(bars.close.rolling(5).mean() - bars.close.rolling(25).mean())
trades = pd.DataFrame({"side": side, "net_return": side * (bars.close.shift(-HOLD) / bars.close - 1) - COST})
trades.index += HOUR  # A bar's time is its start, and the trade is decided at its close.
trades = trades.dropna().iloc[::6].reset_index()
trades = trades.assign(id=trades.index.astype(str), exit_time=trades.time + HOLD * HOUR)

cut = bars.index[24_000]
past, later = trades[trades.exit_time <= cut], trades[trades.time > cut]

address, token = os.getenv("METAGATE_SERVER", "127.0.0.1:50051"), os.getenv("METAGATE_TOKEN", "")
with metagate.Client(address, token=token) as client:
    trained = client.train("crossover", bars[bars.index < cut], trades=past)
    print(trained.summary)

    # A backtest: the gate sees each later trade, but not how it ended.
    decisions = client.predict("crossover", bars, version=trained.version, trades=later[["id", "time", "side"]])
    approved = later[later.id.isin(decisions.trade_id[decisions.signal != 0])]
    for name, taken in {"all": later, "approved": approved}.items():
        print(f"{name}: {len(taken)} trades, {1e4 * taken.net_return.mean():.1f} bps each")

    # Live, the same question is asked of one order. There, leave out the time, which is then now.
    order = later.iloc[-1]
    closed = bars[bars.index < order.time].tail(trained.contract.lookback)
    decision = client.filter("crossover", closed, version=trained.version, side=order.side, time=order.time)
    print(f"last order: {'send' if decision else 'skip'} ({decision.reason})")

"""The whole method on the usual Python stack, behind metagate's `train` and `predict` commands.

It is the peer for decision quality, and for the time of a whole training run: three walk-forward
fits and a final one. Its EWMA and HMM have unbounded memory, so its live and batch answers differ.
"""

import argparse
import json
import logging
import pickle
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numba
import numpy as np
import pandas as pd
import torch
from hmmlearn.hmm import GaussianHMM
from scipy.stats import multivariate_normal
from sklearn.ensemble import RandomForestClassifier
from torch import nn
from torch.nn import functional

WARM_UP, HORIZON, ALPHA, WIDTH = 128, 20, 4.0, 16


@numba.njit(cache=True)
def trend(prices: np.ndarray, low: int, high: int, step: int) -> np.ndarray:
    out = np.zeros(len(prices))
    for t in range(len(prices)):
        if not 0 <= t + step * high < len(prices):
            continue
        sy = sxy = syy = 0.0
        for h in range(1, high + 1):
            y = prices[t + step * h] - prices[t]
            sy, sxy, syy = sy + y, sxy + h * y, syy + y * y
            sxx, cov = (h + 1) * h * (h + 2) / 12, sxy - h / 2 * sy
            if h >= low and cov != 0:
                residual = max(syy - sy * sy / (h + 1) - cov * cov / sxx, 1e-12 * syy)
                value = step * cov / np.sqrt(sxx * residual / (h - 1))
                if abs(value) > abs(out[t]):
                    out[t] = value
    return out


@numba.njit(cache=True)
def barrier_returns(prices: np.ndarray, sigma: np.ndarray, hold: int) -> np.ndarray:
    out = np.zeros(len(prices))
    for t in range(len(prices) - hold):
        for h in range(1, hold + 1):
            out[t] = prices[t + h] / prices[t] - 1
            if abs(out[t]) >= ALPHA * sigma[t]:
                break
    return out


@numba.njit(cache=True)
def forward_filter(density: np.ndarray, moves: np.ndarray) -> np.ndarray:
    out, belief = np.empty_like(density), np.ones(len(moves))
    for t in range(len(density)):
        belief = (belief @ moves) * (density[t] + 1e-300)
        belief /= belief.sum()
        out[t] = belief
    return out


class GRNs(nn.Module):
    """`count` gated residual networks side by side: (count, batch, inputs) to (count, batch, outputs)."""

    def __init__(self, count: int, inputs: int, outputs: int) -> None:
        super().__init__()
        shapes = [(inputs, WIDTH), (WIDTH, WIDTH), (WIDTH, 2 * outputs), (inputs, outputs)]
        self.w = nn.ParameterList((torch.rand(count, a, b) * 2 - 1) / a**0.5 for a, b in shapes)
        self.b = nn.ParameterList(torch.zeros(count, 1, b) for _, b in shapes)
        self.gain = nn.Parameter(torch.ones(count, 1, outputs))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        hidden = torch.baddbmm(self.b[1], functional.elu(torch.baddbmm(self.b[0], x, self.w[0])), self.w[1])
        y = functional.glu(torch.baddbmm(self.b[2], hidden, self.w[2]))
        y = y + (x if x.shape == y.shape else x @ self.w[3])
        return functional.layer_norm(y, y.shape[-1:]) * self.gain + self.b[3]


class VSN(nn.Module):
    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.w, self.b = (nn.Parameter(torch.randn(inputs, 1, WIDTH) / 2) for _ in range(2))
        self.each, self.select = GRNs(inputs, WIDTH, WIDTH), GRNs(1, inputs * WIDTH, inputs)
        self.head = nn.Linear(WIDTH, 1)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        embedded = x.T[:, :, None] * self.w + self.b
        weights = self.select(embedded.permute(1, 0, 2).flatten(1)[None])[0].softmax(-1)
        return self.head((self.each(embedded) * weights.T[:, :, None]).sum(0))[:, 0]


def fit_vsn(x: torch.Tensor, y: torch.Tensor, rows: np.ndarray, held: np.ndarray) -> VSN:
    torch.manual_seed(0)
    net, loss = VSN(x.shape[1]), functional.binary_cross_entropy_with_logits
    optimizer = torch.optim.AdamW(net.parameters(), 1e-3)
    best, best_epoch, state = np.inf, 0, {}
    for epoch in range(60):
        for batch in torch.from_numpy(rows)[torch.randperm(len(rows))].split(256):
            optimizer.zero_grad()
            loss(net(x[batch]), y[batch]).backward()
            optimizer.step()
        with torch.no_grad():
            now = loss(net(x[held]), y[held]).item()
        if now < best:
            best, best_epoch, state = now, epoch, {k: v.clone() for k, v in net.state_dict().items()}
        if epoch - best_epoch >= 3:
            break
    net.load_state_dict(state)
    return net.requires_grad_(False)


class Market:
    """What is computed once from the bars."""

    def __init__(self, bars: pd.DataFrame, spec: dict[str, Any]) -> None:
        close, log = bars.close, np.log(bars.close)
        change = log.diff().fillna(0)
        sigma = change.pow(2).ewm(span=50).mean() ** 0.5
        self.hold = spec.get("barrier", {}).get("max_holding", 20)
        self.cost = spec.get("cost_bps", 0) / 1e4
        self.side = bars.side.to_numpy() if "side" in bars else None
        self.up = trend(close.to_numpy(), 5, HORIZON, 1) > 0
        self.returns = barrier_returns(close.to_numpy(), sigma.to_numpy(), self.hold)
        self.momentum = (log.diff(20) / sigma).fillna(0).to_numpy()
        self.patterns = table(
            *(log.diff(k) / sigma for k in (1, 2, 5, 10, 20, 40, 80)),
            *((close - close.rolling(k).mean()) / close.rolling(k).std() for k in (10, 20, 50, 100)),
            *(change.clip(lower=0).rolling(k).sum() / change.abs().rolling(k).sum() for k in (7, 14, 28)),
            *(trend(close.to_numpy(), low, high, -1) for low, high in ((5, 20), (20, 60))),
        )
        spread = np.log(bars.high / bars.low) if "high" in bars else change.abs()
        self.observed = table(100 * change, np.log(spread + 1e-6))
        vol = {k: np.log(change.pow(2).rolling(k).mean() + 1e-18) for k in (10, 20, 100)}
        volume = bars.get("volume", close * 0) + 1
        self.conditions = table(
            np.log(sigma + 1e-9), vol[20], vol[10] - vol[100],
            change.rolling(50).corr(change.shift()),
            change.rolling(40).sum().abs() / change.abs().rolling(40).sum(),
            np.log(volume.rolling(10).mean() / volume.rolling(100).mean()),
            *(bars[name] for name in spec.get("meta_features", [])),
        )  # fmt: skip


def table(*columns: Any) -> np.ndarray:
    return np.nan_to_num(np.column_stack(columns), posinf=0, neginf=0)


def grow(market: Market, rows: np.ndarray) -> RandomForestClassifier:
    leaf = max(5, len(rows) // 2000)
    forest = RandomForestClassifier(
        max_depth=8, min_samples_leaf=leaf, max_samples=0.1, criterion="entropy", random_state=0, n_jobs=2
    )
    return forest.fit(market.patterns[rows], market.up[rows])


def meta_inputs(market: Market, hmm: GaussianHMM, up: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    side = np.asarray(market.side) if up is None else np.where(up > 0.5, 1, -1)
    confidence = side * market.momentum if up is None else abs(up - 0.5)
    density = table(
        *(multivariate_normal(m, c, True).pdf(market.observed) for m, c in zip(hmm.means_, hmm.covars_, strict=False))
    )
    return side, table(market.conditions, forward_filter(density, hmm.transmat_), side, confidence)


def scaled(x: np.ndarray, mean: np.ndarray, spread: np.ndarray) -> torch.Tensor:
    return torch.tensor(np.clip((x - mean) / spread, -5, 5), dtype=torch.float32)


@dataclass
class Model:
    forest: RandomForestClassifier | None
    hmm: GaussianHMM
    scale: tuple[np.ndarray, np.ndarray]
    net: VSN
    threshold: float

    def decide(self, market: Market) -> np.ndarray:
        up = None if self.forest is None else self.forest.predict_proba(market.patterns)[:, 1]
        side, x = meta_inputs(market, self.hmm, up)
        return side * (self.net(scaled(x, *self.scale)).numpy() > self.threshold)


def fit(market: Market, end: int) -> Model:
    rows, up, forest = np.arange(WARM_UP, end - HORIZON), None, None
    if market.side is None:
        up, forest = np.zeros(len(market.up)), grow(market, rows)
        for fold in np.array_split(rows, 5):
            others = rows[(rows < fold[0] - HORIZON) | (rows > fold[-1] + HORIZON)]
            up[fold] = grow(market, others).predict_proba(market.patterns[fold])[:, 1]
    hmm = GaussianHMM(3, "full", n_iter=20, random_state=0, implementation="scaling").fit(market.observed[rows])
    side, raw = meta_inputs(market, hmm, up)
    net_return = side * market.returns - market.cost
    rows = rows[side[rows] != 0]
    early, held = rows[: len(rows) * 3 // 4 - market.hold], rows[len(rows) * 3 // 4 :]
    scale = raw[early].mean(0), raw[early].std(0) + 1e-9
    x = scaled(raw, *scale)
    net = fit_vsn(x, torch.tensor(net_return > 0, dtype=torch.float32), early, held)
    score = net(x[held]).numpy()

    def sharpe(threshold: float) -> float:
        taken = net_return[held] * (score > threshold)
        return taken.mean() / (taken.std() + 1e-18)

    return Model(forest, hmm, scale, net, max([-np.inf, *np.quantile(score, np.arange(0.02, 0.91, 0.02))], key=sharpe))


def verdict(market: Market) -> str:
    edges = np.linspace(0.7 * len(market.up), len(market.up) - market.hold, 4).astype(int)
    taken = np.concatenate([fit(market, a).decide(market)[a:b] for a, b in zip(edges, edges[1:], strict=False)])
    moves = market.returns[edges[0] : edges[-1]]
    gains = taken * (moves - moves.mean()) - market.cost * abs(taken)
    d, lags = gains - gains.mean(), 2 * market.hold
    variance = d @ d + 2 * sum((1 - k / (lags + 1)) * (d[k:] @ d[:-k]) for k in range(1, lags + 1))
    return "VERDICT_EDGE" if gains.sum() > 2.326 * np.sqrt(variance) else "VERDICT_NO_EDGE"


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("command", choices=["train", "predict"])
    parser.add_argument("file")
    parser.add_argument("--model", required=True)
    parser.add_argument("--spec", type=Path, help="as JSON")
    parser.add_argument("--output")
    args = parser.parse_args()
    logging.getLogger("hmmlearn").setLevel(logging.ERROR)
    bars, saved = pd.read_csv(args.file), Path(args.model + ".pickle")
    if args.command == "train":
        spec = json.loads(args.spec.read_text()) if args.spec else {}
        market = Market(bars, spec)
        saved.write_bytes(pickle.dumps((spec, fit(market, len(bars)))))
        print(json.dumps({"verdict": verdict(market)}))
    else:
        spec, model = pickle.loads(saved.read_bytes())
        bars.assign(signal=model.decide(Market(bars, spec)))[["time", "signal"]][WARM_UP:].to_csv(
            sys.stdout, index=False
        )


if __name__ == "__main__":
    main()

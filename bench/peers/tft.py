"""Train the Temporal Fusion Transformer for an epoch, and make one forecast, at a volatility model's default shapes.

The peers get Metagate's own saving: only the steps ahead ask attention, and only they pass the layers after it.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import common  # first: it sets the thread limits
import numpy as np
from common import THREADS, Array

LEVELS = {"static": (32, 1), "past": (8, 3), "future": (8, 3)}  # the categories of the first input; numeric inputs
LOOKBACK, HORIZON, WIDTH, BATCH, RATE = 252, 5, 8, 64, 3e-3
WINDOWS, EPOCHS, SINGLE_WINDOWS = 32 * BATCH, 4, 200
QUANTILES = np.array([0.1, 0.5, 0.9], np.float32)

Weights = dict[str, Any]
Timings = tuple[common.Timing, common.Timing]  # of an epoch, and of one forecast


def windows() -> tuple[Array, ...]:
    """Static, past and future inputs, each windows x steps x inputs, and the outcomes."""
    rng = np.random.default_rng(9)
    static, past, future = (
        np.concatenate([rng.integers(0, n, (WINDOWS, steps, 1)), rng.normal(size=(WINDOWS, steps, numeric))], 2)
        for (n, numeric), steps in zip(LEVELS.values(), (1, LOOKBACK, HORIZON), strict=True)
    )
    target = past[:, -1:, -1:] + future[:, :, -1:] + 0.2 * rng.normal(size=(WINDOWS, HORIZON, 1))
    return tuple(array.astype(np.float32) for array in (static, past, future, target))


def initial_weights() -> Weights:
    rng, w = np.random.default_rng(8), {}

    def dense(name: str, inputs: int = WIDTH, outputs: int = WIDTH, lead: tuple[int, ...] = ()) -> None:
        w[f"{name}_w"] = rng.uniform(-1, 1, (*lead, inputs, outputs)) / np.sqrt(inputs)
        w[f"{name}_b"] = np.zeros((*lead, 1, outputs))

    def glu(name: str, outputs: int = WIDTH, lead: tuple[int, ...] = ()) -> None:
        dense(f"{name}_value", WIDTH, outputs, lead)
        dense(f"{name}_gate", WIDTH, outputs, lead)
        w[f"{name}_gain"], w[f"{name}_bias"] = np.ones((*lead, 1, outputs)), np.zeros((*lead, 1, outputs))

    def grn(name: str, inputs: int = WIDTH, outputs: int = WIDTH, lead: tuple[int, ...] = ()) -> None:
        dense(f"{name}_in", inputs, WIDTH, lead)
        dense(f"{name}_mid", lead=lead)
        glu(name, outputs, lead)

    for name, (categories, numeric) in LEVELS.items():
        inputs = 1 + numeric
        w[f"{name}_table"], w[f"{name}_scale"] = (
            rng.uniform(-1, 1, (categories, WIDTH)),
            rng.uniform(-1, 1, (numeric, WIDTH)),
        )
        w[f"{name}_shift"] = rng.uniform(-1, 1, (numeric, WIDTH))
        grn(f"{name}_each", lead=(inputs,))
        grn(f"{name}_choose", inputs * WIDTH, inputs)
        dense(f"{name}_choose_skip", inputs * WIDTH, inputs)
    for name in ("selecting", "hidden", "cell", "enriching", "enrich", "feed"):
        grn(name)
    for name in ("past_choose_context", "future_choose_context", "enrich_context", "query", "key", "value", "out"):
        dense(name)
    for name in ("encoder", "decoder"):
        dense(name, WIDTH, 4 * WIDTH)
        w[f"{name}_recurrent"] = rng.uniform(-1, 1, (WIDTH, 4 * WIDTH)) / np.sqrt(WIDTH)
    for name in ("after_lstm", "after_attention", "after_feed"):
        glu(name)
    dense("head", WIDTH, len(QUANTILES))
    return {name: value.astype(np.float32) for name, value in w.items()}


@dataclass(frozen=True)
class Library:
    """What the two peers spell differently."""

    xp: Any
    elu: Callable[..., Any]
    sigmoid: Callable[..., Any]
    softmax: Callable[..., Any]
    normalize: Callable[..., Any]
    lookup: Callable[..., Any]
    lstm: Callable[..., Any]


def forward(lib: Library, w: Weights, static: Any, past: Any, future: Any) -> Any:
    xp = lib.xp

    def dense(name: str, x: Any) -> Any:
        return x @ w[f"{name}_w"] + w[f"{name}_b"]

    def glu(name: str, x: Any, skip: Any) -> Any:
        h = skip + dense(f"{name}_value", x) * lib.sigmoid(dense(f"{name}_gate", x))
        return lib.normalize(h) * w[f"{name}_gain"] + w[f"{name}_bias"]

    def grn(name: str, x: Any, context: Any = None) -> Any:
        h = dense(f"{name}_in", x)
        h = lib.elu(h if context is None else h + dense(f"{name}_context", context))
        return glu(name, dense(f"{name}_mid", h), dense(f"{name}_skip", x) if f"{name}_skip_w" in w else x)

    def select(name: str, x: Any, context: Any = None) -> Any:
        size, steps, inputs = x.shape
        numeric = x[..., 1:, None] * w[f"{name}_scale"] + w[f"{name}_shift"]
        embedded = xp.concatenate([lib.lookup(w[f"{name}_table"], x[..., :1]), numeric], 2)
        weights = lib.softmax(grn(f"{name}_choose", embedded.reshape(size, steps, -1), context), -1)
        each = grn(f"{name}_each", embedded.reshape(-1, inputs, WIDTH).swapaxes(0, 1))
        return (weights.reshape(-1, inputs).T[..., None] * each).sum(0).reshape(size, steps, WIDTH)

    static = select("static", static)
    context = grn("selecting", static)
    past, future = select("past", past, context), select("future", future, context)
    encoded, state = lib.lstm(w, "encoder", past, (grn("hidden", static)[:, 0], grn("cell", static)[:, 0]))
    decoded, _ = lib.lstm(w, "decoder", future, state)
    local = glu("after_lstm", xp.concatenate([encoded, decoded], 1), xp.concatenate([past, future], 1))
    enriched = grn("enrich", local, grn("enriching", static))
    ahead = enriched[:, LOOKBACK:]
    scores = dense("query", ahead) @ dense("key", enriched).swapaxes(1, 2) / WIDTH**0.5
    mask = xp.triu(xp.full((HORIZON, LOOKBACK + HORIZON), -1e30), LOOKBACK + 1)
    read = dense("out", lib.softmax(scores + mask, -1) @ dense("value", enriched))
    return dense("head", glu("after_feed", grn("feed", glu("after_attention", read, ahead)), local[:, LOOKBACK:]))


def loss(lib: Library, w: Weights, static: Any, past: Any, future: Any, target: Any) -> Any:
    miss, levels = target - forward(lib, w, static, past, future), lib.xp.asarray(QUANTILES)
    return lib.xp.maximum(levels * miss, (levels - 1) * miss).mean()


def singles(data: tuple[Array, ...]) -> list[list[Array]]:
    return [[array[i : i + 1] for array in data[:3]] for i in range(SINGLE_WINDOWS)]


def run_torch(data: tuple[Array, ...]) -> Timings:
    """PyTorch's own fused LSTM and Adam; the forecast is traced."""
    import torch
    from torch.nn import functional as F

    torch.set_num_threads(THREADS)

    def lstm(w: Weights, name: str, x: Any, state: Any) -> Any:
        bias = w[f"{name}_b"][0]
        weights = [w[f"{name}_w"].T.contiguous(), w[f"{name}_recurrent"].T.contiguous(), bias, torch.zeros_like(bias)]
        y, h, c = torch.lstm(x, [s[None] for s in state], weights, True, 1, 0.0, torch.is_grad_enabled(), False, True)
        return y, (h[0], c[0])

    def normalize(h: Any) -> Any:
        return F.layer_norm(h, [int(h.shape[-1])])

    lib = Library(torch, F.elu, torch.sigmoid, F.softmax, normalize, lambda t, i: F.embedding(i.long(), t), lstm)
    w = {name: torch.tensor(value, requires_grad=True) for name, value in initial_weights().items()}
    adam = torch.optim.Adam(w.values(), RATE, fused=True)
    batches = list(zip(*(torch.from_numpy(array).split(BATCH) for array in data), strict=True))

    def epoch() -> None:
        for batch in batches:
            adam.zero_grad()
            loss(lib, w, *batch).backward()
            adam.step()

    training = common.measure(epoch, EPOCHS - 1)[0]
    torch.set_num_threads(1)
    with torch.no_grad():
        fixed, rows = (
            {k: v.detach() for k, v in w.items()},
            [[torch.from_numpy(a) for a in row] for row in singles(data)],
        )
        traced = torch.jit.trace(lambda static, past, future: forward(lib, fixed, static, past, future), rows[0])
        return training, common.measure_each(lambda row: traced(*row), rows, 3)


def run_jax(data: tuple[Array, ...]) -> Timings:
    """A whole epoch, Adam included, is one compiled scan."""
    import jax
    import jax.numpy as jnp

    jax.config.update("jax_cpu_enable_async_dispatch", False)

    def lstm(w: Weights, name: str, x: Any, state: Any) -> Any:
        def cell(state: Any, gates: Any) -> Any:
            i, f, g, o = jnp.split(gates + state[0] @ w[f"{name}_recurrent"], 4, 1)
            c = jax.nn.sigmoid(f) * state[1] + jax.nn.sigmoid(i) * jnp.tanh(g)
            h = jax.nn.sigmoid(o) * jnp.tanh(c)
            return (h, c), h

        state, y = jax.lax.scan(cell, state, x.swapaxes(0, 1) @ w[f"{name}_w"] + w[f"{name}_b"])
        return y.swapaxes(0, 1), state

    def elu(x: Any) -> Any:
        return jnp.where(x > 0, x, jnp.exp(jnp.minimum(x, 0)) - 1)

    normalize = partial(jax.nn.standardize, epsilon=1e-5)
    lib = Library(jnp, elu, jax.nn.sigmoid, jax.nn.softmax, normalize, lambda t, i: t[i.astype(int)], lstm)

    epoch, start = common.jax_adam(partial(loss, lib), initial_weights(), data, BATCH, RATE)
    training, state = common.measure(lambda: epoch(start), EPOCHS - 1)
    run = jax.jit(partial(forward, lib, state[0]))
    return training, common.measure_each(lambda row: np.asarray(run(*row)), singles(data), 3)


PEERS = {"torch": run_torch, "jax": run_jax}


def main() -> None:
    args, data = common.parser(__doc__, PEERS).parse_args(), windows()
    if args.dump:
        return common.dump(args.dump, "tft", **dict(zip((*LEVELS, "target"), data, strict=True)))
    for peer in args.peers:
        training, forecast = PEERS[peer](data)
        common.report("tft-train", peer, training, windows_per_s=WINDOWS / training.median)
        common.report("tft-forecast", peer, forecast)


if __name__ == "__main__":
    main()

"""Train the Transformer for an epoch, and make one greedy plan, at a gate's default shapes.

The peers get Metagate's own savings: the encoder runs once for a plan, and keys and values are cached. Their inputs
come standardised, where Metagate's are standardised as it goes.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import common  # first: it sets the thread limits
import numpy as np
from common import THREADS, Array

BARS, FEATURES, STEPS, WIDTH, HEADS, BATCH, RATE = 20, 21, 5, 16, 2, 64, 3e-3
WINDOWS, EPOCHS, SINGLE_WINDOWS, START = 64 * BATCH, 4, 200, 3

Weights = dict[str, Any]
Timings = tuple[common.Timing, common.Timing]  # of an epoch, and of one plan


def windows() -> tuple[Array, Array]:
    """Windows x bars x features, and the class of each step: Short, Neutral or Long."""
    rng = np.random.default_rng(11)
    x = rng.standard_normal((WINDOWS, BARS, FEATURES), dtype=np.float32)
    return x, np.digitize(x[:, -STEPS:, 0] + rng.normal(size=(WINDOWS, STEPS)), [-0.5, 0.5])


def initial_weights() -> Weights:
    rng = np.random.default_rng(12)
    w = {"tokens": rng.uniform(-1, 1, (START + 1, WIDTH))}

    def dense(name: str, inputs: int = WIDTH, outputs: int = WIDTH) -> None:
        w[f"{name}_w"], w[f"{name}_b"] = rng.uniform(-1, 1, (inputs, outputs)) / np.sqrt(inputs), np.zeros(outputs)

    dense("bar", FEATURES)
    dense("head", WIDTH, 3)
    for name in ("encoder", "decoder", "cross"):
        for part in ("query", "key", "value", "out"):
            dense(f"{name}_{part}")
    for name in ("encoder_feed", "decoder_feed"):
        dense(f"{name}_in", WIDTH, 2 * WIDTH)
        dense(f"{name}_out", 2 * WIDTH)
    for name in ("encoder", "decoder", "cross", "encoder_feed", "decoder_feed"):
        w[f"{name}_gain"], w[f"{name}_bias"] = np.ones(WIDTH), np.zeros(WIDTH)
    return {name: value.astype(np.float32) for name, value in w.items()}


ANGLES = np.arange(BARS)[:, None] / 1e4 ** (np.arange(0, WIDTH, 2) / WIDTH)
POSITIONS = np.stack([np.sin(ANGLES), np.cos(ANGLES)], 2).reshape(BARS, WIDTH).astype(np.float32)


@dataclass(frozen=True)
class Network:
    """The network, over what the two peers spell differently."""

    xp: Any
    linear: Callable[..., Any]
    elu: Callable[..., Any]
    softmax: Callable[..., Any]
    normalize: Callable[..., Any]
    attention: Callable[..., Any]
    w: Weights

    def dense(self, name: str, x: Any) -> Any:
        return self.linear(x, self.w[f"{name}_w"], self.w[f"{name}_b"])

    def norm(self, name: str, x: Any) -> Any:
        return self.normalize(x, self.w[f"{name}_gain"], self.w[f"{name}_bias"])

    def heads(self, name: str, x: Any) -> Any:
        return self.dense(name, x).reshape(*x.shape[:2], HEADS, -1).swapaxes(1, 2)

    def remember(self, name: str, x: Any) -> list[Any]:
        return [self.heads(f"{name}_key", x), self.heads(f"{name}_value", x)]

    def attend(self, name: str, x: Any, memory: list[Any], causal: bool = False) -> Any:
        read = self.attention(self.heads(f"{name}_query", x), *memory, is_causal=causal)
        return self.norm(name, x + self.dense(f"{name}_out", read.swapaxes(1, 2).reshape(x.shape)))

    def feed(self, name: str, x: Any) -> Any:
        return self.norm(name, x + self.dense(f"{name}_out", self.elu(self.dense(f"{name}_in", x))))

    def encode(self, x: Any) -> list[Any]:
        x = self.dense("bar", x) + self.xp.asarray(POSITIONS)
        return self.remember("cross", self.feed("encoder_feed", self.attend("encoder", x, self.remember("encoder", x))))

    def decode(self, y: Any, steps: list[Any], bars: list[Any], causal: bool) -> Any:
        y = self.attend("cross", self.attend("decoder", y, steps, causal), bars)
        return self.dense("head", self.feed("decoder_feed", y))

    def forced(self, x: Any, classes: Any) -> Any:
        tokens = self.xp.concatenate([self.xp.full_like(classes[:, :1], START), classes[:, :-1]], 1)
        y = self.w["tokens"][tokens] + self.xp.asarray(POSITIONS[:STEPS])
        return self.decode(y, self.remember("decoder", y), self.encode(x), True)

    def plan(self, x: Any) -> Any:
        steps: list[Any] = []
        bars, token, out = self.encode(x), self.xp.full((1, 1), START), []
        for step in range(STEPS):
            y = self.w["tokens"][token] + self.xp.asarray(POSITIONS[step])
            new = self.remember("decoder", y)
            steps = [self.xp.concatenate(pair, 2) for pair in zip(steps, new, strict=True)] if steps else new
            out.append(self.softmax(self.decode(y, steps, bars, False), -1))
            token = out[-1].argmax(-1)
        return self.xp.concatenate(out, 1)


def run_torch(x: Array, classes: Array) -> Timings:
    """PyTorch's own fused attention, normalisation and Adam; the plan is traced."""
    import torch
    from torch.nn import functional as F

    torch.set_num_threads(THREADS)
    network = partial(
        Network,
        torch,
        lambda x, w, b: F.linear(x, w.T, b),
        F.elu,
        F.softmax,
        lambda x, gain, bias: F.layer_norm(x, [WIDTH], gain, bias),
        F.scaled_dot_product_attention,
    )
    w = {name: torch.tensor(value, requires_grad=True) for name, value in initial_weights().items()}
    adam = torch.optim.Adam(w.values(), RATE, fused=True)
    batches = list(zip(torch.from_numpy(x).split(BATCH), torch.from_numpy(classes).split(BATCH), strict=True))

    def epoch() -> None:
        for batch, truth in batches:
            adam.zero_grad()
            F.cross_entropy(network(w).forced(batch, truth).flatten(0, 1), truth.flatten()).backward()
            adam.step()

    training = common.measure(epoch, EPOCHS - 1)[0]
    torch.set_num_threads(1)
    with torch.no_grad():
        fixed, rows = network({k: v.detach() for k, v in w.items()}), torch.from_numpy(x[:SINGLE_WINDOWS]).split(1)
        return training, common.measure_each(torch.jit.trace(lambda row: fixed.plan(row), rows[0]), rows, 3)


def run_jax(x: Array, classes: Array) -> Timings:
    """A whole epoch, Adam included, is one compiled scan, and a whole plan is one compiled call."""
    import jax
    import jax.numpy as jnp

    jax.config.update("jax_cpu_enable_async_dispatch", False)

    def attention(query: Any, key: Any, value: Any, is_causal: bool) -> Any:
        scores = query @ key.swapaxes(2, 3) / (WIDTH / HEADS) ** 0.5
        return jax.nn.softmax(scores + jnp.triu(jnp.full((STEPS, STEPS), -1e30), 1) if is_causal else scores) @ value

    network = partial(
        Network,
        jnp,
        lambda x, w, b: x @ w + b,
        lambda x: jnp.where(x > 0, x, jnp.exp(jnp.minimum(x, 0)) - 1),
        jax.nn.softmax,
        lambda x, gain, bias: jax.nn.standardize(x, epsilon=1e-5) * gain + bias,
        attention,
    )

    def loss(w: Weights, batch: Any, truth: Any) -> Any:
        return -(jax.nn.log_softmax(network(w).forced(batch, truth)) * jax.nn.one_hot(truth, 3)).sum(2).mean()

    epoch, start = common.jax_adam(loss, initial_weights(), (x, classes), BATCH, RATE)
    training, state = common.measure(lambda: epoch(start), EPOCHS - 1)
    plan = jax.jit(lambda row: network(state[0]).plan(row))
    return training, common.measure_each(lambda row: np.asarray(plan(row)), list(x[:SINGLE_WINDOWS, None]), 3)


PEERS = {"torch": run_torch, "jax": run_jax}


def main() -> None:
    args, (x, classes) = common.parser(__doc__, PEERS).parse_args(), windows()
    if args.dump:
        return common.dump(args.dump, "transformer", x=x, classes=classes)
    for peer in args.peers:
        training, plan = PEERS[peer](x, classes)
        common.report("transformer-train", peer, training, windows_per_s=WINDOWS / training.median)
        common.report("transformer-plan", peer, plan)


if __name__ == "__main__":
    main()

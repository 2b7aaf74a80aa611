"""Train and run the Variable Selection Network. Every peer starts from the same weights."""

from __future__ import annotations

import io
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import common  # first: it sets the thread limits
import numpy as np
from common import CATEGORIES, THREADS, Array

NUMERIC, WIDTH, BATCH, RATE = 16, 16, 256, 1e-3
FEATURES = NUMERIC + len(CATEGORIES)
TRAIN_ROWS, TEST_ROWS, SINGLE_ROWS, EPOCHS = 200 * BATCH, 102_400, 5_000, 6

Weights = dict[str, Array]
Scorer = Callable[[Array, Array], Array]


def initial_weights() -> Weights:
    """Matrices are (inputs, outputs); those of `each_*` have a leading feature axis."""
    rng = np.random.default_rng(8)
    w = {"numeric_w": rng.uniform(-1, 1, (NUMERIC, WIDTH)), "numeric_b": np.zeros((NUMERIC, WIDTH))}
    w |= {f"embed{i}": rng.uniform(-1, 1, (n, WIDTH)) for i, n in enumerate(CATEGORIES)}

    def dense(name: str, inputs: int, outputs: int, lead: tuple[int, ...] = ()) -> None:
        w[f"{name}_w"] = rng.uniform(-1, 1, (*lead, inputs, outputs)) / np.sqrt(inputs)
        w[f"{name}_b"] = np.zeros((*lead, outputs))

    for grn, inputs, outputs, lead in (
        ("each", WIDTH, WIDTH, (FEATURES,)),
        ("select", FEATURES * WIDTH, FEATURES, ()),
    ):
        dense(f"{grn}_in", inputs, WIDTH, lead)
        dense(f"{grn}_mid", WIDTH, WIDTH, lead)
        dense(f"{grn}_value", WIDTH, outputs, lead)
        dense(f"{grn}_gate", WIDTH, outputs, lead)
        w[f"{grn}_norm_w"], w[f"{grn}_norm_b"] = np.ones((*lead, outputs)), np.zeros((*lead, outputs))
    dense("select_skip", FEATURES * WIDTH, FEATURES)
    dense("head", WIDTH, 1)
    return {name: value.astype(np.float32) for name, value in w.items()}


def torch_model(weights: Weights, batched: bool) -> Any:
    """A module from (numeric, codes) to logits: stacked GRNs, or one GRN module per feature."""
    import torch
    from torch import Tensor, nn
    from torch.nn import functional as F

    torch.set_num_threads(THREADS)

    class Affine(nn.Module):
        def __init__(self, name: str, feature: int | None = None) -> None:
            super().__init__()
            at = ... if feature is None else feature
            self.w = nn.Parameter(torch.tensor(weights[f"{name}_w"][at]))
            self.b = nn.Parameter(torch.tensor(weights[f"{name}_b"][at]))

        def forward(self, x: Tensor) -> Tensor:
            if self.w.dim() == 2:
                return torch.addmm(self.b, x, self.w)
            return torch.bmm(x, self.w) + self.b[:, None]

    class GRN(nn.Module):
        def __init__(self, name: str, feature: int | None = None) -> None:
            super().__init__()
            self.first, self.mid, self.value, self.gate, self.norm = (
                Affine(f"{name}_{part}", feature) for part in ("in", "mid", "value", "gate", "norm")
            )
            self.skip = Affine("select_skip") if name == "select" else nn.Identity()
            self.outputs = (self.norm.w.shape[-1],)

        def forward(self, x: Tensor) -> Tensor:
            h = self.mid(F.elu(self.first(x)))
            h = self.skip(x) + self.value(h) * torch.sigmoid(self.gate(h))
            if h.dim() == 2:
                return F.layer_norm(h, self.outputs, self.norm.w, self.norm.b)
            return F.layer_norm(h, self.outputs) * self.norm.w[:, None] + self.norm.b[:, None]

    class VSN(nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.numeric, self.select, self.head = Affine("numeric"), GRN("select"), Affine("head")
            self.embeds = nn.ModuleList(
                nn.Embedding.from_pretrained(torch.tensor(weights[f"embed{i}"]), freeze=False)
                for i in range(len(CATEGORIES))
            )
            self.each = GRN("each") if batched else nn.ModuleList(GRN("each", d) for d in range(FEATURES))

        def forward(self, numeric: Tensor, codes: Tensor) -> Tensor:
            parts = [embed(codes[:, i : i + 1]) for i, embed in enumerate(self.embeds)]
            xi = torch.cat([numeric[:, :, None] * self.numeric.w + self.numeric.b, *parts], 1)
            alpha = torch.softmax(self.select(xi.flatten(1)), 1)
            if batched:
                mixed = (alpha.T[:, :, None] * self.each(xi.transpose(0, 1).contiguous())).sum(0)
            else:
                each = torch.stack([grn(x) for grn, x in zip(self.each, xi.unbind(1), strict=False)], 1)
                mixed = (alpha[:, :, None] * each).sum(1)
            return self.head(mixed)[:, 0]

    return VSN()


def train_torch(data: tuple[Array, ...], batched: bool, compiled: bool) -> tuple[common.Timing, Scorer]:
    import torch

    model = torch_model(initial_weights(), batched)
    adam = torch.optim.Adam(model.parameters(), RATE, fused=True)
    batches = list(zip(*(torch.from_numpy(array).split(BATCH) for array in data), strict=False))

    def loss(numeric: Any, codes: Any, y: Any) -> Any:
        return torch.nn.functional.binary_cross_entropy_with_logits(model(numeric, codes), y)

    step_loss = torch.compile(loss, dynamic=False, options={"cpp_wrapper": True}) if compiled else loss

    def epoch() -> None:
        for batch in batches:
            adam.zero_grad()
            step_loss(*batch).backward()
            adam.step()

    @torch.no_grad()
    def score(numeric: Array, codes: Array) -> Array:
        return model(torch.from_numpy(numeric), torch.from_numpy(codes)).numpy()

    return common.measure(epoch, EPOCHS - 1)[0], score


def jax_logits(w: Any, numeric: Any, codes: Any) -> Any:
    """The batch is the last axis of every activation, so it fills the SIMD lanes."""
    import jax
    import jax.numpy as jnp

    def dense(name: str, x: Any) -> Any:
        return jnp.einsum("...io,...ib->...ob", w[f"{name}_w"], x) + w[f"{name}_b"][..., None]

    def grn(name: str, x: Any, skip: Any) -> Any:
        a = dense(f"{name}_in", x)
        h = dense(f"{name}_mid", jnp.where(a > 0, a, jnp.exp(jnp.minimum(a, 0)) - 1))
        h = skip + dense(f"{name}_value", h) * jax.nn.sigmoid(dense(f"{name}_gate", h))
        h = h - h.mean(-2, keepdims=True)
        h = h * jax.lax.rsqrt((h * h).mean(-2, keepdims=True) + 1e-5)
        return h * w[f"{name}_norm_w"][..., None] + w[f"{name}_norm_b"][..., None]

    parts = [w[f"embed{i}"][codes[:, i]].T[None] for i in range(len(CATEGORIES))]
    xi = jnp.concatenate([numeric.T[:, None] * w["numeric_w"][..., None] + w["numeric_b"][..., None], *parts])
    flat = xi.reshape(FEATURES * WIDTH, -1)
    alpha = jax.nn.softmax(grn("select", flat, dense("select_skip", flat)), 0)
    return dense("head", (alpha[:, None] * grn("each", xi, xi)).sum(0))[0]


def train_jax(data: tuple[Array, ...]) -> tuple[common.Timing, Scorer]:
    """A whole epoch, Adam included, is one compiled scan."""
    import jax

    def loss(w: Any, numeric: Any, codes: Any, y: Any) -> Any:
        logits = jax_logits(w, numeric, codes)
        return (jax.nn.softplus(logits) - y * logits).mean()

    advance, state = common.jax_adam(loss, initial_weights(), data, BATCH, RATE)

    def epoch() -> None:
        nonlocal state
        state = advance(state)

    timing = common.measure(epoch, EPOCHS - 1)[0]
    return timing, lambda numeric, codes: np.asarray(jax.jit(jax_logits)(state[0], numeric, codes))


def to_onnx(weights: Weights) -> bytes:
    import torch

    class Probability(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.net = torch_model(weights, batched=True)

        def forward(self, numeric: Any, codes: Any) -> Any:
            return torch.sigmoid(self.net(numeric, codes))

    example = tuple(torch.from_numpy(array) for array in common.vsn_data(2, 0)[:2])
    out = io.BytesIO()
    torch.onnx.export(
        Probability().eval(),
        example,
        out,
        dynamo=False,
        opset_version=17,
        input_names=["numeric", "codes"],
        output_names=["p"],
        dynamic_axes={name: {0: "rows"} for name in ("numeric", "codes", "p")},
    )
    return out.getvalue()


def onnx_scorer(weights: Weights) -> Scorer:
    session = common.onnx_session(to_onnx(weights), 1)
    return lambda numeric, codes: session.run(["p"], {"numeric": numeric, "codes": codes})[0]


def jax_scorer(weights: Weights) -> Scorer:
    import jax

    constants = jax.tree.map(jax.numpy.asarray, weights)
    run = jax.jit(lambda numeric, codes: jax.nn.sigmoid(jax_logits(constants, numeric, codes)))
    return lambda numeric, codes: np.asarray(run(numeric, codes))


def in_chunks(score: Scorer, numeric: Array, codes: Array, chunk: int) -> Array:
    """Score cache-sized chunks on all threads.

    Keep the chunks small: JAX 0.10.2 returned wrong values for all the test rows in one call.
    """

    def run_part(rows: Array, row_codes: Array) -> list[Array]:
        return [score(rows[i : i + chunk], row_codes[i : i + chunk]) for i in range(0, len(rows), chunk)]

    with ThreadPoolExecutor(THREADS) as pool:
        parts = pool.map(run_part, np.split(numeric, THREADS), np.split(codes, THREADS))
        return np.concatenate([p for part in parts for p in part])


TRAINERS: dict[str, Callable[..., tuple[common.Timing, Scorer]]] = {
    "torch-per-feature": partial(train_torch, batched=False, compiled=False),
    "torch-batched": partial(train_torch, batched=True, compiled=False),
    "torch-compile": partial(train_torch, batched=True, compiled=True),
    "jax-train": train_jax,
}
SCORERS = {"onnxruntime": onnx_scorer, "jax-predict": jax_scorer}


def main() -> None:
    args = common.parser(__doc__, [*TRAINERS, *SCORERS]).parse_args()
    import jax

    jax.config.update("jax_cpu_enable_async_dispatch", False)
    train, test = common.vsn_data(TRAIN_ROWS, 6), common.vsn_data(TEST_ROWS, 7)
    numeric, codes, y = test
    weights = initial_weights()
    want = in_chunks(jax_scorer(weights), numeric, codes, 1024)
    if args.dump:
        for part, arrays in (("train", train), ("test", test)):
            common.dump(args.dump, f"vsn_{part}", **dict(zip(("numeric", "codes", "y"), arrays, strict=False)))
        common.dump(args.dump, "vsn", expected_p=want)
        return common.dump(args.dump, "vsn_weights", **weights)
    for peer in args.peers:
        if peer in TRAINERS:
            timing, score = TRAINERS[peer](train)
            common.report(
                "vsn-train",
                peer,
                timing,
                samples_per_s=TRAIN_ROWS / timing.median,
                auc=common.auc(y, in_chunks(score, numeric, codes, 1024)),
            )
            continue
        score = SCORERS[peer](weights)
        rows = list(zip(numeric[:SINGLE_ROWS, None], codes[:SINGLE_ROWS, None], strict=False))
        common.report("vsn-predict-row", peer, common.measure_each(lambda row: score(*row), rows))
        trials = {
            chunk: common.measure(lambda: in_chunks(score, numeric, codes, chunk), 7)
            for chunk in (128, 256, 1024, 2048)
        }
        chunk, (timing, got) = min(trials.items(), key=lambda trial: trial[1][0].median)
        np.testing.assert_allclose(got, want, atol=1e-5)
        common.report("vsn-predict-batch", peer, timing, rows_per_s=TEST_ROWS / timing.median, chunk=chunk)


if __name__ == "__main__":
    main()

"""Write torch.json: what PyTorch makes of a small Temporal Fusion Transformer, built as in the paper."""

import json
import math
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

STATIC, PAST, FUTURE = [3, 0], [0, 0, 0], [0, 0]
LOOKBACK, HORIZON, WIDTH, HEADS, WINDOWS = 6, 3, 4, 2, 5

torch.manual_seed(1)
torch.set_default_dtype(torch.float64)
parameters: list[Tensor] = []  # in the order in which package tft declares them


def uniform(*shape: int) -> Tensor:
    return (2 * torch.rand(shape) - 1).round(decimals=1)


def parameter(*shape: int) -> Tensor:
    parameters.append(uniform(*shape).requires_grad_())
    return parameters[-1]


class Dense:
    """With groups, it maps ... x groups x inputs to ... x groups x outputs."""

    def __init__(self, inputs: int, outputs: int, *groups: int) -> None:
        self.weight, self.bias = parameter(*groups, inputs, outputs), parameter(*groups, outputs)

    def __call__(self, x: Tensor) -> Tensor:
        return (x[..., None] * self.weight).sum(-2) + self.bias


class GLU:
    def __init__(self, outputs: int = WIDTH, *groups: int) -> None:
        self.value, self.gate = Dense(WIDTH, outputs, *groups), Dense(WIDTH, outputs, *groups)
        self.gain, self.bias = parameter(*groups, outputs), parameter(*groups, outputs)

    def __call__(self, x: Tensor, skip: Tensor) -> Tensor:
        h = skip + self.value(x) * self.gate(x).sigmoid()
        return functional.layer_norm(h, h.shape[-1:]) * self.gain + self.bias


class GRN:
    def __init__(self, inputs: int = WIDTH, outputs: int = WIDTH, *groups: int, context: bool = False) -> None:
        self.first = Dense(inputs, WIDTH, *groups)
        self.context = Dense(WIDTH, WIDTH) if context else None
        self.skip = Dense(inputs, outputs) if inputs != outputs else torch.nn.Identity()
        self.mid, self.glu = Dense(WIDTH, WIDTH, *groups), GLU(outputs, *groups)

    def __call__(self, x: Tensor, context: Tensor | None = None) -> Tensor:
        h = self.first(x) + (self.context(context) if self.context and context is not None else 0)
        return self.glu(self.mid(functional.elu(h)), self.skip(x))


class Selection:
    def __init__(self, levels: list[int], context: bool) -> None:
        self.levels, self.tables = levels, [parameter(max(1, n - 1), WIDTH) for n in levels]
        self.bias = parameter(len(levels), WIDTH)
        self.each, self.choose = GRN(WIDTH, WIDTH, len(levels)), GRN(len(levels) * WIDTH, len(levels), context=context)

    def __call__(self, x: Tensor, context: Tensor | None = None) -> tuple[Tensor, Tensor]:
        columns = [
            functional.one_hot(column.long(), n)[..., 1:].double() if n else column[..., None]
            for column, n in zip(x.unbind(-1), self.levels, strict=True)
        ]
        embedded = torch.stack([c @ table for c, table in zip(columns, self.tables, strict=True)], -2) + self.bias
        weights = self.choose(embedded.flatten(-2), context).softmax(-1)
        return (weights[..., None] * self.each(embedded)).sum(-2), weights


class LSTM:
    def __init__(self) -> None:
        self.input, self.recurrent = Dense(WIDTH, 4 * WIDTH), parameter(WIDTH, 4 * WIDTH)

    def __call__(self, x: Tensor, state: tuple[Tensor, Tensor]) -> tuple[Tensor, tuple[Tensor, Tensor]]:
        weights = {
            "weight_ih_l0": self.input.weight.T,
            "weight_hh_l0": self.recurrent.T,
            "bias_ih_l0": self.input.bias,
            "bias_hh_l0": torch.zeros(4 * WIDTH),
        }
        return torch.func.functional_call(torch.nn.LSTM(WIDTH, WIDTH, batch_first=True), weights, (x, state))


class Attention:
    def __init__(self) -> None:
        self.query, self.key = Dense(WIDTH, WIDTH), Dense(WIDTH, WIDTH)
        self.value, self.out = Dense(WIDTH, WIDTH // HEADS), Dense(WIDTH // HEADS, WIDTH)

    def __call__(self, x: Tensor) -> tuple[Tensor, Tensor]:
        queries, keys = (layer(x).unflatten(-1, (HEADS, -1)).transpose(1, 2) for layer in (self.query, self.key))
        mask = torch.nn.Transformer.generate_square_subsequent_mask(x.shape[1])
        weights = (queries @ keys.mT / math.sqrt(WIDTH // HEADS) + mask).softmax(-1).mean(1)
        return self.out(weights @ self.value(x)), weights


def network(static: Tensor, past: Tensor, future: Tensor) -> tuple[Tensor, list[Tensor]]:
    """Declare the layers and run them. Return the quantiles, and the weights of selection and attention."""
    select_static, select_past, select_future = Selection(STATIC, False), Selection(PAST, True), Selection(FUTURE, True)
    static, static_weights = select_static(static[:, None])
    for_selection, hidden, cell, for_enrichment = (GRN()(static) for _ in range(4))
    past, past_weights = select_past(past, for_selection)
    future, future_weights = select_future(future, for_selection)
    encoded, state = LSTM()(past, (hidden.transpose(0, 1), cell.transpose(0, 1)))
    decoded, _ = LSTM()(future, state)
    local = GLU()(torch.cat([encoded, decoded], 1), torch.cat([past, future], 1))
    enriched = GRN(context=True)(local, for_enrichment)
    read, attention = Attention()(enriched)
    fused = GLU()(read, enriched)
    fused = GRN()(fused)
    fused = GLU()(fused, local)
    return Dense(WIDTH, 3)(fused[:, LOOKBACK:]), [static_weights, past_weights, future_weights, attention[:, LOOKBACK:]]


def flat(*tensors: Tensor) -> list[float]:
    return [round(v, 6) for tensor in tensors for v in tensor.flatten().tolist()]


def main() -> None:
    static = torch.stack([torch.arange(WINDOWS) % STATIC[0], uniform(WINDOWS)], 1)
    past, future = uniform(WINDOWS, LOOKBACK, len(PAST)), uniform(WINDOWS, HORIZON, len(FUTURE))
    base, target = uniform(WINDOWS, HORIZON, 3), uniform(WINDOWS, HORIZON, 1)
    correction, weights = network(static, past, future)
    levels, miss = torch.tensor([0.1, 0.5, 0.9]), target - base - correction
    loss = torch.maximum(levels * miss, (levels - 1) * miss).mean()
    tables = {"static": static, "past": past, "future": future, "base": base, "target": target}
    out = {
        "shape": {"static": STATIC, "past": PAST, "future": FUTURE}
        | {"lookback": LOOKBACK, "horizon": HORIZON, "width": WIDTH, "heads": HEADS},
        "windows": [{name: flat(table[i]) for name, table in tables.items()} for i in range(WINDOWS)],
        "weights": flat(*parameters),
        "quantiles": flat((base + correction).sort(-1).values),
        "explanation": flat(*(w.mean((0, 1)) for w in weights)),
        "loss": flat(loss),
        "gradient": flat(*torch.autograd.grad(loss, parameters)),
    }
    Path(__file__).with_name("torch.json").write_text(json.dumps(out, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main()

"""Write torch.json: what PyTorch makes of a small variable selection network, with nothing folded."""

import json
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

LEVELS, WIDTH, ROWS, STEPS = [0, 4, 0], 5, 12, 5

torch.manual_seed(1)
torch.set_default_dtype(torch.float64)
parameters: list[Tensor] = []  # in the order in which package nn declares them


def parameter(*shape: int) -> Tensor:
    parameters.append((2 * torch.rand(shape) - 1).round(decimals=2).requires_grad_())
    return parameters[-1]


class Dense:
    """Maps rows x groups x inputs to rows x groups x outputs."""

    def __init__(self, groups: int, inputs: int, outputs: int) -> None:
        self.weight, self.bias = parameter(groups, inputs, outputs), parameter(groups, outputs)

    def __call__(self, x: Tensor) -> Tensor:
        return torch.einsum("rgi,gio->rgo", x, self.weight) + self.bias


class GRN:
    def __init__(self, groups: int, inputs: int, outputs: int) -> None:
        self.first = Dense(groups, inputs, WIDTH)
        self.skip = Dense(groups, inputs, outputs) if inputs != outputs else torch.nn.Identity()
        self.mid = Dense(groups, WIDTH, WIDTH)
        self.value, self.gate = Dense(groups, WIDTH, outputs), Dense(groups, WIDTH, outputs)
        self.gain, self.bias = parameter(groups, outputs), parameter(groups, outputs)

    def __call__(self, x: Tensor) -> Tensor:
        h = self.mid(functional.elu(self.first(x)))
        h = self.skip(x) + self.value(h) * torch.sigmoid(self.gate(h))
        return functional.layer_norm(h, h.shape[-1:]) * self.gain + self.bias


class Network:
    def __init__(self) -> None:
        self.tables = [parameter(max(1, n - 1), WIDTH) for n in LEVELS]
        self.bias = parameter(len(LEVELS), WIDTH)
        self.each, self.choose = GRN(len(LEVELS), WIDTH, WIDTH), GRN(1, len(LEVELS) * WIDTH, len(LEVELS))
        self.head = Dense(1, WIDTH, 1)

    def __call__(self, x: Tensor) -> tuple[Tensor, Tensor]:
        columns = [
            functional.one_hot(column.long(), n)[:, 1:].double() if n else column[:, None]
            for column, n in zip(x.T, LEVELS, strict=True)
        ]
        embedded = torch.stack([c @ table for c, table in zip(columns, self.tables, strict=True)], 1) + self.bias
        selection = torch.softmax(self.choose(embedded.flatten(1)[:, None])[:, 0], 1)
        return self.head((selection[:, :, None] * self.each(embedded)).sum(1, keepdim=True)).flatten(), selection


def flat(*tensors: Tensor) -> list[float]:
    return [float(f"{v:.7g}") for tensor in tensors for v in tensor.flatten().tolist()]


def main() -> None:
    network = Network()
    x = torch.stack([torch.arange(ROWS) % n if n else torch.randn(ROWS).round(decimals=2) for n in LEVELS], 1)
    y, weight = torch.rand(ROWS).round(), torch.rand(ROWS).round(decimals=2)
    logit, selection = network(x)
    out: dict[str, Any] = {
        "levels": LEVELS,
        "width": WIDTH,
        "start": flat(*parameters),
        "x": flat(x),
        "y": flat(y),
        "weight": flat(weight),
        "probability": flat(logit.sigmoid()),
        "selection": flat(selection),
        "losses": [],
    }
    adam = torch.optim.AdamW(parameters, lr=0.01, weight_decay=0.5)
    for _ in range(STEPS):
        adam.zero_grad()
        loss = functional.binary_cross_entropy_with_logits(network(x)[0], y, weight, reduction="sum") / weight.sum()
        loss.backward()
        out["losses"] += flat(loss)
        out.setdefault("gradient", flat(*(p.grad for p in parameters)))
        torch.nn.utils.clip_grad_norm_(parameters, 0.1)
        adam.step()
    out["end"] = flat(*parameters)
    Path(__file__).with_name("torch.json").write_text(json.dumps(out, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main()

"""Write torch.json: what PyTorch's own encoder and decoder layers make of a few rows, with given weights."""

import json
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional as F

BARS, FEATURES, STEPS, WIDTH, HEADS, LAYERS, LEVELS, ROWS, START = 4, 3, 3, 4, 2, 2, 3, 11, 3

torch.manual_seed(3)
bar, context, head = nn.Linear(FEATURES, WIDTH), nn.Linear(2 * WIDTH, WIDTH), nn.Linear(WIDTH, 3)
table, bias, tokens = (nn.Parameter(torch.zeros(rows, WIDTH)) for rows in (LEVELS, 2, 4))
encoder = [nn.TransformerEncoderLayer(WIDTH, HEADS, 2 * WIDTH, 0.0, F.elu) for _ in range(LAYERS)]
decoder = [nn.TransformerDecoderLayer(WIDTH, HEADS, 2 * WIDTH, 0.0, F.elu) for _ in range(LAYERS)]
for parameter in [table, bias, tokens, *nn.ModuleList([*encoder, *decoder]).parameters()]:
    parameter.data += (0.6 if parameter.dim() > 1 else 0.1) * torch.randn_like(parameter)
nn.init.zeros_(head.bias)


def layer(m: nn.Module) -> list[Tensor]:
    if not isinstance(m, nn.MultiheadAttention):
        return [m.weight.t(), m.bias]
    pairs = zip(m.in_proj_weight.chunk(3), m.in_proj_bias.chunk(3), strict=True)
    return [p.t() for pair in pairs for p in pair] + layer(m.out_proj)


def weights() -> Tensor:
    """In the order and layout of the Go network."""
    parts = [*layer(bar), table, bias, *layer(context), tokens]
    for e, d in zip(encoder, decoder, strict=True):
        for m in (e.self_attn, e.norm1, e.linear1, e.linear2, e.norm2):
            parts += layer(m)
        for m in (d.self_attn, d.norm1, d.multihead_attn, d.norm2, d.linear1, d.linear2, d.norm3):
            parts += layer(m)
    return torch.cat([p.flatten() for p in parts + layer(head)])


def positions(steps: int) -> Tensor:
    angle = torch.arange(steps)[:, None] / 1e4 ** (torch.arange(0, WIDTH, 2) / WIDTH)
    return torch.stack([angle.sin(), angle.cos()], 2).reshape(steps, 1, WIDTH)


def logits(before: Tensor) -> Tensor:
    """Rows x steps x classes, given the class before each step but the first. Nothing is cached."""
    z = ((bars - bars[:, -1].mean(0)) / bars[:, -1].std(0)).clamp(-5, 5)
    amount = (amounts - amounts.mean()) / amounts.std() * table[0] + bias[0]
    category = table[codes] * (codes > 0)[:, None] + bias[1]
    x = bar(z).transpose(0, 1) + positions(BARS) + context(torch.cat([amount, category], 1))
    y = tokens[F.pad(before, (1, 0), value=START).T] + positions(before.shape[1] + 1)
    for e in encoder:
        x = e(x)
    for d in decoder:
        y = d(y, x, tgt_mask=nn.Transformer.generate_square_subsequent_mask(len(y)))
    return head(y).transpose(0, 1)


bars, amounts, codes = 2 + 3 * torch.randn(ROWS, BARS, FEATURES), torch.randn(ROWS, 1), torch.arange(ROWS) % LEVELS
truth, weight = torch.randint(3, (ROWS, STEPS)), torch.rand(ROWS)
forced = logits(truth[:, :-1])
loss = weight @ F.cross_entropy(forced.transpose(1, 2), truth, reduction="none").sum(1)
greedy = torch.zeros(ROWS, 0, dtype=torch.long)
for _ in range(STEPS):
    probability = logits(greedy).softmax(2)
    greedy = probability.argmax(2)

arrays = {
    "Weights": weights(),
    "X": torch.cat([bars.flatten(1), amounts, codes[:, None]], 1),
    "Weight": weight,
    "Truth": truth - 1,
    "Loss": loss,
    "Greedy": greedy - 1,
    "Probability": probability,
}
fixture = {name: [round(v, 7) for v in array.flatten().tolist()] for name, array in arrays.items()}
Path(__file__).with_name("torch.json").write_text(json.dumps(fixture, separators=(",", ":")) + "\n")

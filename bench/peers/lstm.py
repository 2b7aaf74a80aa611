"""Fit the sentiment LSTM to 2,048 texts of 24 words: 25-d vectors, width 32, batches of 64, Adam.

As in Metagate, a fit has two stages: one that is validated on a random fifth of the texts, and then one on them
all. What is validated is a moving average of the weights.
"""

from __future__ import annotations

import copy

import common  # first: it sets the thread limits
import numpy as np
import torch
from common import Array
from torch import nn

TEXTS, LENGTH, WORDS, DIMENSIONS, WIDTH, BATCH = 2048, 24, 2000, 25, 32, 64


def data() -> tuple[Array, Array, Array]:
    """Random words, one of which tells the text's class; and a random vector for each word."""
    rng = np.random.default_rng(8)
    words, classes = rng.integers(30, WORDS, (TEXTS, LENGTH)), rng.integers(0, 3, TEXTS)
    words[np.arange(TEXTS), rng.integers(0, LENGTH, TEXTS)] = 10 * classes + rng.integers(0, 10, TEXTS)
    return words, classes, rng.standard_normal((WORDS, DIMENSIONS), dtype=np.float32)


class Network(nn.Module):
    def __init__(self, vectors: Array) -> None:
        super().__init__()
        self.words = nn.Embedding.from_pretrained(torch.tensor(vectors), freeze=False)
        self.lstm, self.head, self.drop = nn.LSTM(DIMENSIONS, WIDTH), nn.Linear(WIDTH, 3), nn.Dropout(0.3)

    def forward(self, words: torch.Tensor) -> torch.Tensor:
        states, _ = self.lstm(self.drop(self.words(words.T)))
        return self.head(self.drop(4 * states.mean(0)))


def train(words: torch.Tensor, classes: torch.Tensor, vectors: Array, epochs: int, held_out: int) -> list[float]:
    """Trains on all but the first `held_out` texts, and returns their loss after each epoch."""
    network, losses, steps = Network(vectors), [], 0
    average = copy.deepcopy(network).eval().requires_grad_(False)
    optimizer = torch.optim.Adam(network.parameters(), 0.01, fused=True)
    for _ in range(epochs):
        for rows in (held_out + torch.randperm(TEXTS - held_out)).split(BATCH):
            optimizer.zero_grad()
            nn.functional.cross_entropy(network(words[rows]), classes[rows]).backward()
            nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimizer.step()
            steps += 1
            for mean, weight in zip(average.parameters(), network.parameters(), strict=True):
                mean.lerp_(weight.detach(), max(0.02, 10 / (steps + 9)))
        if held_out:
            losses.append(float(nn.functional.cross_entropy(average(words[:held_out]), classes[:held_out])))
    return losses


def main() -> None:
    parser = common.parser(__doc__, ["torch-1", "torch-2"])
    parser.add_argument("--epochs", type=int, nargs=2, action="append", help="of each stage; repeat for each run")
    args, (words, classes, vectors) = parser.parse_args(), data()
    if args.dump:
        return common.dump(args.dump, "lstm", words=words, classes=classes, vectors=vectors)
    runs = args.epochs or [(20, 17)] * 6
    losses: list[float] = []

    def fit() -> None:
        seed = len(losses)
        torch.manual_seed(seed)
        order = torch.randperm(TEXTS)
        x, y = torch.tensor(words)[order], torch.tensor(classes)[order]
        losses.append(min(train(x, y, vectors, runs[seed][0], TEXTS // 5)))
        train(x, y, vectors, runs[seed][1], 0)

    for peer in args.peers:
        torch.set_num_threads(int(peer.removeprefix("torch-")))
        losses.clear()
        timing, _ = common.measure(fit, len(runs) - 1)
        common.report("lstm", peer, timing, error=float(np.mean(losses)))


if __name__ == "__main__":
    main()

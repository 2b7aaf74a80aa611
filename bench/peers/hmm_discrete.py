"""Baum-Welch for a 4-state HMM over 1,000 symbols, on 2,000 sequences of 100, with Laplace smoothing."""

from __future__ import annotations

import logging

import common  # first: it sets the thread limits
import numpy as np
from common import Array
from hmmlearn.hmm import CategoricalHMM

SEQUENCES, LENGTH, STATES, SYMBOLS, ITERATIONS = 2000, 100, 4, 1000, 20

START = {
    "startprob": np.full(STATES, 1 / STATES),
    "transmat": np.full((STATES, STATES), 0.1) + 0.6 * np.eye(STATES),
    "emissionprob": np.random.default_rng(6).dirichlet(np.full(SYMBOLS, 5.0), STATES),
}


def observations() -> Array:
    """Symbols from four persistent states that each favour their own part of the vocabulary."""
    rng, n = np.random.default_rng(7), SEQUENCES * LENGTH
    state = np.cumsum((rng.random(n) < 0.1) * rng.integers(1, STATES, n)) % STATES
    return ((rng.geometric(0.005, n) + 250 * state) % SYMBOLS).astype(np.int32).reshape(SEQUENCES, LENGTH)


def fit(x: Array, implementation: str) -> CategoricalHMM:
    model = CategoricalHMM(
        STATES,
        n_features=SYMBOLS,
        n_iter=ITERATIONS,
        tol=-np.inf,
        init_params="",
        emissionprob_prior=2,
        implementation=implementation,
    )
    for name, value in START.items():
        setattr(model, f"{name}_", value.copy())
    return model.fit(x.reshape(-1, 1), [LENGTH] * SEQUENCES)


def main() -> None:
    args = common.parser(__doc__, ["hmmlearn-scaling", "hmmlearn-log"]).parse_args()
    logging.getLogger("hmmlearn").setLevel(logging.ERROR)  # smoothing can lower the likelihood
    x = observations()
    if args.dump:
        return common.dump(args.dump, "hmm_discrete", x=x, **{f"start_{k}": v for k, v in START.items()})
    for peer in args.peers:
        timing, model = common.measure(lambda: fit(x, peer.removeprefix("hmmlearn-")), 3, warmups=0)
        score = model.score(x.reshape(-1, 1), [LENGTH] * SEQUENCES) / x.size
        common.report("hmm-discrete", peer, timing, log_likelihood_per_row=score)


if __name__ == "__main__":
    main()

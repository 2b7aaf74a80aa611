"""Baum-Welch for a 3-state Gaussian HMM with full covariances on 2-dimensional rows."""

from __future__ import annotations

import logging

import common  # first: it sets the thread limits
import numpy as np
from common import Array
from hmmlearn.hmm import GaussianHMM

ROWS, ITERATIONS = 200_000, 20

START = {
    "startprob": np.full(3, 1 / 3),
    "transmat": np.full((3, 3), 0.05) + 0.85 * np.eye(3),
    "means": np.array([[0.5, -0.5], [0.0, 0.0], [-0.5, 0.5]]),
    "covars": np.tile(np.eye(2), (3, 1, 1)),
}


def observations() -> Array:
    """Rows from three persistent, overlapping regimes."""
    rng = np.random.default_rng(3)
    jumps = (rng.random(ROWS) < 0.02) * rng.integers(1, 3, ROWS)
    state = np.cumsum(jumps) % 3
    means = np.array([[0.3, -1.0], [0.0, 0.0], [-0.5, 1.2]])
    roots = np.array([[[0.5, 0], [0.1, 0.5]], [[1.0, 0], [-0.2, 0.6]], [[2.0, 0], [-0.4, 0.8]]])
    return means[state] + np.einsum("nij,nj->ni", roots[state], rng.standard_normal((ROWS, 2)))


def fit(x: Array, implementation: str) -> GaussianHMM:
    model = GaussianHMM(
        3,
        "full",
        n_iter=ITERATIONS,
        tol=-np.inf,
        init_params="",
        covars_prior=0,
        implementation=implementation,
    )
    for name, value in START.items():
        setattr(model, f"{name}_", value.copy())
    return model.fit(x)


def main() -> None:
    args = common.parser(__doc__, ["hmmlearn-scaling", "hmmlearn-log"]).parse_args()
    logging.getLogger("hmmlearn").setLevel(logging.ERROR)  # rounding noise after convergence
    x = observations()
    if args.dump:
        return common.dump(args.dump, "hmm", x=x, **{f"start_{k}": v for k, v in START.items()})
    for peer in args.peers:
        timing, model = common.measure(lambda: fit(x, peer.removeprefix("hmmlearn-")), 5)
        common.report(
            "hmm",
            peer,
            timing,
            iterations=model.monitor_.iter,
            log_likelihood_per_row=model.score(x) / ROWS,
        )


if __name__ == "__main__":
    main()

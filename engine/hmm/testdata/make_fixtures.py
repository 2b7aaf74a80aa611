"""Write reference.json and discrete.json: short sequences, and what hmmlearn fits to them."""

import json
from pathlib import Path

import numpy as np
from hmmlearn.hmm import CategoricalHMM, GaussianHMM

LENGTHS, ITERATIONS, WINDOW = (150, 90), 4, 12


def parameters(model: GaussianHMM, order: np.ndarray) -> dict[str, list[float]]:
    arrays = {
        "Initial": model.startprob_[order],
        "Transition": model.transmat_[np.ix_(order, order)],
        "Means": model.means_[order],
        "Covariances": model.covars_[order],
    }
    return {name: values.ravel().round(8).tolist() for name, values in arrays.items()}


def fit(x: np.ndarray, states: int) -> dict[str, object]:
    model = GaussianHMM(states, "full", n_iter=ITERATIONS, tol=-np.inf, init_params="", covars_prior=0)
    model.startprob_ = np.full(states, 1 / states)
    model.transmat_ = 0.4 / states + 0.6 * np.eye(states)
    model.means_ = np.outer(np.linspace(1, -1, states), [0.3, 1, 0])
    model.covars_ = np.tile(np.eye(3), (states, 1, 1))
    model.n_features = 3
    start = parameters(model, np.arange(states))
    model.fit(x, LENGTHS)
    order = np.argsort(model.covars_[:, 0, 0])
    case = {"Start": start, "Want": parameters(model, order), "LogLikelihood": model.score(x[: LENGTHS[0]])}
    model.startprob_ = np.full(states, 1 / states)
    return case | {"Filtered": model.predict_proba(x[:WINDOW])[-1, order].tolist()}


def fit_discrete(x: np.ndarray, states: int) -> dict[str, object]:
    def arrays() -> dict[str, list[float]]:
        named = {"Initial": model.startprob_, "Transition": model.transmat_, "Emissions": model.emissionprob_}
        return {name: values.ravel().round(8).tolist() for name, values in named.items()}

    model = CategoricalHMM(states, n_iter=ITERATIONS, tol=-np.inf, init_params="", emissionprob_prior=1.5)
    model.startprob_ = np.full(states, 1 / states)
    model.transmat_ = 0.4 / states + 0.6 * np.eye(states)
    model.emissionprob_ = np.random.default_rng(states).dirichlet(np.ones(x.max() + 1), states)
    start = arrays()
    model.fit(x[:, None], LENGTHS)
    return {
        "Sequences": [part.tolist() for part in np.split(x, LENGTHS[:1])],
        "Options": {"States": states, "Symbols": int(x.max() + 1), "Iterations": ITERATIONS, "Smoothing": 0.5},
        "Start": start,
        "Want": arrays(),
        "LogLikelihood": model.score(x[: LENGTHS[0], None]),
    }


def main() -> None:
    rng, n = np.random.default_rng(1), sum(LENGTHS)
    state = np.cumsum(rng.random(n) < 0.1) % 3
    noise = rng.standard_normal((n, 3)) @ np.array([[1, 0.4, 0], [0, 1, -0.3], [0, 0, 1]])
    x = (noise * (0.5 + 0.5 * state[:, None]) + np.outer(state - 1, [0, 1, 0])).round(2)
    fixture = {
        "Sequences": [part.T.tolist() for part in np.split(x, LENGTHS[:1])],
        "Iterations": ITERATIONS,
        "Window": WINDOW,
        "Cases": [fit(x, states) for states in (3, 5)],
    }
    symbols = 2 * state + rng.integers(0, 3, n)
    for name, value in {"reference": fixture, "discrete": [fit_discrete(symbols, k) for k in (3, 5)]}.items():
        Path(__file__).with_name(f"{name}.json").write_text(json.dumps(value, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main()

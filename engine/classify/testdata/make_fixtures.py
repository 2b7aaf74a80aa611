"""Writes sklearn.json: a small table, and scikit-learn's probabilities for its last rows."""

import json
from pathlib import Path

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier, NearestCentroid
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

TRAIN, ROWS, LEVELS = 300, 330, 4


def encode(x: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Standardises the numbers, puts missing ones at the mean, and spreads the last column over its codes."""
    numbers = StandardScaler().fit(x[:TRAIN, :-1], sample_weight=weight).transform(x[:, :-1])
    return np.hstack([np.nan_to_num(numbers), np.eye(LEVELS)[x[:, -1].astype(int)]])


def logistic(z: np.ndarray, y: np.ndarray, weight: np.ndarray, penalty: float) -> np.ndarray:
    model = LogisticRegression(C=1 / penalty, tol=1e-10, max_iter=1000).fit(z[:TRAIN], y, sample_weight=weight)
    return model.predict_proba(z[TRAIN:])[:, 1]


def platt(scores: np.ndarray, y: np.ndarray, weight: np.ndarray) -> np.ndarray:
    column = scores[:, None]
    return logistic(StandardScaler().fit(column[:TRAIN], sample_weight=weight).transform(column), y, weight, 1)


def main() -> None:
    random = np.random.default_rng(0)
    labels = (random.random(ROWS) < 0.35).astype(int)
    numbers = random.normal(size=(ROWS, 3)) * (1 + 0.6 * labels[:, None]) + labels[:, None] * [1.2, -0.7, 0]
    numbers = (numbers @ [[1, 5, 0], [0, 10, 0.1], [0, 0, 0.1]] + [0, 100, 0]).round(2)
    numbers[random.random(numbers.shape) < 0.05] = np.nan
    x = np.column_stack([numbers, random.integers(0, LEVELS - 1, ROWS) + labels * random.integers(0, 2, ROWS)])
    weights = random.integers(1, 9, ROWS)

    y, even, uneven = labels[:TRAIN], np.ones(TRAIN), weights[:TRAIN] / weights[:TRAIN].mean()
    z, weighted = encode(x, even), encode(x, uneven)
    train, test = z[:TRAIN], z[TRAIN:]
    centroids = NearestCentroid().fit(train, y).centroids_
    svm = SVC(kernel="linear", C=1 / 5, tol=1e-8).fit(weighted[:TRAIN], y, sample_weight=uneven)
    votes = KNeighborsClassifier(7).fit(train, y).predict_proba(test)[:, 1]
    probabilities = {
        "logistic": logistic(weighted, y, uneven, 5),
        "svm": platt(svm.decision_function(weighted), y, uneven),
        "lda": LinearDiscriminantAnalysis().fit(train, y).predict_proba(test)[:, 1],
        "qda": QuadraticDiscriminantAnalysis(reg_param=0.05).fit(train, y).predict_proba(test)[:, 1],
        "centroid": platt(((z - centroids[0]) ** 2 - (z - centroids[1]) ** 2).sum(axis=1), y, even),
        "neighbours": (7 * votes + 1) / 9,
    }
    fixture = {
        "x": [None if np.isnan(v) else v for v in x.ravel()],
        "levels": [0, 0, 0, LEVELS],
        "y": labels.tolist(),
        "weight": weights.tolist(),
        "probabilities": {name: p.round(7).tolist() for name, p in probabilities.items()},
    }
    Path(__file__).with_name("sklearn.json").write_text(json.dumps(fixture, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main()

"""Writes sklearn.json: a small table, and each step of its clustering by SciPy and scikit-learn."""

import json
from pathlib import Path

import numpy as np
from scipy.stats import spearmanr
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.metrics import silhouette_score
from sklearn.mixture import GaussianMixture

RIDGE = 0.01


def mixture(points: np.ndarray, labels: np.ndarray) -> dict[str, list]:
    """Runs EM from the moments of the labelled clusters."""
    clusters = [points[labels == k] for k in range(labels.max() + 1)]
    model = GaussianMixture(
        len(clusters),
        reg_covar=RIDGE,
        tol=1e-6,
        weights_init=[len(c) / len(points) for c in clusters],
        means_init=[c.mean(axis=0) for c in clusters],
        precisions_init=[np.linalg.inv(np.cov(c.T, bias=True) + RIDGE * np.eye(c.shape[1])) for c in clusters],
    ).fit(points)
    return {
        "points": points.tolist(),
        "labels": labels.tolist(),
        "weights": model.weights_.round(9).tolist(),
        "means": model.means_.round(9).tolist(),
        "covariances": model.covariances_.round(9).tolist(),
        "membership": model.predict_proba(points).round(9).tolist(),
    }


def main() -> None:
    random = np.random.default_rng(0)
    factors = random.normal(size=(60, 4))[:, [0, 1, 2, 0, 1, 2, 0, 1, 3, 3, 0]]
    x = (factors * random.choice([-1, 1], 11) + 0.5 * random.normal(size=factors.shape)).round(1)
    correlation = spearmanr(x).statistic
    points = PCA(0.95).fit_transform(1 - np.abs(correlation))
    labels = [KMeans(k, n_init=100, random_state=0).fit_predict(points) for k in range(2, 7)]
    overlapping = (random.normal(size=(45, 2)) + np.tile([[0, 0], [3, 1], [0, 4]], (15, 1))).round(2)
    fixture = {
        "x": x.ravel().tolist(),
        "correlation": correlation.round(12).tolist(),
        "points": points.round(12).tolist(),
        "labels": [each.tolist() for each in labels],
        "silhouettes": [silhouette_score(points, each) for each in labels],
        "mixture": mixture(overlapping, KMeans(3, n_init=10, random_state=0).fit_predict(overlapping)),
    }
    Path(__file__).with_name("sklearn.json").write_text(json.dumps(fixture, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main()

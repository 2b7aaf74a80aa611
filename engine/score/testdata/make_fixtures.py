"""Write reference.json: small inputs, and what scikit-learn and SciPy make of them."""

import json
from pathlib import Path

import numpy as np
from scipy import special, stats
from sklearn import calibration, metrics


def deflated_sharpe(returns: np.ndarray, tries: int) -> float:
    sharpe, n, gamma = returns.mean() / returns.std(ddof=1), len(returns), np.euler_gamma
    best = (1 - gamma) * stats.norm.ppf(1 - 1 / tries) + gamma * stats.norm.ppf(1 - 1 / (tries * np.e))
    variance = 1 - stats.skew(returns) * sharpe + (stats.kurtosis(returns, fisher=False) - 1) / 4 * sharpe**2
    return float(stats.norm.cdf((sharpe - best / np.sqrt(n - 1)) * np.sqrt((n - 1) / variance)))


def main() -> None:
    rng = np.random.default_rng(1)
    logits = rng.normal(0, 2, 120).round(1)  # with ties
    classes = (rng.random(120) < special.expit(0.6 * logits - 0.4)).astype(int)
    weights = rng.uniform(0.1, 2, 120).round(2)
    p = special.expit(logits).round(2)
    returns = (rng.exponential(1, 60) - 0.7).round(3)
    false_rate, true_rate, _ = metrics.roc_curve(classes, p, drop_intermediate=False)
    precision, recall, _ = metrics.precision_recall_curve(classes, p)
    share, mean = calibration.calibration_curve(classes, p, n_bins=8, strategy="quantile")
    test = stats.ttest_1samp(returns, 0, alternative="greater")
    threshold_metrics = (metrics.precision_score, metrics.recall_score, metrics.f1_score, metrics.accuracy_score)
    want = {
        "threshold": [metric(classes, p > 0.5) for metric in threshold_metrics],
        "areas": [metrics.roc_auc_score(classes, logits), metrics.average_precision_score(classes, logits)],
        "log loss": [metrics.log_loss(classes, p.astype(np.float32))],
        "roc": np.column_stack([false_rate, true_rate]),
        "precision-recall": np.column_stack([recall, precision])[-2::-1],
        "reliability": np.column_stack([mean, share]),
        "calibration": np.negative(calibration._sigmoid_calibration(logits, classes)),
        "weighted calibration": np.negative(calibration._sigmoid_calibration(logits, classes, weights)),
        "mean test": [test.statistic, test.pvalue],
        "deflated": [deflated_sharpe(returns, tries) for tries in (2, 100)],
        "hit rate": [stats.beta(13, 7).mean(), *stats.beta(13, 7).interval(0.95)],
        "large hit rate": [stats.beta(6e6 + 0.5, 4e6 + 0.5).mean(), *stats.beta(6e6 + 0.5, 4e6 + 0.5).interval(0.95)],
    }
    inputs = {"Logits": logits, "Classes": classes, "Weights": weights, "P": p, "Returns": returns}
    fixture = {name: values.tolist() for name, values in inputs.items()}
    fixture["Want"] = {name: np.round(np.ravel(values), 7).tolist() for name, values in want.items()}
    Path(__file__).with_name("reference.json").write_text(json.dumps(fixture, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main()

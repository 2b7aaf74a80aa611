"""Write sklearn.json: what scikit-learn makes of a small table on which binning is exact.

It has no missing values: with those, the trees of scikit-learn 1.7 depend on the order of the columns drawn.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score
from sklearn.tree import DecisionTreeClassifier

ROWS, TREE_ROWS, FOREST_ROWS, COLUMNS = 1200, 300, 600, 5
TREES: list[dict[str, Any]] = [
    {"criterion": "gini", "max_depth": 4, "min_samples_leaf": 16},
    {"criterion": "entropy", "max_depth": 5, "min_samples_leaf": 14},
    {"criterion": "gini", "min_samples_leaf": 12, "min_samples_split": 60},
    {"criterion": "entropy", "max_depth": 4, "min_samples_leaf": 18, "class_weight": "balanced"},
]


def tree_case(settings: dict[str, Any], x: NDArray[Any], y: NDArray[Any], weight: NDArray[Any]) -> dict[str, Any]:
    """Fit one tree, and make sure that no tie between splits decided it."""
    model = dict(settings)
    if model.pop("class_weight", None):  # scikit-learn would balance the counts, not the weights
        weight = weight / np.bincount(y, weight)[y]
    fits = [DecisionTreeClassifier(**model, random_state=seed).fit(x, y, weight) for seed in range(10)]
    assert all(np.allclose(fit.feature_importances_, fits[0].feature_importances_) for fit in fits)
    return {
        "Entropy": settings["criterion"] == "entropy",
        "Options": {
            "MaxDepth": settings.get("max_depth", 0),
            "MinLeaf": settings["min_samples_leaf"],
            "MinSplit": settings.get("min_samples_split", 2),
            "BalanceClasses": "class_weight" in settings,
        },
        "P": fits[0].predict_proba(x)[:, 1].round(5).tolist(),
        "Importance": fits[0].feature_importances_.round(5).tolist(),
    }


def main() -> None:
    rng = np.random.default_rng(1)
    x = rng.integers(0, 30, (ROWS, COLUMNS))
    logit = (x[:, 0] - 17) / 8 + np.sin(x[:, 1] / 3) + (x[:, 2] > 20)
    y = (rng.random(ROWS) < 1 / (1 + np.exp(-logit))).astype(int)
    weight = rng.integers(10, 100, ROWS)

    forest = RandomForestClassifier(2000, max_depth=6, min_samples_leaf=5, max_features=2, random_state=0)
    forest.fit(x[:FOREST_ROWS], y[:FOREST_ROWS])
    fixture = {
        "X": x.ravel().tolist(),
        "Y": y.tolist(),
        "Weight": weight[:TREE_ROWS].tolist(),
        "Trees": [tree_case(settings, x[:TREE_ROWS], y[:TREE_ROWS], weight[:TREE_ROWS]) for settings in TREES],
        "Forest": {
            "AUC": round(roc_auc_score(y[FOREST_ROWS:], forest.predict_proba(x[FOREST_ROWS:])[:, 1]), 5),
            "Mean": forest.feature_importances_.round(5).tolist(),
            "Deviation": np.std([tree.feature_importances_ for tree in forest.estimators_], axis=0).round(5).tolist(),
        },
    }
    Path(__file__).with_name("sklearn.json").write_text(json.dumps(fixture, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main()

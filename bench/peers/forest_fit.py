"""Fit a random forest: 100 trees, depth 12, 50 rows per leaf, 5 of 32 features per split."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import common  # first: it sets the thread limits
from common import THREADS, Array

TREES, DEPTH, MIN_LEAF, SPLIT_FEATURES, SUBSAMPLE = 100, 12, 50, 5, 0.632
SIZES = {"200k": 200_000, "5k": 5_000}
TRAIN_SEED, TEST_SEED, TEST_ROWS = 4, 5, 100_000
SETTINGS = {
    "n_estimators": TREES,
    "max_depth": DEPTH,
    "min_samples_leaf": MIN_LEAF,
    "max_features": SPLIT_FEATURES,
    "n_jobs": THREADS,
    "random_state": 0,
}

Scorer = Callable[[Array], Array]


def sklearn_forest(x: Array, y: Array) -> Any:
    from sklearn.ensemble import RandomForestClassifier

    return RandomForestClassifier(**SETTINGS).fit(x, y)


def fit_sklearn(x: Array, y: Array) -> Scorer:
    model = sklearn_forest(x, y)
    return lambda rows: model.predict_proba(rows)[:, 1]


def fit_intelex(x: Array, y: Array, bins: int, draws: float | None = None) -> Scorer:
    from sklearnex.ensemble import RandomForestClassifier

    model = RandomForestClassifier(**SETTINGS, max_bins=bins, max_samples=draws).fit(x, y)
    assert hasattr(model, "_onedal_estimator"), "fell back to stock scikit-learn"
    return lambda rows: model.predict_proba(rows)[:, 1]


def fit_lightgbm(x: Array, y: Array, bins: int) -> Scorer:
    import lightgbm

    # Squared error on a 0/1 target picks the same splits as Gini impurity.
    params = {
        "boosting": "rf",
        "objective": "l2",
        "max_depth": DEPTH,
        "num_leaves": 2**DEPTH,
        "min_data_in_leaf": MIN_LEAF,
        "bagging_fraction": SUBSAMPLE,
        "bagging_freq": 1,
        "feature_fraction_bynode": SPLIT_FEATURES / x.shape[1],
        "max_bin": bins - 1,
        "force_row_wise": True,
        "num_threads": THREADS,
        "seed": 0,
        "verbose": -1,
    }
    return lightgbm.train(params, lightgbm.Dataset(x, y, params=params), TREES).predict


def fit_xgboost(x: Array, y: Array, bins: int) -> Scorer:
    import xgboost

    # With squared error every row has hessian 1, so min_child_weight counts rows.
    params = {
        "tree_method": "hist",
        "objective": "reg:squarederror",
        "num_parallel_tree": TREES,
        "eta": 1,
        "lambda": 0,
        "max_depth": DEPTH,
        "min_child_weight": MIN_LEAF,
        "subsample": SUBSAMPLE,
        "colsample_bynode": SPLIT_FEATURES / x.shape[1],
        "max_bin": bins,
        "nthread": THREADS,
        "seed": 0,
    }
    data = xgboost.QuantileDMatrix(x, y, max_bin=bins, nthread=THREADS)
    return xgboost.train(params, data, 1).inplace_predict


PEERS: dict[str, Callable[[Array, Array], Scorer]] = {"scikit-learn": fit_sklearn}
PEERS |= {
    f"{name}-{bins}bins": partial(fit, bins=bins)
    for name, fit in (
        ("intelex", fit_intelex),
        ("intelex-subsample", partial(fit_intelex, draws=SUBSAMPLE)),
        ("lightgbm", fit_lightgbm),
        ("xgboost", fit_xgboost),
    )
    for bins in (256, 32)
}


def main() -> None:
    parser = common.parser(__doc__, PEERS)
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    args = parser.parse_args()
    test_x, test_y = common.forest_data(TEST_ROWS, TEST_SEED)
    x, y = common.forest_data(max(SIZES.values()), TRAIN_SEED)
    if args.dump:
        return common.dump(args.dump, "forest", train_x=x, train_y=y, test_x=test_x, test_y=test_y)
    for size in args.sizes:
        rows = SIZES[size]
        for peer in args.peers:
            fit = PEERS[peer]
            fit(x[:1_000], y[:1_000])  # loads the library and starts its threads
            repeats = 3 if rows > 10_000 else 15
            timing, score = common.measure(lambda: fit(x[:rows], y[:rows]), repeats, warmups=0)
            common.report(f"forest-fit-{size}", peer, timing, auc=common.auc(test_y, score(test_x)))


if __name__ == "__main__":
    main()

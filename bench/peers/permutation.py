"""Permutation importance of 32 columns on 4,096 rows, 5 times, for 100 trees of depth 8."""

from __future__ import annotations

import common  # first: it sets the thread limits
import forest_fit
from sklearn.ensemble import RandomForestClassifier
from sklearn.inspection import permutation_importance


def main() -> None:
    x, y = common.forest_data(forest_fit.SIZES["200k"], forest_fit.TRAIN_SEED)
    forest = RandomForestClassifier(**forest_fit.SETTINGS | {"max_depth": 8}).fit(x[:20_000], y[:20_000])
    x, y = (part[:4096] for part in common.forest_data(forest_fit.TEST_ROWS, forest_fit.TEST_SEED))
    forest.set_params(n_jobs=1)
    timing, _ = common.measure(
        lambda: permutation_importance(forest, x, y, scoring="neg_log_loss", n_repeats=5, n_jobs=common.THREADS), 1
    )
    common.report("permutation", "scikit-learn", timing)


if __name__ == "__main__":
    main()

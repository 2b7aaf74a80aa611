"""Ridge and lasso paths of 100 penalties on 10,000 rows of 50 correlated features, with the choice among them."""

from __future__ import annotations

import common  # first: it sets the thread limits
import numpy as np
from common import Array
from sklearn.linear_model import LassoCV, RidgeCV
from sklearn.model_selection import TimeSeriesSplit

ROWS, FEATURES, FOLDS = 10_000, 50, 5
RIDGES, LASSOS = np.geomspace(1e7, 1e-2, 100), np.geomspace(1, 1e-4, 100)


def data() -> tuple[Array, Array]:
    """Features that share one common factor, of which ten matter."""
    rng = np.random.default_rng(5)
    x = rng.standard_normal((ROWS, FEATURES)) + 0.5 * rng.standard_normal((ROWS, 1))
    return np.asfortranarray(x), 1 + x[:, :10] @ np.linspace(0.5, -0.4, 10) + 2 * rng.standard_normal(ROWS)


def main() -> None:
    args = common.parser(__doc__, ["sklearn-ridge", "sklearn-lasso"]).parse_args()
    x, y = data()
    if args.dump:
        return common.dump(args.dump, "linear", x=x, y=y, ridges=RIDGES, lassos=LASSOS)
    if "sklearn-ridge" in args.peers:  # by leave-one-out
        timing, ridge = common.measure(lambda: RidgeCV(RIDGES).fit(x, y), 7)
        common.report("ridge", "sklearn-ridge", timing, error=-float(ridge.best_score_))
    if "sklearn-lasso" in args.peers:
        timing, lasso = common.measure(lambda: LassoCV(alphas=LASSOS, cv=TimeSeriesSplit(FOLDS)).fit(x, y), 7)
        common.report("lasso", "sklearn-lasso", timing, error=float(lasso.mse_path_.mean(axis=1).min()))


if __name__ == "__main__":
    main()

"""Write reference.json: a small regression, and what statsmodels and scikit-learn fit to it."""

import json
from pathlib import Path

import numpy as np
import statsmodels.api as sm
from sklearn.linear_model import LassoCV, QuantileRegressor, Ridge, RidgeCV
from sklearn.model_selection import TimeSeriesSplit, cross_val_score

ROWS, LAGS, FOLDS = 93, 3, 4
RIDGES, LASSOS = [300.0, 30.0, 3.0, 0.3], [1.0, 0.3, 0.1, 0.01]


def line(values: np.ndarray) -> dict[str, object]:
    return {"Intercept": values[0], "Slopes": values[1:].tolist()}


def fitted(model: Ridge | RidgeCV | LassoCV | QuantileRegressor) -> dict[str, object]:
    return line(np.r_[model.intercept_, model.coef_])


def main() -> None:
    rng = np.random.default_rng(1)
    x = (rng.standard_normal((ROWS, 4)) @ (np.eye(4) + 0.4) * [1, 2, 0.5, 1] + [0, 3, -1, 0]).round(2)
    y = (0.5 + x @ [1, -0.5, 0, 0] + np.convolve(rng.standard_t(4, ROWS + 1), [1, 0.6], "valid")).round(2)
    design, folds = sm.add_constant(x), TimeSeriesSplit(FOLDS)

    ols = sm.OLS(y, design).fit(cov_type="HAC", cov_kwds={"maxlags": LAGS})
    panel = sm.OLS(y, design).fit(
        cov_type="hac-groupsum", cov_kwds={"maxlags": LAGS, "time": np.arange(ROWS) // 3, "use_correction": False}
    )
    errors = [-cross_val_score(Ridge(a), x, y, cv=folds, scoring="neg_mean_squared_error").mean() for a in RIDGES]
    loo = RidgeCV(RIDGES, store_cv_results=True).fit(x, y)
    lasso = LassoCV(alphas=LASSOS, cv=folds, tol=1e-12, max_iter=100_000).fit(x, y)
    scaled = Ridge(30.0).fit(x / x.std(axis=0), y)
    fixture = {
        "Data": {"X": x.T.tolist(), "Y": y.tolist()},
        "Errors": line(ols.bse),
        "PanelErrors": line(panel.bse),
        "R2": ols.rsquared,
        "Fits": {
            "least squares": line(ols.params),
            "ridge by folds": fitted(Ridge(RIDGES[np.argmin(errors)]).fit(x, y)) | {"Errors": errors},
            "ridge by leave-one-out": fitted(loo) | {"Errors": loo.cv_results_.mean(axis=0).tolist()},
            "ridge on the intercept too": line(Ridge(30.0, fit_intercept=False).fit(design, y).coef_),
            "ridge on standardised features": line(np.r_[scaled.intercept_, scaled.coef_ / x.std(axis=0)]),
            "lasso": fitted(lasso) | {"Errors": lasso.mse_path_.mean(axis=1).tolist()},
            "least absolute": fitted(QuantileRegressor(alpha=0).fit(x, y)),
        },
    }
    Path(__file__).with_name("reference.json").write_text(json.dumps(fixture, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main()

"""A simulated market for the examples. As a program, it prints the bars as CSV."""

import sys

import numpy as np
import pandas as pd


def market(rows: int = 30_000, seed: int = 1) -> pd.DataFrame:
    """Returns hourly bars with calm spells, in which a trend persists, between wild spells with none."""
    random = np.random.default_rng(seed)

    def spells(length: int) -> np.ndarray:
        return ~np.logical_xor.accumulate(random.random(rows) < 1 / length)

    calm, rising = spells(250), spells(80)
    returns = random.normal(calm * np.where(rising, 0.0005, -0.0005), np.where(calm, 0.002, 0.004))
    time = pd.date_range("2015-01-01", periods=rows, freq="h", tz="UTC", name="time")
    return pd.DataFrame({"close": 100 * np.cumprod(1 + returns)}, index=time)


if __name__ == "__main__":
    market().to_csv(sys.stdout)

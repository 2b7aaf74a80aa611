"""Read a CSV file of bars with pandas, dates parsed."""

from __future__ import annotations

import sys

import common
import pandas as pd

if __name__ == "__main__":
    timing, _ = common.measure(lambda: pd.read_csv(sys.argv[1], parse_dates=["time"], date_format="ISO8601"), 3)
    common.report("read", "pandas", timing)

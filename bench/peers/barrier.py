"""Triple-barrier meta-labels with volatility-scaled barriers, one event per bar."""

from __future__ import annotations

import common  # first: it sets the thread limits
import numba
import numpy as np
import pandas as pd
from common import Array

EVENTS, HOLD, ALPHA, VOL_SPAN = 1_000_000, 50, 5.0, 100


def inputs() -> tuple[Array, Array, Array]:
    """Prices, each event's trailing volatility and each event's side (-1 or +1)."""
    p = common.prices(VOL_SPAN + EVENTS + HOLD)
    sigma = pd.Series(p).pct_change().ewm(span=VOL_SPAN).std().to_numpy()
    side = np.random.default_rng(2).choice(np.array([-1, 1], np.int8), EVENTS)
    return p[VOL_SPAN:], sigma[VOL_SPAN : VOL_SPAN + EVENTS].copy(), side


@numba.njit(parallel=True, error_model="numpy")
def early_exit(p: Array, sigma: Array, side: Array) -> tuple[Array, Array, Array]:
    """Walk forward from each event until a barrier is touched."""
    n = len(side)
    held, gain, label = np.empty(n, np.int32), np.empty(n), np.empty(n, np.int8)
    for i in numba.prange(n):
        path = p[i : i + HOLD + 1]
        upper, lower = path[0] * (1 + ALPHA * sigma[i]), path[0] * (1 - ALPHA * sigma[i])
        exit_at = HOLD
        for h in range(1, HOLD):
            if path[h] >= upper or path[h] <= lower:
                exit_at = h
                break
        r = side[i] * (path[exit_at] - path[0]) / path[0]
        held[i], gain[i], label[i] = exit_at, r, r > 0
    return held, gain, label


BLOCK = 256


@numba.njit(error_model="numpy")
def label_block(p: Array, sigma: Array, side: Array, held: Array, gain: Array, label: Array) -> None:
    m = len(side)
    upper, lower, exit_at = np.empty(m), np.empty(m), np.full(m, HOLD)
    for j in range(m):
        upper[j], lower[j] = p[j] * (1 + ALPHA * sigma[j]), p[j] * (1 - ALPHA * sigma[j])
    for h in range(HOLD - 1, 0, -1):
        ahead = p[h:]
        for j in range(m):
            if (ahead[j] >= upper[j]) | (ahead[j] <= lower[j]):
                exit_at[j] = h
    for j in range(m):
        r = side[j] * (p[j + exit_at[j]] - p[j]) / p[j]
        held[j], gain[j], label[j] = exit_at[j], r, r > 0


@numba.njit(parallel=True)
def simd(p: Array, sigma: Array, side: Array) -> tuple[Array, Array, Array]:
    """Test every bar, last to first, with consecutive events in SIMD lanes."""
    n = len(side)
    held, gain, label = np.empty(n, np.int32), np.empty(n), np.empty(n, np.int8)
    for block in numba.prange((n + BLOCK - 1) // BLOCK):
        lo = block * BLOCK
        hi = min(lo + BLOCK, n)
        label_block(p[lo:], sigma[lo:hi], side[lo:hi], held[lo:hi], gain[lo:hi], label[lo:hi])
    return held, gain, label


PEERS = {"numba": early_exit, "numba-simd": simd}


def main() -> None:
    args = common.parser(__doc__, PEERS).parse_args()
    p, sigma, side = inputs()
    want_held, _, want_label = early_exit(p, sigma, side)
    if args.dump:
        return common.dump(
            args.dump,
            "barrier",
            prices=p,
            sigma=sigma,
            side=side,
            expected_held=want_held,
            expected_label=want_label,
        )
    for peer in args.peers:
        timing, (held, _, label) = common.measure(lambda: PEERS[peer](p, sigma, side), 51)
        np.testing.assert_array_equal(held, want_held)
        np.testing.assert_array_equal(label, want_label)
        common.report("barrier", peer, timing, mean_bars_held=float(held.mean()))


if __name__ == "__main__":
    main()

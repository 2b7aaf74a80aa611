"""Runs the repository's examples against the server."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[3]
EXAMPLES = ROOT / "examples"


@pytest.fixture
def run(binary, server, tmp_path):
    (tmp_path / "metagate").symlink_to(binary)
    environment = os.environ | {
        "PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}",
        "PYTHONPATH": str(ROOT / "api/python"),
        "METAGATE_SERVER": server.address,
    }

    def run(*command, code=0, cwd=tmp_path, feed=None):
        done = subprocess.run(command, cwd=cwd, env=environment, input=feed, capture_output=True, text=True)
        assert done.returncode == code, done.stderr
        return done.stdout

    return run


def test_the_nightly_job_may_be_retried_and_fails_without_promotion(run, client, bars, tmp_path):
    (tmp_path / "date").write_text("#!/bin/sh\necho 2024-01-02\n")  # so that midnight cannot come between the tries
    (tmp_path / "date").chmod(0o700)
    (tmp_path / "prices.csv").write_text(run(sys.executable, EXAMPLES / "simulate.py"))
    for _ in range(2):
        run(EXAMPLES / "nightly.sh", "nightly", "prices.csv")
    assert [sorted(v.aliases) for v in client.registry.versions("nightly")] == [["latest", "production"]]
    assert (tmp_path / "nightly.html").exists()

    bars.assign(close=100 + np.random.default_rng(1).normal(0, 0.1, len(bars)).cumsum()).to_csv(tmp_path / "noise.csv")
    run(EXAMPLES / "nightly.sh", "noise", "noise.csv", code=3)


def test_approved_trades_pay_more(run):
    output = run(sys.executable, EXAMPLES / "filter_trades.py")
    everything, approved = map(float, re.findall(r"(\S+) bps each", output))
    assert approved > everything
    assert re.search(r"last order: .*_threshold", output)


def test_the_order_loop_opens_and_closes_positions(run, server, gate, bars, tmp_path):
    bars.tail(1000).to_csv(tmp_path / "live.csv")
    feed = run("metagate", "bars", "live.csv", "--output", "csv")
    orders = run("go", "run", "./examples/orders", "-server", server.address, "-model", "gate", cwd=ROOT, feed=feed)
    assert " open " in orders and " close " in orders

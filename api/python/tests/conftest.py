"""Real servers on loopback. The program is METAGATE_BINARY, or metagate on PATH."""

import json
import os
import shutil
import subprocess
import time
from contextlib import ExitStack

import metagate
import pytest
from simulate import market

QUICK = {"forest": {"trees": 10}, "meta": "logistic", "evaluation": {"importance_repeats": 0}, "promote": "always"}


class Server:
    def __init__(self, binary, folder, *flags):
        self.command, self.folder, self.address = [binary, "serve", *flags], folder, "127.0.0.1:0"

    def start(self):
        log = self.folder / "server.log"
        with log.open("w") as stderr:
            ports = ["--listen", self.address, "--http", "127.0.0.1:0"]
            self.process = subprocess.Popen(self.command + ports, cwd=self.folder, stderr=stderr)
        while not (lines := [line for line in log.read_text().splitlines() if '"serving"' in line]):
            assert self.process.poll() is None, log.read_text()
            time.sleep(0.01)
        self.address = json.loads(lines[0])["grpc"]

    def stop(self):
        self.process.kill()
        self.process.wait()


@pytest.fixture(autouse=True)
def patient_probes(monkeypatch):
    """On a busy machine a sound replica can be slow enough to pass for a dead one."""
    monkeypatch.setattr("metagate._connection._PROBE_TIMEOUT", 20)


@pytest.fixture(scope="session")
def binary():
    found = shutil.which(os.getenv("METAGATE_BINARY", "metagate"))
    assert found, "put metagate on PATH, or name it in METAGATE_BINARY"
    return os.path.abspath(found)


@pytest.fixture(scope="session")
def serve(binary, tmp_path_factory):
    with ExitStack() as running:

        def serve(*flags):
            server = Server(binary, tmp_path_factory.mktemp("server"), *flags)
            server.start()
            running.callback(server.stop)
            return server

        yield serve


@pytest.fixture(scope="session")
def server(serve):
    return serve()


@pytest.fixture(scope="session")
def client(server):
    with metagate.Client(server.address, timeout=20) as client:
        yield client


@pytest.fixture
def bars():
    return market(4000)


@pytest.fixture(scope="session")
def train(client):
    def train(model, bars, spec=None, **arguments):
        return client.train(model, bars, QUICK | (spec or {}), progress=False, **arguments)

    return train


@pytest.fixture(scope="session")
def gate(train):
    return train("gate", market(3000), {"threshold": {"value": 0.5}})

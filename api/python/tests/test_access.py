"""TLS and tokens."""

import subprocess

import pytest
from metagate import AccessError, Client, InvalidError, UnavailableError

ADMIN, TRADER = "an-admin-token-for-tests", "a-trader-token-for-tests"


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("access")
    (folder / "tokens").write_text(f"ops admin,research,train,filter {ADMIN}\ndesk filter {TRADER}\n")
    for name in "server", "caller":
        command = (
            "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 "
            f"-subj /CN={name} -addext subjectAltName=IP:127.0.0.1 -out {name}.pem -keyout {name}.key"
        )
        subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    return folder


@pytest.fixture
def serve_tls(serve, files):
    return lambda *flags: serve("--tls-cert", files / "server.pem", "--tls-key", files / "server.key", *flags).address


def test_tokens_go_with_every_kind_of_call(serve_tls, files, bars):
    address, ca = serve_tls("--tokens", files / "tokens"), files / "server.pem"
    with Client(address, ca=ca, token=ADMIN + "\n") as admin:
        admin.train("gate", bars, {"promote": "always"}, progress=False)
    with Client(address, ca=ca, token=TRADER, timeout=20) as trader, trader.stream(256) as stream:
        stream.add(bars)
        assert trader.filter("gate", bars).reason == stream.filter("gate").reason == "stale_bars"
        with pytest.raises(AccessError):
            trader.train("gate", bars, progress=False)
    with Client(address, ca=ca, timeout=20) as stranger:
        assert isinstance(stranger.filter("gate", bars).error, AccessError)
    with Client(address, ca=files / "caller.pem", token=ADMIN) as doubter, pytest.raises(UnavailableError):
        doubter.registry.models()


def test_mutual_tls_needs_the_callers_certificate(serve_tls, files):
    address, ca = serve_tls("--client-ca", files / "caller.pem"), files / "server.pem"
    with Client(address, ca=ca, cert=files / "caller.pem", key=files / "caller.key") as known:
        assert known.registry.models() == []
    with Client(address, ca=ca) as stranger, pytest.raises((AccessError, UnavailableError)):
        stranger.registry.models()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"address": "http://127.0.0.1:1"}, "HOST:PORT"),
        ({"address": "gate.invalid:1", "token": ADMIN}, "only over TLS"),
        ({"address": "127.0.0.1:1,gate.invalid:1", "token": ADMIN}, "only over TLS"),
        ({"token": "two words"}, "no spaces"),
        ({"cert": __file__}, "both a certificate and a key"),
        ({"ca": __file__}, "not a PEM file"),
    ],
)
def test_bad_settings_are_refused_before_any_connection(arguments, message, monkeypatch):
    monkeypatch.delattr("grpc.insecure_channel")
    monkeypatch.delattr("grpc.secure_channel")
    with pytest.raises(InvalidError, match=message):
        Client(**arguments)

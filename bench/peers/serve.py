"""Unary gRPC calls on 127.0.0.1, each scoring one row with the forest and the VSN."""

from __future__ import annotations

import asyncio
import multiprocessing
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import common  # first: it sets the thread limits
import forest_fit
import forest_predict
import grpc
import numpy as np
import vsn
from google.protobuf import descriptor_pb2, message_factory

ROWS, IN_FLIGHT, ROUNDS, LATENCY_CALLS, LOAD_CALLS = 10_000, 32, 5, 3_000, 10_000
PEERS = ("grpcio-threads", "grpcio-aio", "grpcio-aio-batching")


def message_classes() -> tuple[Any, Any]:
    """The messages of serve.proto, built without protoc."""
    field = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="serve.proto", package="peers", syntax="proto3")
    row, scores = file.message_type.add(name="Row"), file.message_type.add(name="Scores")
    for number, name in enumerate(("features", "numeric", "codes"), 1):
        kind = field.TYPE_INT64 if name == "codes" else field.TYPE_FLOAT
        row.field.add(name=name, number=number, type=kind, label=field.LABEL_REPEATED)
    for number, name in enumerate(("forest", "vsn"), 1):
        scores.field.add(name=name, number=number, type=field.TYPE_FLOAT, label=field.LABEL_OPTIONAL)
    classes = message_factory.GetMessages([file])
    return classes["peers.Row"], classes["peers.Scores"]


Row, Scores = message_classes()
Model = Callable[[Sequence[Any]], list[Any]]


def load_models(forest_onnx: bytes, vsn_onnx: bytes) -> Model:
    forest, network = common.onnx_session(forest_onnx, 1), common.onnx_session(vsn_onnx, 1)

    def score(rows: Sequence[Any]) -> list[Any]:
        features = np.array([row.features[:] for row in rows], np.float32)
        numeric = np.array([row.numeric[:] for row in rows], np.float32)
        codes = np.array([row.codes[:] for row in rows], np.int64)
        first = forest.run(["probabilities"], {"X": features})[0].tolist()
        second = network.run(["p"], {"numeric": numeric, "codes": codes})[0].tolist()
        return [Scores(forest=a[1], vsn=b) for a, b in zip(first, second, strict=False)]

    return score


def service(handler: Callable[..., Any]) -> list[Any]:
    method = grpc.unary_unary_rpc_method_handler(handler, Row.FromString, Scores.SerializeToString)
    return [grpc.method_handlers_generic_handler("peers.Scorer", {"Score": method})]


async def serve_async(score: Model, batching: bool, parent: Connection) -> None:
    loop = asyncio.get_running_loop()
    waiting: list[tuple[Any, asyncio.Future[Any]]] = []

    async def direct(row: Any, _context: object) -> Any:
        return score([row])[0]

    def flush() -> None:
        rows, futures = zip(*waiting, strict=False)
        waiting.clear()
        for future, reply in zip(futures, score(rows), strict=False):
            if not future.cancelled():
                future.set_result(reply)

    async def batched(row: Any, _context: object) -> Any:
        """Calls that arrive in one turn of the event loop are scored together."""
        if not waiting:
            loop.call_soon(flush)
        future = loop.create_future()
        waiting.append((row, future))
        return await future

    server = grpc.aio.server(handlers=service(batched if batching else direct))
    port = server.add_insecure_port("127.0.0.1:0")
    await server.start()
    parent.send(port)
    await asyncio.to_thread(parent.poll, None)
    await server.stop(None)


def run_server(peer: str, models: tuple[bytes, bytes], parent: Connection) -> None:
    """Send the port to the parent, then serve until the parent closes its end of the pipe."""
    score = load_models(*models)
    if peer != "grpcio-threads":
        return asyncio.run(serve_async(score, peer.endswith("batching"), parent))
    server = grpc.server(ThreadPoolExecutor(1), service(lambda row, _context: score([row])[0]))
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    parent.send(port)
    parent.poll(None)
    server.stop(None).wait()


def latencies(address: str, requests: list[bytes], want: Any) -> list[list[float]]:
    with grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)]) as channel:
        call = channel.unary_unary("/peers.Scorer/Score")
        assert Scores.FromString(call(requests[0], timeout=10)) == want

        def timed(request: bytes) -> float:
            start = time.perf_counter()
            call(request, timeout=10)
            return time.perf_counter() - start

        return [[timed(request) for request in requests[:LATENCY_CALLS]] for _ in range(ROUNDS + 1)][1:]


async def load_round(address: str, requests: list[bytes]) -> None:
    async with grpc.aio.insecure_channel(address, [("grpc.enable_http_proxy", 0)]) as channel:
        call = channel.unary_unary("/peers.Scorer/Score")

        async def worker(queue: Iterator[bytes]) -> None:
            for request in queue:
                await call(request)

        queue = iter(requests[:LOAD_CALLS])
        await asyncio.wait_for(asyncio.gather(*(worker(queue) for _ in range(IN_FLIGHT))), 60)


def benchmark(peer: str, address: str, requests: list[bytes], want: Any) -> None:
    p50, p99 = np.percentile(latencies(address, requests, want), [50, 99], axis=1)
    common.report("serve-latency", peer, common.Timing(p50.tolist()), p99_s=float(np.median(p99)))
    timing, _ = common.measure(lambda: asyncio.run(load_round(address, requests)), ROUNDS)
    common.report("serve-load", peer, timing, calls_per_s=LOAD_CALLS / timing.median)


def main() -> None:
    parser = common.parser(__doc__, PEERS)
    parser.add_argument("--cache", type=Path, metavar="FILE", help="keep the fitted forest here")
    parser.add_argument("--listen", type=float, metavar="SECONDS", help="print the address and only serve")
    args = parser.parse_args()
    features = common.forest_data(forest_fit.TEST_ROWS, forest_fit.TEST_SEED)[0][:ROWS]
    numeric, codes, _ = (array[:ROWS] for array in common.vsn_data(vsn.TEST_ROWS, 7))
    if args.dump:
        return common.dump(args.dump, "serve", features=features, numeric=numeric, codes=codes)
    rows = [
        Row(features=a, numeric=b, codes=c)
        for a, b, c in zip(features.tolist(), numeric.tolist(), codes.tolist(), strict=False)
    ]
    models = forest_predict.to_onnx(forest_predict.trained_forest(args.cache)), vsn.to_onnx(vsn.initial_weights())
    want = load_models(*models)(rows[:1])[0]
    context = multiprocessing.get_context("spawn")
    for peer in args.peers:
        ours, theirs = context.Pipe()
        server = context.Process(target=run_server, args=(peer, models, theirs), daemon=True)
        server.start()
        theirs.close()
        with ours:
            address = f"127.0.0.1:{ours.recv()}"
            if args.listen:
                print(address, flush=True)
                time.sleep(args.listen)
            else:
                benchmark(peer, address, [row.SerializeToString() for row in rows], want)
        server.join(10)


if __name__ == "__main__":
    main()

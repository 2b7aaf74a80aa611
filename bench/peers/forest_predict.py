"""Score rows with the 200k-row scikit-learn forest: one row per call, and one 100k batch."""

from __future__ import annotations

import copy
import ctypes
import pickle
import subprocess
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import common  # first: it sets the thread limits
import forest_fit
import numpy as np
from common import THREADS, Array
from forest_fit import Scorer

SINGLE_ROWS = 10_000


def training_data() -> tuple[Array, Array]:
    return common.forest_data(forest_fit.SIZES["200k"], forest_fit.TRAIN_SEED)


def trained_forest(cache: Path | None) -> Any:
    if cache and cache.exists():
        return pickle.loads(cache.read_bytes())
    forest = forest_fit.sklearn_forest(*training_data())
    if cache:
        cache.write_bytes(pickle.dumps(forest))
    return forest


def stump() -> Any:
    """One tree with one split: a call to it costs only the calling overhead."""
    from sklearn.ensemble import RandomForestClassifier

    return RandomForestClassifier(1, max_depth=1, random_state=0).fit(*common.forest_data(100, 0))


def to_onnx(forest: Any) -> bytes:
    import skl2onnx

    row = np.zeros((1, forest.n_features_in_), np.float32)
    return skl2onnx.to_onnx(forest, row, options={"zipmap": False}).SerializeToString()


def sklearn_scorer(forest: Any, threads: int) -> Scorer:
    model = copy.copy(forest).set_params(n_jobs=threads)
    return lambda x: model.predict_proba(x)[:, 1]


def onnx_scorer(forest: Any, threads: int) -> Scorer:
    session = common.onnx_session(to_onnx(forest), threads)
    return lambda x: session.run(["probabilities"], {"X": x})[0][:, 1]


def treelite_scorer(forest: Any, threads: int) -> Scorer:
    import treelite

    model = treelite.sklearn.import_model(forest)
    return lambda x: treelite.gtil.predict(model, x, nthread=threads)[:, 0, 1]


def daal4py_scorer(forest: Any, threads: int) -> Scorer:
    """The same trees, converted for oneDAL's boosted-tree kernel."""
    import daal4py
    import treelite

    daal4py.daalinit(threads)
    model = daal4py.mb.convert_model(treelite.sklearn.import_model(forest)).daal_model_
    kernel = daal4py.gbt_regression_prediction(fptype="float")
    return lambda x: kernel.compute(x, model).prediction[:, 0]


def intelex_scorer(forest: Any, threads: int) -> Scorer:
    """intelex cannot load a stock forest, so it grows its own with the same settings."""
    from sklearnex.ensemble import RandomForestClassifier

    model = RandomForestClassifier(**forest.get_params()).fit(*training_data())
    model.n_jobs = threads
    return lambda x: model.predict_proba(x)[:, 1]


def tree_as_c(tree: Any, node: int = 0) -> str:
    left, right = tree.children_left[node], tree.children_right[node]
    if left < 0:
        return f"return {tree.value[node, 0, 1]:.9e}f;"
    cut = np.float32(tree.threshold[node])
    if cut > tree.threshold[node]:
        cut = np.nextafter(cut, np.float32(-np.inf))
    likely = int(tree.n_node_samples[left] > tree.n_node_samples[right])
    test = f"__builtin_expect(x[{tree.feature[node]}] <= {cut:.9e}f, {likely})"
    return f"if ({test}) {{{tree_as_c(tree, left)}}} else {{{tree_as_c(tree, right)}}}\n"


_compiled: dict[int, ctypes.CDLL] = {}


def compile_forest(forest: Any) -> ctypes.CDLL:
    names = [f"tree{i}" for i in range(len(forest.estimators_))]
    sources = {
        name: f"float {name}(const float *x) {{{tree_as_c(estimator.tree_)}}}"
        for name, estimator in zip(names, forest.estimators_, strict=False)
    }
    sources["score"] = "".join(f"float {name}(const float *);" for name in names) + (
        "void score(const float *x, long rows, float *out) {"
        f"for (long i = 0; i < rows; i++, x += {forest.n_features_in_})"
        f"out[i] = ({' + '.join(f'{name}(x)' for name in names)}) / {len(names)};}}"
    )
    with tempfile.TemporaryDirectory() as build, ThreadPoolExecutor(THREADS) as pool:

        def compile_one(name: str) -> str:
            command = ["cc", "-O3", "-march=native", "-fPIC", "-xc", "-c", "-", "-o", f"{name}.o"]
            subprocess.run(command, input=sources[name], text=True, cwd=build, check=True)
            return f"{name}.o"

        objects = list(pool.map(compile_one, sources))
        subprocess.run(["cc", "-shared", "-Wl,-Bsymbolic", "-o", "forest.so", *objects], cwd=build, check=True)
        library = ctypes.CDLL(f"{build}/forest.so")
    library.score.argtypes = [ctypes.c_void_p, ctypes.c_long, ctypes.c_void_p]
    return library


def compiled_scorer(forest: Any, threads: int) -> Scorer:
    """Every tree as nested C ifs with branch hints, the method that tree compilers use."""
    if id(forest) not in _compiled:
        _compiled[id(forest)] = compile_forest(forest)
    library = _compiled[id(forest)]

    def score(x: Array) -> Array:
        out = np.empty(len(x), np.float32)
        library.score(x.ctypes.data, len(x), out.ctypes.data)
        return out

    if threads == 1:
        return score
    pool = ThreadPoolExecutor(threads)
    return lambda x: np.concatenate(list(pool.map(score, np.array_split(x, threads))))


PEERS: dict[str, Callable[[Any, int], Scorer]] = {
    "scikit-learn": sklearn_scorer,
    "onnxruntime": onnx_scorer,
    "treelite-gtil": treelite_scorer,
    "intelex": intelex_scorer,
    "daal4py": daal4py_scorer,
    "generated-c": compiled_scorer,
}
SLOW_CALLS = {"scikit-learn", "intelex"}


def node_arrays(forest: Any) -> dict[str, Array]:
    trees = [estimator.tree_ for estimator in forest.estimators_]
    fields = ("feature", "threshold", "children_left", "children_right")
    return {
        "offsets": np.cumsum([0] + [tree.node_count for tree in trees]),
        "value": np.concatenate([tree.value[:, 0, 1] for tree in trees]),
        **{field: np.concatenate([getattr(tree, field) for tree in trees]) for field in fields},
    }


def main() -> None:
    parser = common.parser(__doc__, PEERS)
    parser.add_argument("--cache", type=Path, metavar="FILE", help="keep the fitted forest here")
    args = parser.parse_args()
    forest, tiny = trained_forest(args.cache), stump()
    x, y = common.forest_data(forest_fit.TEST_ROWS, forest_fit.TEST_SEED)
    want = forest.predict_proba(x)[:, 1]
    if args.dump:
        common.dump(args.dump, "forest", test_x=x, test_y=y, expected_p=want)
        return common.dump(args.dump, "forest_nodes", **node_arrays(forest))
    for peer in args.peers:
        build = PEERS[peer]
        rows = list(x[: 300 if peer in SLOW_CALLS else SINGLE_ROWS, None])
        timing = common.measure_each(build(forest, 1), rows)
        overhead = common.measure_each(build(tiny, 1), rows).median
        native = None if peer in SLOW_CALLS else timing.median - overhead
        common.report("forest-predict-row", peer, timing, native_s=native)

        score = build(forest, THREADS)
        timing, got = common.measure(lambda: score(x), 9)
        if peer != "intelex":
            np.testing.assert_allclose(got, want, atol=5e-3)
        common.report(
            "forest-predict-100k",
            peer,
            timing,
            auc=common.auc(y, got),
            max_difference=float(np.abs(got - want).max()),
        )


if __name__ == "__main__":
    main()

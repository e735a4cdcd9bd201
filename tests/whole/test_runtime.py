"""Interruption, forks, threads, array layouts, pickling and memory limits."""

import os
import pickle
import subprocess
import sys
import textwrap
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
import oracles
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import permlearn
from permlearn import _native, embeddings, kernels, metrics, rankings, solvers
from permlearn.datasets import make_label_ranking

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux signals and limits")
PRELUDE = """
import io, os, signal, threading, time
import numpy as np
import permlearn
from permlearn import embeddings, kernels, metrics, models, rankings, solvers
rng = np.random.default_rng(0)
"""


def run_python(code, prelude=PRELUDE, **environment):
    command = [sys.executable, "-c", prelude + textwrap.dedent(code)]
    env = os.environ | environment | {"PYTHONIOENCODING": "utf-8"}
    result = subprocess.run(command, timeout=240, capture_output=True, encoding="utf-8", env=env)
    assert result.returncode == 0, result.stderr
    return result.stdout.splitlines()


@linux_only
def test_ctrl_c_stops_every_native_call_within_half_a_second():
    delays = run_python("""
        def stop(name, call, *arguments, **options):
            # The caller's own processor time, so that a busy machine cannot fail the test.
            clock, sent = time.pthread_getcpuclockid(threading.get_ident()), []
            def interrupt():
                sent.append(time.clock_gettime(clock))
                os.kill(os.getpid(), signal.SIGINT)
            threading.Timer(0.15, interrupt).start()
            try:
                while True:
                    call(*arguments, **options)
            except KeyboardInterrupt:
                print(name, time.clock_gettime(clock) - sent[0])

        signal.signal(signal.SIGINT, signal.default_int_handler)
        wide, tall, huge = (rng.random(s) for s in [(300, 30_000), (4000, 1500), (12, 2_000_000)])
        products = np.multiply.outer(np.arange(2500.0), np.arange(2500.0))
        hard, gaps = rng.random((2, 300, 300)), np.where(tall[:40] < 0.5, np.nan, 1)
        for jobs in (1, 2):
            lehmer = embeddings.LehmerEmbedding(n_jobs=jobs)
            weak_order = embeddings.WeakOrderEmbedding(max_work=None, n_jobs=jobs)
            stop("swept", kernels.KendallKernel(n_jobs=jobs), wide)
            stop("packed", kernels.MallowsKernel(n_jobs=jobs), tall)
            stop("weighted", kernels.AdditiveKendallKernel(n_jobs=jobs), wide)
            stop("explicit", kernels.HighOrderKernel(hard[0], n_jobs=jobs), tall[:, :300])
            stop("subsets", kernels.HighOrderKendallKernel(30, n_jobs=jobs), huge)
            stop("kemeny", solvers.solve_kemeny, hard, max_work=None, n_jobs=jobs)
            stop("hungarian", solvers.solve_assignment, [products] * 2, n_jobs=jobs)
            stop("weak", weak_order.inverse_transform, tall[:, : 22 * 21] - 0.5)
            forest = permlearn.ForestLabelRanker(3000, n_jobs=jobs)
            stop("forest", forest.fit, tall[:, :50], tall[:, :4])
            stop("lehmer", lehmer.transform, huge)
            stop("unlehmer", lehmer.inverse_transform, huge * 1e6)
        stop("any_order", models.PlackettLuce(n_jobs=2).fit, (wide * 3).round())
        stop("davidson", models.PlackettLuce(ties="davidson").fit, (tall * 3).round()[:, :200])
        stop("hamming", embeddings.HammingEmbedding().transform, gaps)
        stop("preferences", rankings.pairwise_preferences, tall)
        stop("metric", metrics.kendall_tau_score, huge, huge)
    """)
    assert len(delays) == 27
    assert [line for line in delays if float(line.split()[1]) > 0.5] == []


@linux_only
def test_one_huge_ranking_or_table_never_keeps_a_signal_waiting():
    waits = run_python(
        """
        def watch(name, call, *arguments, **options):
            # A handler runs exactly when Ctrl-C would take effect.
            heard = [time.thread_time()]
            signal.signal(signal.SIGALRM, lambda *_: heard.append(time.thread_time()))
            signal.setitimer(signal.ITIMER_REAL, 0.01, 0.01)
            call(*arguments, **options)
            signal.setitimer(signal.ITIMER_REAL, 0)
            print(name, np.diff([*heard, time.thread_time()]).max())

        real = rng.random((2, 4_000_000))
        close, tied = 1 + real * 2.0**-30, (real * 1e6).round()
        watch("lehmer", embeddings.LehmerEmbedding().transform, real[:1])
        watch("sorting", metrics.kendall_tau_score, close[:1], close[1:])
        watch("additive", kernels.AdditiveKendallKernel(normalize=False), real[:1], real[1:])
        watch("cells", kernels.AverageKendallKernel(normalize=False), tied[:1], tied[1:])
        for method in ("kemeny", "weak_order"):
            watch(method, permlearn.consensus, real[:, :4000], method=method, max_work=0.01)
    """,
        PYTHONWARNINGS="ignore",
    )
    assert len(waits) == 6
    assert [line for line in waits if float(line.split()[1]) > 0.5] == []


@linux_only
def test_a_forked_child_can_use_threads_after_its_parent():
    assert run_python("""
        X, kernel = rng.random((600, 200)), kernels.KendallKernel(n_jobs=2)
        expected = kernel(X)
        if os.fork() == 0:
            signal.alarm(60)
            os._exit(0 if (kernel(X) == expected).all() else 1)
        print(os.wait()[1])
    """) == ["0"]


@linux_only
def test_oversized_work_is_refused_under_a_memory_cap():
    lines = run_python(
        """
        import resource
        resource.setrlimit(resource.RLIMIT_AS, (2 * 2**30,) * 2)
        long = rng.random((20, 100_000))
        for name in set(metrics.__all__) - {"get_scorer", "correlation"}:
            getattr(metrics, name)(long, long)
        huge = np.arange(200_000)[np.newaxis]
        boastful = io.StringIO("# NUMBER ALTERNATIVES: 1000000000\\n1: 1,2")
        for call in [
            lambda: embeddings.KemenyEmbedding().transform(huge),
            lambda: embeddings.HammingEmbedding().transform(huge),
            lambda: permlearn.KNeighborsLabelRanker().fit([[0]], huge),
            lambda: permlearn.consensus(huge),
            lambda: rankings.pairwise_preferences(huge),
            lambda: kernels.KendallKernel()(np.ones((100_000, 2))),
            lambda: permlearn.KernelRidgeLabelRanker(n_components=None).fit(*[long[:2].T] * 2),
            lambda: permlearn.LearnedWeightsRegressor(order=3).fit(long[:, :900], long[:, 0]),
            lambda: permlearn.io.read_rankings(boastful),
            lambda: embeddings.KemenyEmbedding().fit([range(8000)]).get_feature_names_out(),
            lambda: permlearn.LabelRanker().fit(long[:1, :2000].T, rng.random((2000, 350))),
        ]:
            try:
                call()
            except ValueError as error:
                print(error)

        # With almost no room left, native scratch space fails as an exception too.
        problem, row = rng.random((2500, 2500)), rng.random((1, 8_000_000))
        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + 60 * 2**20,) * 2)
        for call in [lambda: solvers.solve_kemeny(problem), lambda: kernels.KendallKernel()(row)]:
            try:
                call()
            except MemoryError:
                print("MemoryError")
        """,
        OPENBLAS_NUM_THREADS="1",
    )
    assert len(lines) == 13
    assert all("position" in line or "borda" in line for line in lines[:4])
    assert "160.0 GB" in lines[0]
    assert all(" GB " in line for line in lines[4:11])
    assert lines[11:] == ["MemoryError"] * 2


def test_importing_loads_no_extra():
    code = "import sys; print({'dask', 'matplotlib', 'openpyxl'} & set(sys.modules))"
    assert run_python(code) == ["set()"]


def test_a_consensus_loads_neither_of_the_slowest_libraries():
    survey = Path(__file__).parents[2] / "examples" / "survey.csv"
    code = f"""
        import sys
        from permlearn._cli import main
        main(["consensus", {str(survey)!r}])
        print({{"sklearn", "scipy.stats"}} & set(sys.modules))
    """
    assert run_python(code, prelude="")[-1] == "set()"


def test_a_backend_can_be_forced():
    code = """
        try:
            total = kernels.KendallKernel()(rng.random((70, 50))).sum()
            print(total, permlearn._native.simd_backend())
        except ValueError as error:
            print(error)
    """
    total = kernels.KendallKernel()(np.random.default_rng(0).random((70, 50))).sum()
    assert run_python(code, PERMLEARN_SIMD="portable") == [f"{total} portable"]
    assert 'PERMLEARN_SIMD is "mmx"' in run_python(code, PERMLEARN_SIMD="mmx")[0]


def native_results(Y, n_jobs=None):
    """One call of each native entry point that takes rankings."""
    results = [
        rankings.fill_unranked(Y),
        rankings.pairwise_preferences(Y),
        metrics.kendall_tau_score(Y, np.sort(np.ones(np.shape(Y)).cumsum(axis=1))),
        metrics.pairwise_kendall_distances(Y, n_jobs=n_jobs),
        kernels.AdditiveKendallKernel(n_jobs=n_jobs)(Y),
        kernels.AverageKendallKernel(n_jobs=n_jobs)(Y),
    ]
    for name in embeddings.__all__:
        embedding = getattr(embeddings, name)(n_jobs=n_jobs)
        embedded = embedding.transform(Y)
        results += [
            embedded,
            embedding.inverse_transform(np.asfortranarray(embedded + embedded[::-1])),
        ]
    return [np.asarray(result).tobytes() for result in results]


@pytest.mark.parametrize("ties", [False, True])
def test_results_are_identical_for_any_n_jobs(rng, ties):
    Y = oracles.random_rankings(rng, 700, 9, ties=ties)
    assert (
        native_results(Y, 2) == native_results(Y, 7) == native_results(Y, -1) == native_results(Y)
    )


def test_long_sweeps_are_identical_for_any_n_jobs(rng):
    Y = oracles.random_rankings(rng, 40, 400)
    assert_array_equal(*(kernels.MultiplicativeKendallKernel(n_jobs=n)(Y) for n in (1, 5)))


def test_rankers_are_identical_for_any_n_jobs(ranker):
    X, Y = make_label_ranking(random_state=0)
    assert_array_equal(*(ranker.set_params(n_jobs=n).fit(X, Y).predict(X) for n in (1, 2)))


def test_concurrent_calls_from_python_threads(rng):
    batches = [oracles.random_rankings(rng, 200, 8) for _ in range(3)] * 3
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(native_results, batches, [2] * 9))
    assert found == [native_results(Y) for Y in batches]


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


def misaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


LAYOUTS = [
    np.asfortranarray,
    lambda a: np.repeat(a, 2, axis=1)[:, ::2],
    lambda a: a[::-1].copy()[::-1],
    read_only,
    misaligned,
    lambda a: a.astype(np.float32),
    lambda a: a.astype(np.uint8),
    lambda a: a.tolist(),
    pd.DataFrame,
    lambda a: pd.DataFrame(a).astype("Int64"),
    pl.DataFrame,
]


@pytest.mark.parametrize("convert", LAYOUTS)
def test_every_array_layout_gives_the_same_results(rng, convert):
    Y = oracles.random_rankings(rng, 7, 7)
    assert native_results(convert(Y)) == native_results(Y)
    assert_array_equal(solvers.solve_assignment(convert(Y)), solvers.solve_assignment(Y))
    assert_array_equal(solvers.solve_kemeny(convert(Y)).ranks, solvers.solve_kemeny(Y).ranks)


@pytest.mark.parametrize("convert", [LAYOUTS[0], LAYOUTS[3], *LAYOUTS[-2:]])
def test_rankers_take_every_layout(rng, ranker, convert):
    X = rng.integers(0, 250, (40, 3)).astype(float)
    expected = ranker.fit(X, X).predict_pairwise(X)
    assert_allclose(
        ranker.fit(convert(X), convert(X)).predict_pairwise(convert(X)), expected, atol=1e-7
    )


def test_the_native_layer_refuses_fortran_order():
    with pytest.raises(ValueError, match="C-contiguous"):
        _native.positions(np.ones((3, 2), order="F"), True, np.empty((3, 2)))


def test_fitted_rankers_survive_pickling(ranker):
    X, Y = make_label_ranking(random_state=0)
    ranker.fit(X, pd.DataFrame(Y, columns=list("abcde")))
    assert pickle.loads(pickle.dumps(ranker)).predict(X).equals(ranker.predict(X))


def test_kernels_survive_pickling(rng, kernel):
    X = oracles.random_rankings(rng, 5, 5)
    assert_array_equal(pickle.loads(pickle.dumps(kernel))(X), kernel(X))


@pytest.mark.parametrize("name", ["LearnedWeightsClassifier", "LearnedWeightsRegressor"])
def test_fitted_learners_survive_pickling(rng, name):
    X = oracles.random_rankings(rng, 30, 4)
    model = getattr(permlearn, name)().fit(X, X[:, 0] > 2)
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), model.predict(X))


@pytest.mark.parametrize("k", [20, 200, 100_000])
def test_another_thread_may_change_the_input(k):
    X = np.tile(np.arange(k, dtype=float), (min(k, 2_000_000 // k), 1))
    done = threading.Event()
    calls = [
        kernels.KendallKernel(),
        embeddings.LehmerEmbedding().transform,
        rankings.fill_unranked,
    ]
    calls += [embeddings.LehmerEmbedding().inverse_transform]
    if k < 1000:
        calls += [kernels.AverageKendallKernel(), solvers.solve_assignment, solvers.solve_kemeny]

    def meddle():
        while not done.is_set():
            np.negative(X, out=X)
            X[::2, 1] = np.nan
            X[::2, 1] = 1

    with ThreadPoolExecutor(1) as pool:
        pool.submit(meddle)
        try:
            for call in calls * 5:
                with suppress(ValueError):
                    assert call(X) is not None
        finally:
            done.set()

"""With no settings, summaries of rankings are right, and no surer than the data allow."""

import itertools

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from permlearn import consensus, distributed, rankings, stats
from permlearn._utils import memory
from permlearn.embeddings import PositionEmbedding
from permlearn.models import Mallows, PlackettLuce

NAN = np.nan


def test_models_that_meet_one_baseline_are_ordered_by_their_win_rates():
    names = ["alder", "birch", "cedar", "elder"]
    wins = np.array([110, 150, 190, 90])
    games = rankings.from_comparisons(names + ["base"] * 4, ["base"] * 4 + names)
    result = consensus(games, sample_weight=np.append(wins, 200 - wins))
    assert (result.method, result.order) == (
        "plackett_luce",
        ["cedar", "birch", "alder", "base", "elder"],
    )


@pytest.mark.parametrize(("meetings", "method"), [(29, "plackett_luce"), (30, "kemeny")])
def test_kemeny_needs_every_pair_to_meet_often(meetings, method):
    games = rankings.from_comparisons(list("aab"), list("bcc"))
    assert consensus(games, sample_weight=[99, 99, meetings]).method == method


def test_items_that_drew_have_met():
    games = rankings.from_comparisons(list("abc"), list("bca"), draws=[True] * 3)
    assert_allclose(PlackettLuce().fit(games, sample_weight=[20] * 3).scores_, 0, atol=1e-9)


def test_weights_with_the_labels_in_another_order_are_refused():
    Y = pd.DataFrame([[1, 2], [2, 1]], ["x", "y"])
    with pytest.raises(ValueError, match=r"sample_weight.loc\[Y.index\]"):
        consensus(Y, sample_weight=pd.Series({"y": 1, "x": 99}))


def test_blank_rows_stay_blank_and_count_nowhere():
    Y = [[1, 2, 3]] * 9 + [[2, 1, 3]]
    padded = rankings.fill_unranked(Y + [[NAN] * 3] * 90)
    assert stats.kendall_w(padded) == stats.kendall_w(Y)
    assert stats.describe(padded, random_state=0)["first_share"].iloc[0] == 0.9
    for model in (PlackettLuce().fit(Y), Mallows().fit(Y)):
        assert_allclose([model.score(padded), model.bic(padded)], [model.score(Y), model.bic(Y)])
    assert Mallows().fit([[1, 1, 1]] * 3).dispersion_ == 1


@pytest.mark.parametrize("n_rows", [1, 2, 3, 5, 8])
def test_intervals_hold_their_level_on_few_rows(rng, n_rows):
    tables = [
        stats.describe(rng.random((n_rows, 3)), n_resamples=79, random_state=0) for _ in range(40)
    ]
    assert np.mean([(t.best <= t.index + 1) & (t.index + 1 <= t.worst) for t in tables]) >= 0.93


@pytest.mark.filterwarnings("ignore:The items fall into")
@pytest.mark.parametrize("method", ["kemeny", "borda", "hamming", "plackett_luce"])
def test_items_that_never_meet_have_intervals_that_span_each_other(method):
    Y = [[1, 2, NAN, NAN]] * 80 + [[NAN, NAN, 1, 2]] * 20
    table = stats.describe(Y, method=method, n_resamples=99, random_state=0).sort_index()
    assert table[["best", "worst"]].to_numpy().tolist() == [[1, 3], [2, 4]] * 2


def test_a_confidence_beyond_the_resamples_is_refused():
    with pytest.raises(ValueError, match=r"needs n_resamples=1999 or more"):
        stats.describe([[1, 2]], confidence=0.999)


def test_concordance_of_few_rows_is_exact():
    assert stats.kendall_w([[1, 2]] * 4).pvalue == pytest.approx(0.125)
    assert stats.kendall_w([[1, 2, 3]] * 3).pvalue == pytest.approx(1 / 36, abs=0.005)


def test_concordance_with_gaps_is_skillings_and_mack_s(rng):
    Y = np.where(rng.random((80, 4)) < 0.25, NAN, rng.random((80, 4)) + 0.1 * np.arange(4))
    sums = np.zeros(4)
    covariance = np.zeros((4, 4))
    most = 0
    for row in Y[(~np.isnan(Y)).sum(axis=1) > 1]:
        seen = np.flatnonzero(~np.isnan(row))
        sums[seen] += np.sqrt(12 / (len(seen) + 1)) * (
            row[seen].argsort().argsort() - (len(seen) - 1) / 2
        )
        most += len(seen) - 1
        for i, j in itertools.permutations(seen, 2):
            covariance[i, [i, j]] += 1, -1
    assert stats.kendall_w(Y).statistic == pytest.approx(
        sums @ np.linalg.pinv(covariance) @ sums / most
    )


def test_a_vanishing_alpha_is_maximum_likelihood():
    with pytest.raises(ValueError, match="does not exist"):
        PlackettLuce(alpha=1e-30).fit([[1, 2]])


def test_two_samples_take_counts():
    first = [[1, 2, 3], [2, 1, 3]]
    second = [[3, 2, 1], [1, 2, 3]]
    counted = stats.two_sample_test(first, second, sample_weight=([3, 1], [2, 2]))
    assert counted == stats.two_sample_test(np.repeat(first, [3, 1], 0), np.repeat(second, 2, 0))


def test_feature_names_in_another_order_are_refused():
    embedding = PositionEmbedding().fit(pd.DataFrame([[1, 2, 3]], columns=list("abc")))
    with pytest.raises(ValueError, match="input_features"):
        embedding.get_feature_names_out(list("cba"))


def test_ordered_categories_are_ranks_in_dask_and_arrow():
    medals = pd.DataFrame({"a": ["gold", "gold", "bronze"], "b": ["silver", "bronze", "gold"]})
    medals = medals.astype(pd.CategoricalDtype(["gold", "silver", "bronze"], ordered=True))
    lazy = distributed.pairwise_preferences(dd.from_pandas(medals, npartitions=1))
    assert_array_equal(lazy.compute(scheduler="sync"), [[0, 2], [1, 0]])
    arrow = pa.table(medals).to_pandas(types_mapper=pd.ArrowDtype)
    assert_array_equal(rankings.pairwise_preferences(arrow), [[0, 2], [1, 0]])


def test_a_limit_on_a_parent_cgroup_counts(monkeypatch):
    files = {"/proc/self/cgroup": "0::/job/task\n", "/sys/fs/cgroup/job/memory.max": "1000\n"}
    monkeypatch.setattr(
        memory.Path, "read_text", lambda path, **_: files.get(path.as_posix(), "max")
    )
    assert memory.available_memory() < 1000

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats as scipy_stats

from permlearn.plot import plot_critical_difference
from permlearn.stats import compare_items


def holm(pvalues):
    ordered = sorted(pvalues)
    steps = [min(1, (len(ordered) - at) * p) for at, p in enumerate(ordered)]
    return [max(steps[: ordered.index(p) + 1]) for p in pvalues]


def by_scipy(test, differences):
    differences = differences[~np.isnan(differences)]
    if not differences.any():
        return 1
    if test == "wilcoxon":
        return scipy_stats.wilcoxon(differences).pvalue
    return scipy_stats.binomtest(int((differences > 0).sum()), np.count_nonzero(differences)).pvalue


@pytest.mark.parametrize("test", ["sign", "wilcoxon"])
@pytest.mark.parametrize("n_rows", [10, 30, 80])
@pytest.mark.parametrize("is_messy", [False, True])
def test_the_pvalues_are_scipy_s_with_holm_s_correction(rng, test, n_rows, is_messy):
    Y = rng.normal(size=(n_rows, 4)) + np.array([0, 0.3, 1, 3])
    if is_messy:
        if test == "wilcoxon" and not hasattr(scipy_stats, "quantile"):
            pytest.skip("older SciPy approximates where there are ties")
        Y = np.where(rng.random(Y.shape) < 0.1, np.nan, Y.round())
    expected = holm([by_scipy(test, a - b) for a, b in combinations(Y.T, 2)])
    found = compare_items(Y, test=test).pvalues.to_numpy()
    assert_allclose(found[np.triu_indices(4, 1)], expected)
    assert_allclose(found, found.T)


def test_without_gaps_it_is_friedman_s_test_of_the_mean_ranks(rng):
    Y = (rng.normal(size=(40, 5)) + np.arange(5) / 5).round()
    result = compare_items(Y)
    assert result.pvalue == pytest.approx(scipy_stats.friedmanchisquare(*Y.T).pvalue)
    assert_allclose(result.mean_ranks.sort_index(), scipy_stats.rankdata(Y, axis=1).mean(axis=0))
    assert result.mean_ranks.is_monotonic_increasing


def test_cliques_are_the_longest_runs_that_no_test_tells_apart(rng):
    result = compare_items(rng.normal(size=(40, 12)) + rng.permutation(12) / 2)
    order = list(result.mean_ranks.index)
    runs = [order[a : b + 1] for a, b in combinations(range(12), 2)]
    alike = [run for run in runs if (result.pvalues.loc[run, run] > 0.05).all(axis=None)]
    assert result.cliques == [run for run in alike if not any(set(run) < set(one) for one in alike)]
    assert len(result.cliques) > 2


def test_meeting_only_weak_items_is_no_advantage(rng):
    Y = pd.DataFrame(
        np.array([0, 1, 2, 3, 4]) * 1.5 - rng.gumbel(size=(200, 5)), columns=list("abcde")
    )
    Y.loc[:99, ["a", "b"]] = Y.loc[100:179, ["c"]] = Y.loc[180:, ["d", "e"]] = np.nan
    assert Y.rank(axis=1).mean()["c"] < Y.rank(axis=1).mean()["b"]
    means = compare_items(Y).mean_ranks
    assert (list(means.index), means.sum()) == (list("abcde"), pytest.approx(15))


def test_an_item_that_no_row_ranks_has_no_rank_and_no_clique():
    with pytest.warns(UserWarning, match="No row ranks"):
        result = compare_items([[np.nan, 1, 2], [np.nan, 1, 2]])
    assert (list(result.mean_ranks.index), result.cliques) == ([1, 2, 0], [[1, 2]])
    assert np.isnan(result.mean_ranks[0])


def test_the_diagram_s_names_do_not_overlap_or_leave_the_figure(rng):
    names = [f"$method$ number {n}" for n in range(40)]
    result = compare_items(
        pd.DataFrame(rng.normal(size=(99, 40)) + np.arange(40) / 8, columns=names)
    )
    ax = plot_critical_difference(result)
    ax.figure.draw_without_rendering()
    boxes = [text.get_window_extent() for text in ax.texts]
    assert (len(boxes), len(ax.lines)) == (40, 40 + len(result.cliques))
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))
    assert all(
        ax.figure.bbox.contains(*box.p0) and ax.figure.bbox.contains(*box.p1) for box in boxes
    )


@pytest.mark.parametrize("kind", [np.float64, np.float32])
def test_wilcoxon_s_test_is_the_same_in_percent(kind):
    old = np.array([71, 83, 77, 90, 64, 58, 86, 79, 93, 68, 74, 81])
    percent = np.column_stack([old, old + np.array([1, -1, 2, 1, -1, 2, 1, 3, -2, 1, 2, 1])])
    found = compare_items((percent / 100).astype(kind), test="wilcoxon").pvalues
    assert_allclose(found, compare_items(percent, test="wilcoxon").pvalues)


@pytest.mark.parametrize("tied", [[], [[0, 0]] * 10, [[0.3, 0.1 + 0.2]] * 10])
def test_wilcoxon_s_test_leaves_ties_out(tied):
    assert compare_items([[0, 1]] * 4 + tied, test="wilcoxon").pvalues.iloc[0, 1] == 0.125


def test_a_column_of_names_is_sent_to_the_index():
    errors = pd.DataFrame({"dataset": ["iris", "wine"], "forest": [1, 2], "stump": [3, 4]})
    with pytest.raises(ValueError, match=r"pass Y\.set_index\('dataset'\)"):
        compare_items(errors)
    with pytest.raises(ValueError, match="from_orderings"):
        compare_items(errors.assign(dataset=[1, "slow"]))

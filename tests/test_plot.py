import io
from xml.dom import minidom

import matplotlib.pyplot as plt
import numpy as np
import oracles
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from permlearn import LabelRanker, LearnedWeightsRegressor, plot, stats
from permlearn.plot import plot_intervals

BALLOTS = pd.DataFrame([[3, 1, 2], [2, 1, 2], [None, 2, 1]], columns=["a", r"$\bad{$", "c" * 99])


def test_preferences_are_shares_in_consensus_order():
    ax = plot.plot_preferences(BALLOTS, sample_weight=[1, 1, 0.5])
    expected = [[np.nan, 0.8, 1], [0.2, np.nan, 0.75], [0, 0.25, np.nan]]
    assert_allclose(ax.images[0].get_array().filled(np.nan), expected)


def test_positions_are_distributions():
    ax = plt.subplots()[1]
    assert plot.plot_positions(BALLOTS[:2], ax=ax) is ax
    assert_allclose(ax.images[0].get_array(), [[1, 0, 0], [0, 0.75, 0.25], [0, 0.25, 0.75]])


@pytest.mark.parametrize("draw", [plot.plot_preferences, plot.plot_positions])
def test_names_are_shortened_and_never_mathtext(draw):
    ax = draw(BALLOTS)
    ax.figure.canvas.draw()
    first, second, third = (label.get_text() for label in ax.get_yticklabels())
    assert (first, len(second), third) == (r"$\bad{$", 36, "a")


@pytest.mark.parametrize("order", [1, 2, 3])
def test_weights(rng, order):
    X = oracles.random_rankings(rng, 40, 4)
    model = LearnedWeightsRegressor(order=order, solver="svd").fit(X, X[:, 0] * X[:, 1])
    ax = plot.plot_weights(model)
    if order == 1:
        assert_array_equal([bar.get_height() for bar in ax.patches], model.weights_)
    else:
        assert_array_equal(ax.images[0].get_array()[:, :4], model.weights_.reshape(-1, 4, 4)[0])


def test_weights_need_a_fitted_learner():
    with pytest.raises(ValueError, match="not fitted"):
        plot.plot_weights(LearnedWeightsRegressor())
    with pytest.raises(ValueError, match="got LabelRanker"):
        plot.plot_weights(LabelRanker().fit([[0]], [[1, 2]]))


def test_blank_rows_have_no_share():
    image = plot.plot_positions([[1, 2], [None, None]]).images[0]
    assert image.get_array().tolist() == [[1, 0], [0, 1]]


def test_different_names_get_different_labels():
    names = [
        f"How much do you like {drink} as a drink with breakfast?" for drink in ("tea", "coffee")
    ]
    names += ["a b", "a  b", "a b (1)", *(f"{'x' * 50}{n}{'y' * 50}" for n in range(12))]
    ax = plot.plot_positions(pd.DataFrame([range(len(names))], columns=names))
    labels = [label.get_text() for label in ax.get_yticklabels()]
    assert len(set(labels)) == len(names)
    assert "tea" in labels[0]
    assert "coffee" in labels[1]


def test_intervals_are_drawn_best_first():
    table = pd.DataFrame({"rank": [2, 1], "best": [1, 1], "worst": [3, 2]}, ["$b$", "a"])
    ax = plot_intervals(table)
    assert [label.get_text() for label in ax.get_yticklabels()] == ["a", "$b$"]
    assert [line[:, 0].tolist() for line in ax.collections[0].get_segments()] == [[1, 2], [1, 3]]
    with pytest.raises(ValueError, match="rank, best and worst"):
        plot_intervals(table[["rank"]])


def test_a_control_code_in_a_name_leaves_the_svg_well_formed():
    Y = pd.DataFrame([[1, 2, 3]] * 9, columns=["a\x1bb", "c\uffff", "d"])
    picture = io.BytesIO()
    plot.plot_critical_difference(stats.compare_items(Y)).figure.savefig(picture, format="svg")
    assert minidom.parseString(picture.getvalue())
    assert rb"a\x1bb" in picture.getvalue()

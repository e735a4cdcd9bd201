"""Which matches to hold next."""

import numpy as np
import pandas as pd
import pytest
from leagues import steady

from permlearn.models import BradleyTerry

pytestmark = pytest.mark.filterwarnings("ignore:The items fall into")


def finds_the_best(top, n_random, n_batches, seed):
    """The strengths are evenly spaced, as a near tie at the line would make a trial a toss-up."""
    skill = np.linspace(4, -4, 40)
    rng = np.random.default_rng(seed)
    model = BradleyTerry("a", "b", alpha=0.2)
    pairs = steady(40, n_random, seed)[0][["a", "b"]]
    votes = []
    for _ in range(1 + n_batches):
        won = rng.logistic(size=len(pairs)) < skill[pairs.a] - skill[pairs.b]
        votes.append(pairs.assign(won=won))
        X = pd.concat(votes, ignore_index=True)
        pairs = model.fit(X, X.won).next_pairs(200, top=top, random_state=rng)
        pairs.columns = ["a", "b"]
    return (model.ranks_[:top] <= top).all()


@pytest.mark.parametrize("top", [1, 5])
def test_2000_chosen_votes_do_as_well_as_8000_at_random(top):
    chosen = sum(finds_the_best(top, 200, 9, seed) for seed in range(20))
    assert chosen >= sum(finds_the_best(top, 8000, 0, seed) for seed in range(20))


def test_a_seed_repeats_the_pairs_and_either_item_comes_first():
    model = BradleyTerry("a", "b").fit(*steady(2, 20)[:2])
    pairs = model.next_pairs(40, random_state=0)
    pd.testing.assert_frame_equal(pairs, model.next_pairs(40, random_state=0))
    assert list(pairs) == ["first", "second"]
    assert (pairs["first"] != pairs["second"]).all()
    assert 10 < pairs["first"].sum() < 30


def test_groups_that_never_met_come_first():
    X = pd.DataFrame({"a": list("aabdf"), "b": list("bcceg")})
    pairs = BradleyTerry("a", "b").fit(X).next_pairs(3, random_state=0)
    assert sorted(map(sorted, pairs[:2].to_numpy())) == [["a", "d"], ["a", "f"]]


def test_since_leaves_out_those_who_stopped():
    X, y, skill = steady(6, 400)
    is_kept = (X["date"] < "2021") | (X[["a", "b"]] != skill.argmax()).all(axis=1)
    model = BradleyTerry("a", "b", time="date", drift=0.3).fit(X[is_kept], y[is_kept])
    assert skill.argmax() in model.next_pairs(30, random_state=0).to_numpy()
    assert skill.argmax() not in model.next_pairs(30, since=2022, random_state=0).to_numpy()


@pytest.mark.parametrize(
    ("n", "top", "message"),
    [(5, 4, "top= must be below the number of items, 4"), (5, 0, "top must"), (0, 1, "n must")],
)
def test_what_cannot_be_settled_is_refused(n, top, message):
    with pytest.raises(ValueError, match=message):
        BradleyTerry("a", "b").fit(*steady(4, 40)[:2]).next_pairs(n, top=top)


def test_teams_have_no_pairs():
    X = pd.DataFrame([list("abcd"), list("acbd")])
    with pytest.raises(ValueError, match="sides are teams"):
        BradleyTerry([0, 1], [2, 3]).fit(X).next_pairs(1)

"""
A leaderboard from comparisons
==============================

Twenty simulated players mostly meet others of their own level, as in a league or a model arena.
Win rates then mislead, and scores do not. Which matches would settle who is best?
"""

# %%
# Each match has a winner and a loser, or is drawn.
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from permlearn.models import BradleyTerry, PlackettLuce
from permlearn.plot import plot_intervals
from permlearn.rankings import from_comparisons

rng = np.random.default_rng(0)
strength = pd.Series(np.linspace(2.5, -2.5, 20), [f"player {n}" for n in range(1, 21)])
first, second = rng.integers(0, 20, (2, 8000))
is_played = (first != second) & (abs(first - second) <= 5)
first = strength.index[first[is_played]]
second = strength.index[second[is_played]]
lead = strength[first].to_numpy() - strength[second].to_numpy() + rng.logistic(size=len(first))
winners, losers = np.where(lead > 0, [first, second], [second, first])
draws = abs(lead) < 0.3

matches = from_comparisons(winners, losers, draws=draws)
matches

# %%
# On pairs, Plackett–Luce is the Bradley–Terry model. A draw counts as evidence that two players are
# close.
table = PlackettLuce().fit(matches).summary()
table.head(8).round(2)

# %%
# The intervals hold for all players at once, with 95% confidence. Where two overlap widely, the
# leaderboard should not claim that one player is better.
plot_intervals(table)
plt.show()

# %%
# Most players win about half of their matches, since they meet their equals. The scores allow for
# the opponents, and recover the strengths.
points = pd.Series(np.append(1 - draws / 2, draws / 2), np.append(winners, losers))
win_rate = points.groupby(level=0).mean()[table.index]

_, (left, right) = plt.subplots(1, 2, figsize=(8, 3.5), layout="constrained")
left.plot(strength[table.index], win_rate, "o")
left.set(xlabel="true strength", ylabel="win rate")
right.errorbar(strength[table.index], table["score"], 2 * table["standard_error"], fmt="o")
right.set(xlabel="true strength", ylabel="score, ± 2 standard errors")
plt.show()

# %%
# First place is still open. ``next_pairs`` spends further matches on that question alone.
games = pd.DataFrame({"first": winners, "second": losers})
model = BradleyTerry("first", "second").fit(games, np.where(draws, 0.5, 1))
pairs = model.next_pairs(200, top=1, random_state=0)
pairs.stack().value_counts()

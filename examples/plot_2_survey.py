"""
A survey, from file to report
=============================

Four hundred simulated residents pick their top three of six priorities for a town. We find the
overall order and how sure it is, compare two districts, and look for camps that cut across them.
"""

# %%
# First we write the file, as a survey tool would: a column for each choice.
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from permlearn import consensus, stats
from permlearn.io import read_rankings
from permlearn.models import Mixture, PlackettLuce
from permlearn.plot import plot_intervals, plot_preferences
from permlearn.rankings import fill_unranked

rng = np.random.default_rng(0)
priorities = np.array(["housing", "buses", "schools", "parks", "parking", "libraries"])
tastes = np.array([[2.5, 2.0, 0.0, 1.0, -1.5, 0.0], [0.0, -1.0, 2.5, 1.0, 2.0, 0.0]])
district = rng.choice(["centre", "suburbs"], 400)
camp = (rng.random(400) < np.where(district == "centre", 0.25, 0.6)).astype(int)
choices = priorities[np.argsort(-tastes[camp] - rng.gumbel(size=(400, 6)))[:, :3]]
answers = pd.DataFrame(choices, columns=["1st choice", "2nd choice", "3rd choice"])

with tempfile.TemporaryDirectory() as folder:
    answers.assign(district=district).to_csv(Path(folder) / "survey.csv", index=False)
    data = read_rankings(Path(folder) / "survey.csv")
data.rankings.head()

# %%
# The overall order
# -----------------
# People passed over the priorities that they did not pick, so those are last and not unknown.
Y = fill_unranked(data.rankings)
result = consensus(Y)
print(" > ".join(result.order))
print(f"Proved optimal: {result.optimal}. Unique: {result.unique}.")
print(f"It follows {result.agreement:.0%} of the stated preferences.")

# %%
# That order is the best for these answers. Another sample of residents could give another, and the
# bootstrap shows how different it could be.
table = stats.describe(Y, random_state=0)
table.round(2)

# %%
plot_intervals(table)
plt.show()

# %%
# The open places are those whose pairs are split almost evenly.
plot_preferences(Y)
plt.show()

# %%
# Do the districts differ?
# ------------------------
# The items' p-values allow for our looking at all six.
found = stats.compare_groups(Y, data.features["district"], random_state=0)
print(f"p = {found.pvalue:.4f}")
found.items.round(4)

# %%
# Are there camps?
# ----------------
# A low agreement often hides groups. We fit one camp and two, and keep the lower BIC.
# With your own data, go on adding camps until it rises.
mixtures = {n: Mixture(PlackettLuce(), n, n_init=3, random_state=0).fit(Y) for n in (1, 2)}
print({n: round(mixture.bic(Y)) for n, mixture in mixtures.items()})
mixture = min(mixtures.values(), key=lambda mixture: mixture.bic(Y))

scores = {
    f"{share:.0%} of residents": component.scores_
    for share, component in zip(mixture.weights_, mixture.components_, strict=True)
}
_, ax = plt.subplots(layout="constrained")
pd.DataFrame(scores, Y.columns).loc[result.order[::-1]].plot.barh(ax=ax, xlabel="score")
plt.show()

# %%
# Both camps live in both districts, in different shares.
pd.crosstab(data.features["district"], mixture.predict(Y), colnames=["camp"], normalize="index")

# %%
# The command line gives the order, the intervals and the test in one step:
#
# .. code-block:: sh
#
#    permlearn consensus survey.csv --unranked last --by district --plot priorities.png

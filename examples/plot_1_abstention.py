"""
Predict rankings, and abstain when unsure
=========================================

We predict how simulated customers rank eight products. Then we ask which parts of each prediction
can be trusted, with a guarantee that needs no faith in the model.
"""

# %%
# A row of ``Y`` holds each product's rank, and 1 is best. The ranker learns from a third of the
# rows. Another third will calibrate it, and the last third tests.
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.frozen import FrozenEstimator

from permlearn import AutoLabelRanker, ConformalLabelRanker
from permlearn.datasets import make_label_ranking
from permlearn.plot import plot_intervals

X, Y = make_label_ranking(4500, 5, 8, noise=0.25, random_state=0)
train, held, test = np.split(np.arange(4500), 3)
ranker = AutoLabelRanker(random_state=0).fit(X[train], Y[train])
print(f"Kendall's τ: {ranker.score(X[test], Y[test]):.2f}")
print(f"Rows that are wholly right: {(ranker.predict(X[test]) == Y[test]).all(axis=1).mean():.0%}")

# %%
# So most pairs are right, but most rows hold a mistake. The conformal ranker asserts only the
# stronger pairs: so few that, in nine rows out of ten, none of them is wrong.
model = ConformalLabelRanker(FrozenEstimator(ranker), confidence=0.9).fit(X[held], Y[held])
first = test[:1]
best, worst = model.predict_interval(X[first])[0].T
columns = {"rank": model.predict(X[first])[0], "best": best, "worst": worst, "truth": Y[first][0]}
table = pd.DataFrame(columns, [f"product {letter}" for letter in "ABCDEFGH"]).sort_values("rank")

ax = plot_intervals(table)
ax.scatter(table["truth"], range(8), marker="x", color="black", zorder=4, label="true rank")
ax.set_title("One customer, at 90% confidence")
ax.legend()
plt.show()

# %%
# More confidence means more abstention. The share of rows without a wrong pair follows the level
# that we ask for, up to the luck of the calibration and test rows.
levels = [0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99]
held_up = []
asserted = []
is_wrong = Y[test, :, np.newaxis] > Y[test, np.newaxis, :]
for level in levels:
    pairs = model.set_params(confidence=level).fit(X[held], Y[held]).predict_partial(X[test])
    held_up.append(1 - (pairs & is_wrong).any(axis=(1, 2)).mean())
    asserted.append(pairs.sum() / is_wrong.sum())

_, ax = plt.subplots(layout="constrained")
ax.plot(levels, levels, ":", color="grey", label="the guarantee")
ax.plot(levels, held_up, "o-", label="rows without a wrong pair")
ax.plot(levels, asserted, "s-", label="pairs asserted")
ax.set(xlabel="confidence", ylabel="share")
ax.legend()
plt.show()

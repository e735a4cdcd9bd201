"""
Algorithm selection by cost
===========================

Three simulated solvers run on problems of different size and density. One is usually a little
faster, but sometimes times out. A ranker that sees only the order keeps choosing it. One that sees
the costs does not.
"""

# %%
# A row has a problem's features, and each solver's seconds. A timeout costs ten times the limit.
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from permlearn import AutoLabelRanker
from permlearn.metrics import closed_gap_score, kendall_tau_score, regret

rng = np.random.default_rng(0)
n_problems = 2000
X = pd.DataFrame({"size": rng.uniform(1, 10, n_problems), "density": rng.random(n_problems)})
seconds = pd.DataFrame(
    {"greedy": 2 * X["size"], "exact": X["size"] ** 2, "local search": 25 + 0 * X["size"]}
) * rng.lognormal(0, 0.1, (n_problems, 3))
seconds.loc[rng.random(n_problems) < 0.35 * (X["density"] > 0.6), "greedy"] = 1000
seconds.head().round(1)

# %%
# Train on ranks and on costs, and test on new problems. The regret is the mean time lost against
# the best choice. The closed gap is 0 for always using the best single solver, and 1 for a perfect
# choice.
train = slice(1500)
test = slice(1500, None)
measures = {"Kendall's τ": kendall_tau_score, "regret": regret, "closed gap": closed_gap_score}
predictions = {}
results = {}
for embedding in ["kemeny", "cost"]:
    ranker = AutoLabelRanker(embedding=embedding, random_state=0).fit(X[train], seconds[train])
    predicted = predictions[embedding] = ranker.predict(X[test])
    results[embedding] = {name: one(seconds[test], predicted) for name, one in measures.items()}
pd.DataFrame(results).round(2)

# %%
# Trained on costs, the ranker avoids the greedy solver on dense problems, although it wins most of
# those too.
_, axes = plt.subplots(1, 2, figsize=(8, 3.5), sharey=True, layout="constrained")
for ax, (embedding, predicted) in zip(axes, predictions.items(), strict=True):
    for solver in seconds:
        ax.plot(*X[test][predicted[solver] == 1].to_numpy().T, ".", label=solver)
    ax.set(title=f'embedding="{embedding}"', xlabel="size")
axes[0].set_ylabel("density")
axes[1].legend(title="chosen")
plt.show()

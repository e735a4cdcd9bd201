"""
Kernels and learned weights
===========================

Here the ranking is the input. Simulated people rank eight genres, and whether they subscribe
depends only on their top three. A kernel that knows this learns faster, and the weights can also be
learned.
"""

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.svm import SVC

from permlearn import LearnedWeightsClassifier, kernels
from permlearn.datasets import make_mallows
from permlearn.plot import plot_weights

rng = np.random.default_rng(0)
X = make_mallows(600, 8, dispersion=1, random_state=0)
appeal = np.array([2, 2, 1, 0, 0, -1, -2, -2])
y = (X <= 3) @ appeal + 0.5 * rng.normal(size=600) > 0

# %%
# A kernel goes straight into scikit-learn. The Kendall kernel counts every pair alike; the
# weighted ones care most about the top.
models = {
    "Kendall": SVC(kernel=kernels.KendallKernel()),
    "Mallows": SVC(kernel=kernels.MallowsKernel()),
    "average": SVC(kernel=kernels.AverageKendallKernel()),
    "additive, top 3": SVC(kernel=kernels.AdditiveKendallKernel([1, 1, 1, 0, 0, 0, 0, 0])),
    "learned weights": LearnedWeightsClassifier(order=1),
}
folds = StratifiedKFold(5, shuffle=True, random_state=0)
scores = pd.DataFrame({name: cross_val_score(m, X, y, cv=folds) for name, m in models.items()})

_, ax = plt.subplots(figsize=(6, 3), layout="constrained")
ax.errorbar(scores.mean(), scores.columns, xerr=scores.std(), fmt="o")
ax.set(xlabel="accuracy, ± its standard deviation over five folds")
plt.show()

# %%
# The learned model was told nothing about the positions. Its weights have one level for the first
# three and another for the rest, which is the step that we planted. Only the shape matters, as
# the sign and the level of the weights are shared with the items' coefficients.
learned = LearnedWeightsClassifier(order=1).fit(X, y)
plot_weights(learned)
plt.show()

# %%
# The weights make a kernel of their own, for any other estimator.
learned.kernel_(X[:3]).round(2)

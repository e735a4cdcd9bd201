"""
Ratings over time
=================

Six simulated teams play for ten years. One rises, one declines, and playing at home helps. A single
rating for all time would miss who is best today.
"""

# %%
# A row is a match, and its result is the home side's share: 1, 0.5 or 0. The margin is the home
# side's goals less the other's.
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from permlearn.models import BradleyTerry
from permlearn.plot import plot_history

rng = np.random.default_rng(0)
n_matches = 3000
teams = np.array(["Amber", "Blue", "Crimson", "Green", "Silver", "Violet"])
at_start, yearly_change = np.array([[1.2, 0.4, -1.2, 0, -0.5, 0.1], [-0.2, 0, 0.25, 0, 0, -0.05]])
years = np.sort(rng.uniform(0, 10, n_matches))
home = rng.integers(6, size=n_matches)
away = (home + rng.integers(1, 6, n_matches)) % 6
lead = at_start[home] - at_start[away] + years * (yearly_change[home] - yearly_change[away])
lead += 0.4 + rng.logistic(size=n_matches)

dates = pd.Timestamp("2015-01-01") + pd.to_timedelta((365 * years).round(), "D")
matches = pd.DataFrame({"home": teams[home], "away": teams[away], "date": dates, "at_home": 1})
matches["margin"] = lead.round()
result = (np.sign(matches["margin"]) + 1) / 2
matches.assign(result=result).head()

# %%
# With ``time``, each team's strength drifts, at a speed that is estimated from the data. With
# ``margin``, a large win says more than a narrow one. The table has the latest ratings.
model = BradleyTerry("home", "away", covariates=["at_home"], time="date", margin="margin")
model.fit(matches, result)
model.summary(scale="elo").round()

# %%
plot_history(model)
plt.show()

# %%
# The home advantage, as a lead in score:
model.coefficients().round(2)

# %%
# Does allowing for time help? Fit the first nine years, and forecast the last. A higher
# log-likelihood is better.
past = years < 9
for time in [None, "date"]:
    model.set_params(time=time).fit(matches[past], result[past])
    print(f"time={time}: {model.score(matches[~past], result[~past]):.3f}")

"""
A conjoint study
================

Three hundred simulated respondents each pick one of three coffees, eight times over. What is each
attribute worth to them, how do they differ, and how would a new offer sell?
"""

# %%
# A row is one offer in one choice task.
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from permlearn.models import RankOrderedLogit

rng = np.random.default_rng(0)
n_rows = 300 * 8 * 3
offers = pd.DataFrame(
    {
        "respondent": np.arange(n_rows) // 24,
        "task": np.arange(n_rows) // 3,
        "price": rng.choice([2.5, 3.0, 3.5, 4.0], n_rows),
        "cup": rng.choice(["1 small", "2 medium", "3 large"], n_rows),
        "organic": rng.integers(2, size=n_rows),
    }
)
# Respondents differ in how much they care for organic beans.
taste = rng.normal(0.4, 1.5, 300)[offers["respondent"]]
cup_worth = offers["cup"].map({"1 small": 0, "2 medium": 0.6, "3 large": 0.9})
utility = cup_worth + taste * offers["organic"] - 1.2 * offers["price"] + rng.gumbel(size=n_rows)
chosen = utility == utility.groupby(offers["task"]).transform("max")
offers.assign(chosen=chosen).head(6)

# %%
# With ``person``, each respondent has their own coefficients. The table has the population's mean,
# and its spread between people. A text column gets a coefficient for each category but the first.
model = RankOrderedLogit("task", covariates=["price", "cup", "organic"], person="respondent")
effects = model.fit(offers, chosen).coefficients()
effects.round(2)

# %%
# Dividing by the effect of price gives each attribute's worth in money.
worth = effects["coefficient"].drop("price") / -effects.loc["price", "coefficient"]
_, ax = plt.subplots(figsize=(6, 2.5), layout="constrained")
ax.barh(worth.index, worth)
ax.set_xlabel("willingness to pay")
plt.show()

# %%
# The mean hides that many respondents would rather not have organic beans.
people = model.person_coefficients()
_, ax = plt.subplots(figsize=(6, 2.5), layout="constrained")
ax.hist(people["organic"], bins=20)
ax.set(xlabel="own coefficient of organic", ylabel="respondents")
plt.show()

# %%
# The predicted market shares, if these three were on sale. A respondent that the model has not
# seen stands for the whole population.
market = pd.DataFrame(
    {
        "respondent": "anyone",
        "task": 0,
        "price": [2.5, 3.5, 4.0],
        "cup": ["1 small", "3 large", "3 large"],
        "organic": [0, 0, 1],
    }
)
market.assign(share=model.predict_proba(market).round(2))

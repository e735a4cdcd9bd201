"""The score model behind `PlackettLuce`, its mixtures and ranker, and the models of tables.

In row r, item i has the score θᵢ(t) + xᵣ·βᵢ + z(r, i)·γ, and the row's ranking follows
Plackett–Luce. Each summand is a term (`terms`). An `Objective` adds them up, evaluates the
likelihood in Rust, and subtracts their penalties. `fitting` turns `Contests` into a `ScoreFit`,
with the prior that `tuning` and `drift` choose, and `covariance` gives its standard errors.

The likelihood depends only on differences of scores. The *level* of a group of scores is their
common offset, and it is *free* if shifting it changes neither the likelihood nor the penalty.
"""

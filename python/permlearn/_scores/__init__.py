"""The one score model behind `PlackettLuce`, its mixtures and ranker, and the table models.

In row r, item i has the score θᵢ(t) + xᵣ·βᵢ + z(r, i)·γ, and the row's ranking follows
Plackett–Luce. Each summand is a term (`terms`). An `Objective` adds them up, has Rust evaluate the
likelihood, and subtracts their penalties. `tuning` chooses the prior on θ, and `covariance` says
how sure the result is.
"""

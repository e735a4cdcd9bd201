"""Writes a season of matches in many ordinary ways, among unrelated columns."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

NAMES = np.array(["Oslo SK", "Lyon", "St. Ives", "Graz 04", "Porto", "Łódź", "Cork City"])
# The sides' headings, and a pattern for each side's own columns.
SIDES = [
    ("Home Team", "Visiting Team", "Home {}", "Visiting {}"),
    ("host", "guest", "host_{}", "guest_{}"),
    ("visitor", "home", "visitor_{}", "home_{}"),
    ("hometeam", "awayteam", "home.{}", "away.{}"),
    ("red_fighter", "blue_fighter", "red_{}", "blue_{}"),
    ("Player 1", "Player 2", "P1 {}", "P2 {}"),
    ("p1", "p2", "p1_{}", "p2_{}"),
    ("model_a", "model_b", "{}_a", "{}_b"),
    ("TeamA", "TeamB", "{} A", "{} B"),
    ("left", "right", "{}_left", "{}_right"),
    ("Tm", "Opp", "Tm {}", "Opp {}"),
    ("club", "opposition", "{} for", "{} against"),
    ("challenger", "defender", "challenger_{}", "defender_{}"),
    ("wrestler_1", "wrestler_2", "{}_1", "{}_2"),
    ("home_name", "away_name", "h_{}", "a_{}"),
    ("East", "West", "East {}", "West {}"),
]
RESULTS = [
    lambda s: s.pair("points", s.goals),
    lambda s: s.pair("Runs", s.goals),
    lambda s: s.pair("pts", 80 + 3 * s.goals),
    lambda s: s.pair("final score", s.goals),
    lambda s: s.pair("won", [s.lead > 0, s.lead < 0]),
    lambda s: s.pair("win", [1 * (s.lead > 0), 1 * (s.lead < 0)]),
    lambda s: {"Winning team": s.by_lead(s.first, "Tie", s.second)},
    lambda s: {"victor": s.by_lead(s.first, "drawn", s.second)},
    lambda s: {"took_it": s.by_lead(s.first, "draw", s.second)},
    lambda s: {"verdict": s.by_lead(s.headings[0], "tie", s.headings[1])},
    lambda s: {"Outcome": s.by_lead("Win", "Draw", "Loss")},
    lambda s: {"W/L": s.by_lead("W", "T", "L")},
    lambda s: {"match_result": s.by_lead(1, 0.5, 0)},
    lambda s: {"result": s.lead},
    lambda s: {"FT": s.written(s.goals, "{} – {}")},
    lambda s: {"Final Score": s.written(20 + 3 * s.goals, "{}:{}")},
    lambda s: {"ended": s.written(s.goals, "{}-{}")},
    lambda s: {"winner": s.by_lead(s.first, "", s.second)} | s.pair("goals", s.goals),
    lambda s: {"Res": s.by_lead("W", "D", "L")} | s.pair("score", s.goals),
]
BYSTANDERS = [
    lambda s: {"Played on": pd.date_range("2022-01-01", periods=s.n).strftime("%d/%m/%Y")},
    lambda s: {"KO": s.any(["12:30", "18:05", "20:45"])},
    lambda s: {"game length": s.any(["2:05", "1:58", "3:01", "2:01"])},
    lambda s: {"campaign": s.any(["2021-22", "2022-23", "2021/22"])},
    lambda s: {"HT": s.written(s.half, "{}-{}")},
    lambda s: {"score at half": s.written(s.half, "{}:{}")},
    lambda s: {"predicted_score": s.written(s.noise(4), "{}-{}")},
    lambda s: {"age_group": s.any(["18-25", "26-40"])},
    lambda s: s.pair("half_goals", s.half),
    lambda s: s.pair("shots", s.noise(20)),
    lambda s: s.pair("rank", 1 + s.noise(7)),
    lambda s: s.pair("rank_points", s.noise(3000)),
    lambda s: s.pair("xg", s.noise(300) / 100),
    lambda s: s.pair("win_prob", s.noise(100) / 100),
    lambda s: s.pair("rested", s.noise(2)),
    lambda s: s.pair("coach", np.char.add("Coach of ", [s.first, s.second])),
    lambda s: s.pair("formation", [s.any(["4-4-2", "4-3-3"]), s.any(["4-4-2", "3-5-2"])]),
    lambda s: s.pair("record", [s.written(s.noise(9), "{}-{}") for _ in range(2)]),
    lambda s: s.pair("kit", [s.any(["red", "white", "blue"]), s.any(["red", "white", "blue"])]),
    lambda s: {"underdog": s.either()},
    lambda s: {"predicted winner": s.either()},
    lambda s: {"won_toss": s.either()},
    lambda s: {"first_to_score": s.either()},
    lambda s: {"venue": s.any(["Home", "Away"])},
    lambda s: {"stadium": np.char.add(s.first, " Park")},
    lambda s: {"pool": s.any(["A", "B", "D"])},
    lambda s: {"televised": s.any(["yes", "no"])},
    lambda s: {"round": s.any([1, 2])},
    lambda s: {"No": 1 + np.arange(s.n)},
    lambda s: {"method": s.any(["KO", "Decision", "Points"])},
    lambda s: {"umpire": s.any(["Diaz", "Wu"]), "second umpire": s.any(["Diaz", "Wu", "Orr"])},
    lambda s: {"category": s.any(["Sport>Cup", "Sport>League"])},
    lambda s: {"notes": s.any(["", "", "rain delay", "won late; fans ran on"])},
    lambda s: {"gate": s.any(["$1,200", "$950", "$18,000"])},
]


@dataclass
class Season:
    rng: np.random.Generator
    headings: tuple[str, ...]
    n: int = 40

    def __post_init__(self):
        first = self.rng.integers(len(NAMES), size=self.n)
        self.first = NAMES[first]
        self.second = NAMES[(first + self.rng.integers(1, len(NAMES), self.n)) % len(NAMES)]
        self.half = self.rng.poisson(0.7, (2, self.n))
        self.goals = self.half + self.rng.poisson(0.7, (2, self.n))
        self.lead = np.sign(self.goals[0] - self.goals[1])

    def pair(self, word, values):
        headings = [pattern.format(word) for pattern in self.headings[2:]]
        return dict(zip(headings, values, strict=True))

    def by_lead(self, won, drawn, lost):
        return np.choose(1 - self.lead, [won, drawn, lost])

    def written(self, scores, pattern):
        return [pattern.format(*row) for row in scores.T]

    def noise(self, limit):
        return self.rng.integers(limit, size=(2, self.n))

    def any(self, values):
        return self.rng.choice(values, self.n)

    def either(self):
        return np.where(self.rng.random(self.n) < 0.5, self.first, self.second)


def season_file(seed):
    """A CSV file with its columns in any order, and the first side's share of each match."""
    rng = np.random.default_rng(seed)
    season = Season(rng, SIDES[rng.integers(len(SIDES))])
    sides = season.headings[:2]
    columns = dict(zip(sides, [season.first, season.second], strict=True))
    columns |= RESULTS[rng.integers(len(RESULTS))](season)
    for at in rng.choice(len(BYSTANDERS), rng.integers(7), replace=False):
        columns |= BYSTANDERS[at](season)
    order = list(rng.permutation(list(columns)))
    left, right = sorted(map(order.index, sides))
    order[left], order[right] = sides
    return pd.DataFrame(columns)[order].to_csv(index=False), (season.lead + 1) / 2

"""The Plackett–Luce members of the blend. One score for each item lets all pairs share data."""

import numpy as np

from permlearn._core.batch import Rankings, ranks_by_score
from permlearn._core.lists import Lists, lists_of
from permlearn._label_ranking.auto.ridge import walk_downhill
from permlearn._label_ranking.feature_map import FeatureMap
from permlearn._label_ranking.logit import ROUGH, ROUGH_STEPS, Logit, Tuning
from permlearn._label_ranking.targets import Targets
from permlearn._scores.likelihood import Likelihood
from permlearn._stored.format import Part
from permlearn._stored.paths import renamed_in
from permlearn._utils.typing import Floats
from permlearn.embeddings._pairwise import PairwiseEmbedding

_GAMMAS = np.geomspace(0.05, 12, 6)
_LANDMARKS, _MOST_AXES, _FOLDS = 400, 200, 4


class ScoreMember(Part, stored_as="scores"):
    """Scores are linear in the features, or in a Gaussian kernel's. Judged on inner folds."""

    scales: Floats | float = 1.0

    def __init__(self, has_kernel: bool, most_entries: int) -> None:
        self.has_kernel = has_kernel
        self.most_entries = most_entries

    def fit(self, X: Floats, targets: Targets, n_judged: int) -> Floats:
        X, every = X * self.scales, lists_of(Rankings(targets.rankings, "y"))
        rows = _first_rows(every, self.most_entries)
        lists, weights = every.take(rows), targets.weights[rows]
        n_folds = min(_FOLDS, len(lists))
        folds = 1.0 * (np.arange(len(lists)) % _FOLDS == np.arange(n_folds)[:, np.newaxis])
        gammas = _GAMMAS / (X.var(axis=0).sum() or 1)
        tried: dict[int, tuple[FeatureMap, Tuning]] = {}

        def error(at: int) -> float:
            steps = FeatureMap("rbf" if self.has_kernel else "linear", gammas[at])
            if self.has_kernel:
                steps.fit_landmarks(X, np.arange(min(_LANDMARKS, len(X))))
            logit = Logit(steps.fit_axes(X[rows], weights, _MOST_AXES), Likelihood(lists, weights))
            tried[at] = steps, logit.tune(folds, 10 if self.has_kernel else 1000)
            return -tried[at][1].held_out

        self.features, tuning = tried[walk_downhill(error, len(gammas) if self.has_kernel else 1)]
        # The final fit runs only once, so it can afford ten times the rows.
        rows = _first_rows(every, 10 * self.most_entries)
        logit = Logit(self.features(X[rows]), Likelihood(every.take(rows), targets.weights[rows]))
        start = np.mean(tuning.fits, axis=0)
        found = logit.objective(tuning.alpha).maximize(start, ROUGH / 3, ROUGH_STEPS)
        self.coefficients = logit.table(found.point)
        features = self.features(X[:n_judged])
        scores = self.coefficients[0] + features @ self.coefficients[1:]
        for fold, fit in zip(folds, map(logit.table, tuning.fits), strict=True):
            held_out = np.flatnonzero(fold[:n_judged])
            scores[held_out] = fit[0] + features[held_out] @ fit[1:]
        return self._calibrate(scores, targets, n_judged)

    def predict(self, X: Floats) -> Floats:
        scores = self.coefficients[0] + self.features(X * self.scales) @ self.coefficients[1:]
        return np.asarray(self.mean + self.factor * self._embedded(scores))

    def _calibrate(self, scores: Floats, targets: Targets, n_judged: int) -> Floats:
        """Map scores to the embedding: to probabilities for pairs, or to shrunken positions."""
        self.embedding, self.mean, self.factor = targets.embedding, 0.0, 1.0
        estimates = self._embedded(scores)
        if not isinstance(self.embedding, PairwiseEmbedding):
            values, weights = targets.embed(slice(n_judged))
            self.mean = float(values.mean())
            self.factor = max(
                float((weights * estimates * values).sum() / (weights * estimates**2).sum()), 0
            )
        return self.mean + self.factor * estimates

    def _embedded(self, scores: Floats) -> Floats:
        if not isinstance(self.embedding, PairwiseEmbedding):
            worths = self.embedding._embed(ranks_by_score(scores))
            return np.asarray(worths - worths.mean(axis=1, keepdims=True))
        first, second = self.embedding._pairs(scores.shape[1])
        return np.tanh((scores[:, first] - scores[:, second]) / 2)


def _first_rows(lists: Lists, n_entries: int) -> slice:
    return slice(max(int(np.searchsorted(lists.starts, n_entries, "right")) - 1, 2 * _FOLDS))


__getattr__ = renamed_in(__name__)

"""The papers' formulas, literally, and brute force. Nothing here imports permlearn."""

import itertools

import numpy as np
from scipy.stats import rankdata


def all_rankings(k):
    return np.array(list(itertools.permutations(range(1, k + 1))))


def all_weak_orders(k):
    rows = itertools.product(range(1, k + 1), repeat=k)
    return np.array([row for row in rows if len(set(row)) == max(row)])


def random_rankings(rng, n, k, *, ties=False, missing=False):
    if ties:
        rankings = rng.integers(1, max(k, 3), (n, k)).astype(float)
    else:
        rankings = rng.random((n, k)).argsort(axis=1) + 1.0
    if missing:
        rankings[rng.random((n, k)) < 0.3] = np.nan
    return rankings


def pairs(k):
    return list(itertools.combinations(range(k), 2))


def extensions(ranking):
    """Every full ranking that agrees with one that has ties or unranked items."""
    k = len(ranking)
    strict = [(i, j) for i in range(k) for j in range(k) if ranking[i] < ranking[j]]
    return [full for full in all_rankings(k) if all(full[i] < full[j] for i, j in strict)]


def mean_over_extensions(function, ranking):
    return np.mean([function(full) for full in extensions(ranking)], axis=0)


def kemeny(s):
    return np.nan_to_num([np.sign(s[j] - s[i]) for i, j in pairs(len(s))])


def hamming(s):
    return np.array([float(s[i] == p + 1) for i in range(len(s)) for p in range(len(s))])


def lehmer(s):
    return np.array([sum(s[i] > s[j] for i in range(j)) for j in range(len(s))], dtype=float)


def weak_order(s):
    ordered_pairs = itertools.permutations(range(len(s)), 2)
    return np.array([float(s[i] <= s[j]) - float(s[i] > s[j]) for i, j in ordered_pairs])


def preferences(rankings, weights=None):
    weights = np.ones(len(rankings)) if weights is None else weights
    return sum(w * np.less.outer(s, s) for s, w in zip(rankings, weights, strict=True))


def ordering_cost(matrix, ranks):
    return np.asarray(matrix).T[np.less.outer(ranks, ranks)].sum()


def least_ordering_cost(matrix):
    return min(ordering_cost(matrix, ranks) for ranks in all_rankings(len(matrix)))


def on_common_items(s, t):
    common = ~np.isnan(s) & ~np.isnan(t)
    return s[common], t[common]


def kendall_distance(s, t):
    s, t = on_common_items(np.asarray(s, float), np.asarray(t, float))
    return abs(kemeny(s) - kemeny(t)).sum() / 2


def hamming_distance(s, t):
    return (rankdata(s, "dense") != rankdata(t, "dense")).sum()


def k_w(weight, s, t):
    """Jiao and Vert's K_W of two full rankings."""
    s = np.asarray(s, int)
    t = np.asarray(t, int)
    ordered_pairs = itertools.permutations(range(len(s)), 2)
    concordant = [(i, j) for i, j in ordered_pairs if s[i] < s[j] and t[i] < t[j]]
    return sum(weight(s[i], s[j], t[i], t[j]) for i, j in concordant)


def rank_one(U):
    return lambda a, b, a2, b2: U[a - 1, b - 1] * U[a2 - 1, b2 - 1]


def tensor_embedding(U, s):
    embedded = np.empty(U.shape)
    for items in np.ndindex(U.shape):
        embedded[items] = U[tuple(int(s[i]) - 1 for i in items)]
    return embedded


def alike_subsets(order, s, t):
    subsets = map(list, itertools.combinations(range(len(s)), order))
    return sum((np.argsort(s[items]) == np.argsort(t[items])).all() for items in subsets)


def gram(function, X, Y):
    return np.array([[function(s, t) for t in Y] for s in X], dtype=float)


def kernel_ridge(train_gram, targets, weights, alpha, test_gram):
    """Weighted kernel ridge on centred targets, each column on the rows where it is not NaN."""
    predictions = np.zeros((len(test_gram), targets.shape[1]))
    for column, target in enumerate(targets.T):
        rows = ~np.isnan(target) & (weights > 0)
        if rows.any():
            mean = np.average(target[rows], weights=weights[rows])
            system = train_gram[np.ix_(rows, rows)] + np.diag(alpha / weights[rows])
            dual = np.linalg.solve(system, target[rows] - mean)
            predictions[:, column] = test_gram[:, rows] @ dual + mean
    return predictions


def kemeny_with_gaps(rankings):
    """The Kemeny embedding with NaN, not 0, for the pairs that a row does not rank."""
    return np.array([[np.sign(s[j] - s[i]) for i, j in pairs(len(s))] for s in rankings])


def as_chances(estimates):
    """Kemeny estimates as `predict_pairwise` gives them."""
    return np.clip((1 + np.asarray(estimates)) / 2, 0.001, 0.999)


def without_blanks(rankings, weights):
    return weights * ((~np.isnan(rankings)).sum(axis=1) > 1)


def plackett_luce(scores, ranking):
    """The log of the summed chances of the orders that agree with a ranking."""
    ranked = ~np.isnan(ranking)
    if ranked.sum() < 2:
        return 0.0
    orders = (scores[ranked][np.argsort(full)] for full in extensions(ranking[ranked]))
    return np.logaddexp.reduce([(s - np.logaddexp.accumulate(s[::-1])[::-1]).sum() for s in orders])


def davidson(scores, log_weights, ranking):
    """The log chance of a ranking, by listing every set that could be drawn at each stage."""

    def log_weight(items):
        return log_weights[len(items) - 1] + scores[list(items)].mean()

    total = 0.0
    for rank in np.unique(ranking[~np.isnan(ranking)]):
        left = np.flatnonzero(ranking >= rank)
        sets = (s for size in range(len(left)) for s in itertools.combinations(left, size + 1))
        total += log_weight(np.flatnonzero(ranking == rank))
        total -= np.logaddexp.reduce(list(map(log_weight, sets)))
    return total


def broken_ties(ranking):
    """Every way to break the ties, with the unranked items left so."""
    ranked = ~np.isnan(ranking)
    for full in extensions(ranking[ranked]) if ranked.any() else [[]]:
        broken = ranking.copy()
        broken[ranked] = full
        yield broken


def rank_biased_overlap(s, t, p):
    """Equation 32 of Webber, Moffat and Zobel."""
    short, long = sorted((list(np.argsort(r)[: (~np.isnan(r)).sum()]) for r in (s, t)), key=len)
    if not short:
        return 0.0
    m = len(short)
    n = len(long)
    x = {d: len(set(short[:d]) & set(long[:d])) for d in range(1, n + 1)}
    seen = sum(x[d] / d * p**d for d in x) + sum(
        x[m] * (d - m) / (m * d) * p**d for d in x if d > m
    )
    return (1 - p) / p * seen + ((x[n] - x[m]) / n + x[m] / m) * p**n


def ap_correlation(truth, predicted):
    listed = truth[np.argsort(predicted)]
    return 2 * np.mean([(listed[:i] < listed[i]).mean() for i in range(1, len(listed))]) - 1

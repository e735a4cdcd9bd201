"""What a cross-validation of the rankers shows, in a table and in words."""

from typing import Any

from permlearn._report.evaluation import Trial, gain_over
from permlearn._report.render.grids import Grid
from permlearn._utils.text import listed

_MOST_FEATURES = 5
# Splits on noise give every feature some importance, so only about an even share or more is named.
_LEAST_OF_EVEN_SHARE = 0.9


def results_grid(trials: list[Trial]) -> Grid:
    cells = {
        "regressor": "{regressor}",
        "embedding": "{embedding}",
        "τ ± sd": "{tau_mean:.3f} ± {tau_sd:.3f}",
        "Hamming distance": "{hamming_distance:.3f}",
    }
    if trials[0].closed_gap is not None:
        cells |= {"regret": "{regret:,.5g}", "closed gap": "{closed_gap:z.3f}"}
    cells["seconds"] = "{seconds:.2f}"
    rows = [tuple(cell.format(**trial.record()) for cell in cells.values()) for trial in trials]
    return Grid(list(cells), rows, n_left=2)


def verdict(trials: list[Trial]) -> dict[str, Any]:
    """The first trial is the constant ranking, and the last is `AutoLabelRanker`."""
    baseline = trials[0]
    auto = trials[-1]
    best = max(reversed(trials[1:]), key=lambda trial: trial.merits.mean())
    gain, margin = gain_over(best, baseline)
    measure = "τ" if best.closed_gap is None else "regret"
    lines = [
        f"The best ranker is {best.regressor} with the {best.embedding} embedding: {measure} "
        f"{abs(best.merits.mean()) if measure == 'regret' else best.merits.mean():z,.3f}."
    ]
    assert auto.importances is not None
    shares = auto.importances.drop(auto.ignored).sort_values(ascending=False, kind="stable")
    if gain > margin:
        lines.append(
            f"It beats the constant consensus by {gain:,.3f} ± {margin:,.3f}, which is more than "
            "the folds' noise."
        )
        top = shares[shares >= _LEAST_OF_EVEN_SHARE / max(len(shares), 1)].head(_MOST_FEATURES)
        named = [f"{name} ({share:.0%})" for name, share in top.items()]
        if named:
            lines.append(f"The features that matter most: {listed(named)}.")
    else:
        lines.append(
            f"It does not beat the constant consensus by more than the folds' noise ({gain:z,.3f} "
            f"± {margin:,.3f}), so these data do not show that the features help."
        )
    if auto.ignored:
        lines.append(f"Ignored, as they only identify rows: {listed(auto.ignored, 20)}.")
    return {
        "regressor": best.regressor,
        "embedding": best.embedding,
        "beats_consensus": gain > margin,
        "gain": gain,
        "margin": margin if margin < float("inf") else None,
        "importances": {str(name): share for name, share in shares.items()},
        "ignored": list(map(str, auto.ignored)),
        "lines": lines,
    }

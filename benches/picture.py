"""Runs the headline benchmarks, and draws the README's picture from them."""

from pathlib import Path

import consensus
import kendall
import matplotlib.pyplot as plt
import models
import speed
from harness import RATIOS
from threadpoolctl import threadpool_limits

from permlearn import _native

# The start of a benchmark's name, and its label here.
BARS = {
    "Gram 2000 × 100, against SimSIMD": "Kendall kernel, 2,000 × 100 items (SimSIMD)",
    "Gram 500 × 1000, against SimSIMD": "Kendall kernel, 500 × 1,000 items (SimSIMD)",
    "τ_b 320 × 3000, against SciPy": "τ_b matrix, 320 × 3,000 items (SciPy)",
    "τ_b 160 × 10000 with ties, against SciPy": "τ_b matrix, 160 × 10,000 with ties (SciPy)",
    "Kemeny decoding on wisconsin, against igraph": "Exact Kemeny decoding, 16 items (igraph)",
    "LOLIB IO": "Exact Kemeny, 44 to 79 items (HiGHS, igraph)",
    "Hungarian 500 × K=50, against SciPy and lap": "Hungarian method, 50 items (SciPy, lap)",
    "10^6 matches of 200 items, against evalica": "10⁶ matches of 200 items (evalica)",
    "10,000 items, against LogisticRegression": "10⁶ matches of 10,000 items (scikit-learn)",
    "Dublin West, with standard errors, against choix": "Plackett–Luce on 30,000 ballots (choix)",
}


def draw() -> None:
    ratios = [next(r for what, r in RATIOS.items() if what.startswith(name)) for name in BARS]
    figure, ax = plt.subplots(figsize=(8, 3.8), layout="constrained")
    bars = ax.barh(list(BARS.values()), [ratio - 1 for ratio in ratios], 0.65, left=1, log=True)
    ax.bar_label(bars, [f"{r:.1f}×" if r < 10 else f"{r:.0f}×" for r in ratios], padding=3)
    ax.set_xticks([1, 10, 100], ["1×", "10×", "100×"])
    ax.set_xlim(1, 2 * max(ratios))
    ax.set_xlabel(f"times faster than the peer in brackets (one thread, {_native.simd_backend()})")
    ax.invert_yaxis()
    ax.spines[["top", "right"]].set_visible(False)
    figure.savefig(Path(__file__).parents[1] / "docs" / "speed.png", dpi=110)


if __name__ == "__main__":
    with threadpool_limits(1):
        kendall.gram()
        kendall.long_rankings()
        speed.kemeny()
        speed.hungarian()
        models.bradley_terry()
        models.ballots()
        consensus.peers()
    draw()

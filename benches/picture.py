"""Draws the README's picture from the rows in bold of the tables in docs/benchmarks.md."""

import re
from pathlib import Path

import matplotlib.pyplot as plt

DOCS = Path(__file__).parents[1] / "docs"
# | **work** | peer | our time | ratio× |
HEADLINE_ROW = re.compile(r"(?m)^\| \*\*(.+?)\*\* \| (.+?) \| .+? \| ([\d.,]+)× \|$")


def draw() -> None:
    rows = HEADLINE_ROW.findall((DOCS / "benchmarks.md").read_text(encoding="utf-8"))
    labels = [f"{work} ({peer})".replace("`", "") for work, peer, _ in rows]
    ratios = [float(ratio.replace(",", "")) for *_, ratio in rows]
    figure, ax = plt.subplots(figsize=(9, 0.6 + 0.3 * len(rows)), layout="constrained")
    bars = ax.barh(labels, [ratio - 1 for ratio in ratios], 0.65, left=1, log=True)
    ax.bar_label(bars, [f"{ratio}×" for *_, ratio in rows], padding=3)
    ax.set_xticks([1, 10, 100, 1000], ["1×", "10×", "100×", "1,000×"])
    ax.set_xlim(1, 3 * max(ratios))
    ax.set_xlabel("times faster than the peer in brackets")
    ax.invert_yaxis()
    ax.spines[["top", "right"]].set_visible(False)
    figure.savefig(DOCS / "speed.png", dpi=110)


if __name__ == "__main__":
    draw()

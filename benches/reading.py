"""Reading large, wide and odd files."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from harness import in_fresh_process, peak_bytes, permutations, report, run_sections, timed
from numpy.testing import assert_array_equal
from openpyxl import Workbook

from permlearn.io import read_rankings


def table_in(layout: str, ranks: np.ndarray) -> pd.DataFrame:
    n, k = ranks.shape
    items = np.array([f"L{item + 1}" for item in range(k)], dtype=object)
    listed = items[ranks.argsort(axis=1)]
    if layout == "ranks":
        return pd.DataFrame(ranks, columns=items)
    if layout == "order":
        return pd.DataFrame({"ranking": list(map(">".join, listed))})
    if layout == "positions":
        return pd.DataFrame(listed, columns=[f"rank{place + 1}" for place in range(k)])
    rankers = np.repeat(np.arange(n), k)
    return pd.DataFrame({"ranker": rankers, "item": np.tile(items, n), "rank": ranks.ravel()})


def read_once(reader: Any, path: Path) -> float:
    return timed(lambda: reader(path))[1]


def layouts() -> None:
    """Each read is in a new process, as a user's is: the median of three."""

    def seconds(reader: Any, path: Path) -> float:
        return float(np.median([in_fresh_process(read_once, reader, path) for _ in range(3)]))

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "rankings.csv"
        for layout in ["ranks", "order", "positions", "long"]:
            times = []
            for n_rows in [100_000, 1_000_000]:
                ranks = permutations(n_rows, 10)
                table_in(layout, ranks).to_csv(path, index=False)
                assert_array_equal(read_rankings(path).rankings, ranks)
                times.append(seconds(read_rankings, path))
            growth = times[1] / times[0]
            figures = f"{times[1]:.2f} s, {growth:.1f}× the time of 100,000"
            report(f"Reading 1,000,000 rankings, {layout}", figures, growth <= 12)
            if layout == "ranks":
                share = times[1] / seconds(pd.read_csv, path)
                report("The same against pandas.read_csv", f"{share:.1f}× the time", share <= 3)


def read_matches(path: Path) -> tuple[float, int, tuple[int, int]]:
    data, seconds = timed(lambda: read_rankings(path, sparse=True))
    return seconds, peak_bytes(), data.rankings.shape


def odd_files() -> None:
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table"
        winners = rng.permutation(10**6) % 100_000
        losers = (winners + rng.integers(1, 100_000, 10**6)) % 100_000
        matches = "player " + pd.DataFrame({"winner": winners, "loser": losers}).astype(str)
        matches.to_csv(path, index=False)
        seconds, peak, shape = in_fresh_process(read_matches, path)
        assert shape == (10**6, 100_000)
        report("10⁶ matches of 100,000 items", f"{seconds:.1f} s, {peak / 1e6:.0f} MB", peak < 1e9)

        table = table_in("order", permutations(100, 5))
        table.join(pd.DataFrame(rng.random((100, 5000))).add_prefix("x")).to_csv(path, index=False)
        data, seconds = timed(lambda: read_rankings(path))
        assert data.features.shape == (100, 5000)
        report("100 rows of 5,000 columns", f"{seconds:.2f} s", seconds < 1)

        for address in ["XFD2", "C1048576"]:
            book = Workbook()
            for row in [["ranking"], *table.to_numpy().tolist()]:
                book.active.append(row)
            book.active[address] = "note"
            book.save(path)
            data, seconds = timed(lambda: read_rankings(path))
            assert_array_equal(data.rankings[:100], permutations(100, 5))
            report(f"A workbook with a stray cell at {address}", f"{seconds:.2f} s", seconds < 1)


def arenas() -> None:
    """Votes with the text of each prompt, of about 500 characters."""
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        for n in (100_000, 1_000_000):
            first = rng.integers(100, size=n)
            sides = {"model_a": first, "model_b": (first + rng.integers(1, 100, n)) % 100}
            votes = "model " + pd.DataFrame(sides).astype(str)
            votes["winner"] = rng.choice(["model_a", "model_b", "tie"], n)
            votes["prompt"] = [f"Frage {row}: " + "wie spät ist es? " * 30 for row in range(n)]
            votes.to_parquet(Path(folder) / "Parquet")
            votes.to_json(Path(folder) / "JSON Lines", orient="records", lines=True)
            for form in ("Parquet", "JSON Lines"):
                seconds, peak, shape = in_fresh_process(read_matches, Path(folder) / form)
                assert shape == (n, 100)
                report(f"{n:,} votes with prompts, {form}", f"{seconds:.1f} s, {peak / 1e9:.1f} GB")


if __name__ == "__main__":
    run_sections(layouts, odd_files, arenas)

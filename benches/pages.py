"""The time from a public file to a page, as one command in a new process."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from harness import DATA, report, run_sections, typical_times

COMMANDS = [
    "consensus preflib/00021-00000011.toi",
    "consensus models/llmfao_crowd.csv.gz --by category",
    "rate models/football.csv.gz --time date --elo",
    "rate models/nfl.csv.gz --time date --elo",
    "consensus models/time_series_classifiers.csv --higher-is-better",
]


def pages() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for line in COMMANDS:
            words = [sys.executable, "-m", "permlearn", *line.split(), "--html", Path(folder) / "p"]
            run = partial(subprocess.run, words, cwd=DATA, capture_output=True, check=True)
            headline = run().stdout.decode().splitlines()[0]
            [seconds] = typical_times(run, turns=3)
            report(line, f"{seconds:.1f} s: {headline}", seconds < 15)


if __name__ == "__main__":
    run_sections(pages)

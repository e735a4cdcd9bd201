"""`permlearn predict`."""

import json
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

import pandas as pd

from permlearn._cli.files import (
    check_output,
    naming,
    read_training_data,
    reading_options,
    write_whole,
)
from permlearn._cli.messages import printable
from permlearn._cli.terminal import print_json, show_place
from permlearn._label_ranking.auto.ranker import AutoLabelRanker
from permlearn._utils.spelling import as_flags
from permlearn.io._features import read_features
from permlearn.rankings import to_orderings

_FORMULA_STARTS = tuple("=+-@＝＋－＠")


def _as_text(name: str) -> str:
    """The apostrophe makes a spreadsheet show a name instead of running it."""
    return ("'" if name.lstrip().startswith(_FORMULA_STARTS) else "") + printable(name)


def _as_csv(ranks: pd.DataFrame) -> str:
    # Every name is quoted, so that no other separator can start a cell inside it.
    names = map(_as_text, ranks)
    header = ",".join('"{}"'.format(name.replace('"', '""')) for name in names)
    return f"{header}\n{ranks.to_csv(index=False, header=False, lineterminator=chr(10))}"


def run(options: Namespace) -> None:
    suffix = Path(options.output or "").suffix.lower()
    if options.output is not None:
        check_output(options.output, [options.train, options.new])
        if suffix in (".xlsx", ".xls", ".tsv"):
            raise ValueError(
                f"Cannot write {options.output}: the output is CSV, or JSON for .json."
            )
    if options.bom and (options.output is None or suffix == ".json"):
        raise ValueError("--bom is for CSV output: pass -o with a name that does not end in .json.")
    data = read_training_data(options.train, options)
    with naming(options.new), as_flags(sheet="new_sheet"):
        new = read_features(
            options.new,
            data.features,
            replace(reading_options(options), sheet=options.new_sheet, layout=None),
        )
    ranker = AutoLabelRanker(
        embedding=options.embedding, random_state=options.seed, n_jobs=options.jobs, verbose=1
    )
    ranks = ranker.fit(data.features, data.rankings, data.weights).predict(new).rename(columns=str)

    result = {"orderings": to_orderings(ranks)}
    if options.output is not None:
        text = json.dumps(result) + "\n" if suffix == ".json" else _as_csv(ranks)
        write_whole(options.output, ("\ufeff" * options.bom + text).encode())
    if options.json:
        print_json(result)
    elif options.output is None:
        for ordering in result["orderings"]:
            print(" > ".join(map(show_place, ordering)))

"""`permlearn predict`."""

import json
from argparse import Namespace
from pathlib import Path

import pandas as pd

from permlearn._cli.files import check_output, naming, read_training_data, write_whole
from permlearn._cli.terminal import print_json, show_place
from permlearn._label_ranking.auto.ranker import AutoLabelRanker
from permlearn.io._features import read_features
from permlearn.rankings import to_orderings

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def _as_csv(ranks: pd.DataFrame) -> str:
    # Every name is quoted, so that no other separator can start a cell inside it. The apostrophe
    # makes a spreadsheet show a name as text instead of running it.
    names = (f"'{name}" if name.lstrip(" ").startswith(_FORMULA_STARTS) else name for name in ranks)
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
    data = read_training_data(options.train, options)
    with naming(options.new):
        try:
            new = read_features(options.new, data.features, sheet=options.new_sheet)
        except ValueError as error:
            raise ValueError(str(error).replace("sheet=", "--new-sheet ")) from None
    ranker = AutoLabelRanker(
        embedding=options.embedding, random_state=options.seed, n_jobs=options.jobs, verbose=1
    )
    ranks = ranker.fit(data.features, data.rankings).predict(new).rename(columns=str)

    result = {"orderings": to_orderings(ranks)}
    if options.output is not None:
        write_whole(
            options.output, json.dumps(result) + "\n" if suffix == ".json" else _as_csv(ranks)
        )
    if options.json:
        print_json(result)
    elif options.output is None:
        for ordering in result["orderings"]:
            print(" > ".join(map(show_place, ordering)))

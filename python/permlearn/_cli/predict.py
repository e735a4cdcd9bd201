"""`permlearn predict`."""

import csv
import json
from argparse import Namespace
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path
from typing import Any

import pandas as pd

from permlearn._cli.files import (
    check_output,
    naming,
    read_training_data,
    reading_options,
    write_output,
)
from permlearn._cli.messages import tell
from permlearn._cli.terminal import print_json
from permlearn._label_ranking.auto.ranker import AutoLabelRanker
from permlearn._label_ranking.conformal import ConformalLabelRanker
from permlearn._tables.encoder import find_identifiers
from permlearn._utils.spelling import as_flags
from permlearn._utils.text import listed, printable, show_place, show_span
from permlearn.io._features import read_features
from permlearn.rankings import to_orderings

_FORMULA_STARTS = tuple("=+-@＝＋－＠")


def _as_text(name: str) -> str:
    """Escape a name that a spreadsheet would run as a formula, with a leading apostrophe."""
    return ("'" if name.lstrip().startswith(_FORMULA_STARTS) else "") + printable(name)


def _as_csv(ranks: pd.DataFrame) -> str:
    # Every name is quoted, so that no other separator can start a cell inside it.
    return str(
        ranks.rename(columns=_as_text).to_csv(
            index=False, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n"
        )
    )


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
    if options.costs and options.embedding not in ("kemeny", "cost"):
        raise ValueError("--costs has an embedding of its own. Leave --embedding out.")
    if options.costs or options.embedding == "cost":
        options.costs, options.embedding = True, "cost"
    data = read_training_data(options.train, options)
    # The rankers ignore identifier columns, so the new rows need not have them.
    is_identifier = find_identifiers(data.features, data.weights)
    if is_identifier.any():
        ignored = listed(data.features.columns[is_identifier], 20)
        tell(f"Ignored, as they only identify rows: {ignored}.")
    used = data.features.loc[:, ~is_identifier]
    with naming(options.new), as_flags(sheet="new_sheet"):
        new = read_features(
            options.new,
            used,
            replace(reading_options(options), sheet=options.new_sheet, layout=None),
            list(map(str, data.features.columns[is_identifier])),
        )
    new, identifiers = new.iloc[:, : used.shape[1]], new.iloc[:, used.shape[1] :].fillna("")
    ranker = AutoLabelRanker(
        embedding=options.embedding, random_state=options.seed, n_jobs=options.jobs, verbose=1
    )
    model: Any = ranker
    if options.confidence is not None:
        model = ConformalLabelRanker(
            ranker, confidence=options.confidence, random_state=options.seed
        )
    ranks = model.fit(used, data.rankings, data.weights).predict(new).rename(columns=str)

    result: dict[str, Any] = {"orderings": to_orderings(ranks)}
    if options.confidence is not None:
        intervals = model.predict_interval(new)
        result["intervals"] = [dict(zip(ranks, row, strict=True)) for row in intervals.tolist()]
        names = [f"{item} ({end})" for item in ranks for end in ("best", "worst")]
        ends = pd.DataFrame(intervals.reshape(len(ranks), -1), ranks.index, names)
        ranks = pd.concat([ranks, ends], axis=1)
    if identifiers.shape[1]:
        result["identifiers"] = identifiers.to_dict("records")
    if options.output is not None:
        table = pd.concat([identifiers.map(_as_text), ranks], axis=1)
        text = json.dumps(result) + "\n" if suffix == ".json" else _as_csv(table)
        write_output(options.output, ("\ufeff" * options.bom + text).encode())
    if options.json:
        print_json(result)
    elif options.output is None:
        for ordering, spans in zip_longest(result["orderings"], result.get("intervals", [])):
            print(" > ".join(_with_spans(entry, spans) for entry in ordering))


def _with_spans(entry: Any, spans: dict[str, list[int]] | None) -> str:
    if spans is None:
        return show_place(entry)
    items = entry if isinstance(entry, tuple) else [entry]
    return show_place(tuple(f"{item} [{show_span(*spans[item])}]" for item in items))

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
    reading_options,
    telling_about,
    write_output,
)
from permlearn._cli.fit import fit, ranker_of, tell_kinds
from permlearn._cli.terminal import print_json
from permlearn._rankers.base import Ranker
from permlearn._rankers.conformal import ConformalLabelRanker
from permlearn._rankers.costs import takes_gains
from permlearn._saving import Saved, holds_model, read_saved
from permlearn._utils.spelling import as_flags
from permlearn._utils.text import printable, show_place, show_span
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
    saved = _load(options) if holds_model(options.train) else fit(options)
    new, identifiers = _read_new_rows(saved, options)
    result, table = _predictions(saved, new, options.costs)
    if identifiers.shape[1]:
        result["identifiers"] = identifiers.to_dict("records")
    if options.output is not None:
        table = pd.concat([identifiers.map(_as_text), table], axis=1)
        text = json.dumps(result) + "\n" if suffix == ".json" else _as_csv(table)
        write_output(options.output, text.encode("utf-8-sig" if options.bom else "utf-8"))
    if options.json:
        print_json(result)
    elif options.output is None:
        for ordering, spans in zip_longest(result["orderings"], result.get("intervals", [])):
            print(" > ".join(_with_spans(entry, spans) for entry in ordering))


def _load(options: Namespace) -> Saved:
    saved = read_saved(options.train)
    is_conformal = isinstance(saved.model, ConformalLabelRanker)
    ranker = ranker_of(saved.model)
    if not (isinstance(ranker, Ranker) and hasattr(ranker, "feature_names_in_")):
        raise ValueError(
            f"{options.train} holds a {type(ranker).__name__}, but predict needs a label ranker "
            "that was fitted on a table with named columns."
        )
    if options.confidence not in (None, saved.model.confidence if is_conformal else None):
        raise ValueError(
            "--confidence is settled when a model is fitted. Pass it to `permlearn fit`."
        )
    embedding = "cost" if hasattr(ranker, "predict_costs") else getattr(ranker, "embedding", None)
    if options.embedding not in (None, embedding):
        raise ValueError(
            "--embedding is settled when a model is fitted. Pass it to `permlearn fit`."
        )
    if options.costs and not hasattr(ranker, "predict_costs"):
        raise ValueError(
            f"{options.train} was not fitted on costs. Pass --costs to `permlearn fit`."
        )
    ranker.n_jobs = options.jobs
    if hasattr(ranker, "feature_kinds_"):
        tell_kinds(ranker)
    return saved


def _read_new_rows(saved: Saved, options: Namespace) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Their features, and whichever of the training file's identifiers they have."""
    ranker = ranker_of(saved.model)
    ignored = list(map(str, ranker.ignored_features_))
    like = ranker._blank_table().drop(columns=ignored)
    reading = replace(
        reading_options(options),
        sheet=options.new_sheet,
        layout=None,
        missing=options.missing or saved.notes.get("missing", ()),
        header=options.header and saved.notes.get("header", True),
    )
    with naming(options.new), as_flags(sheet="new_sheet"):
        new = read_features(options.new, like, reading, ignored, telling_about(options.new))
    return new.iloc[:, : like.shape[1]], new.iloc[:, like.shape[1] :].fillna("")


def _predictions(
    saved: Saved, new: pd.DataFrame, needs_costs: bool
) -> tuple[dict[str, Any], pd.DataFrame]:
    """As JSON, and as a table."""
    model = saved.model
    ranks = pd.DataFrame(model.predict(new)).rename(columns=str)
    result: dict[str, Any] = {"orderings": to_orderings(ranks)}
    tables = [ranks]
    if isinstance(model, ConformalLabelRanker):
        intervals = model.predict_interval(new)
        result["intervals"] = [dict(zip(ranks, row, strict=True)) for row in intervals.tolist()]
        names = [f"{item} ({end})" for item in ranks for end in ("best", "worst")]
        tables.append(pd.DataFrame(intervals.reshape(len(ranks), -1), ranks.index, names))
    if needs_costs or ranker_of(model)._knows_costs:
        costs = pd.DataFrame(model.predict_costs(new)).rename(columns=str)
        are_gains = takes_gains(ranker_of(model).embedding_)
        result["costs"] = costs.astype(object).where(costs.notna(), None).to_dict("records")
        tables.append(costs.add_suffix(" (gain)" if are_gains else " (cost)"))
    return result, pd.concat(tables, axis=1)


def _with_spans(entry: Any, spans: dict[str, list[int]] | None) -> str:
    if spans is None:
        return show_place(entry)
    items = entry if isinstance(entry, tuple) else [entry]
    return show_place(tuple(f"{item} [{show_span(*spans[item])}]" for item in items))

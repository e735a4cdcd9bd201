"""The public data sets, against plain parsing that shares nothing with the reader."""

import re

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from permlearn.io import read_rankings


def files(folder, pattern):
    found = sorted(folder.glob(pattern))
    assert found
    return found


def ranks_of(groups, items):
    ranks = {}
    for rank, group in enumerate(filter(None, groups), 1):
        for item in group:
            ranks.setdefault(item, rank)
    dense = {rank: i for i, rank in enumerate(sorted(set(ranks.values())), 1)}
    return [dense[ranks[item]] if item in ranks else np.nan for item in items]


def test_label_ranking(data_dir):
    for path in files(data_dir, "label_ranking/*"):
        table = pd.read_csv(path)
        data = read_rankings(path)
        orderings = table.pop("ranking")
        items = sorted(orderings[0].replace(">", ""))
        assert list(data.rankings.columns) == items
        expected = [ranks_of(ordering.split(">"), items) for ordering in orderings]
        np.testing.assert_array_equal(data.rankings, expected)
        assert_frame_equal(data.features, table, check_dtype=False)


def test_with_ties(data_dir):
    for path in files(data_dir, "with_ties/*"):
        table = pd.read_csv(path)
        data = read_rankings(path)
        assert_frame_equal(data.rankings, table.filter(regex="^L"))
        assert_frame_equal(data.features, table.filter(regex="^A"), check_dtype=False)


def test_iris_in_every_format(data_dir):
    expected = read_rankings(data_dir / "label_ranking/iris.txt")
    for path in files(data_dir, "formats/iris*"):
        data = read_rankings(path)
        np.testing.assert_array_equal(data.rankings, expected.rankings)
        assert_frame_equal(data.features, expected.features)


def test_arff_with_nominal_attributes(data_dir):
    path = data_dir / "formats/german2005.xarff"
    table = pd.read_csv(path, skiprows=34, header=None, quotechar="'")
    data = read_rankings(path)
    expected = [ranks_of(ordering.split(">"), "abcde") for ordering in table.pop(table.columns[-1])]
    np.testing.assert_array_equal(data.rankings, expected)
    assert_frame_equal(data.features, table.set_axis(data.features.columns, axis=1))


def test_surveys_need_their_columns_named(data_dir):
    for path in files(data_dir, "rank_inputs/*.csv"):
        table = pd.read_csv(path)
        data = read_rankings(path, columns=list(table.columns[:6]))
        np.testing.assert_array_equal(data.rankings, table.iloc[:, :6].rank(axis=1, method="dense"))
        assert_frame_equal(data.features, table.iloc[:, 6:])
        with pytest.raises(ValueError, match="columns="):
            read_rankings(path)


def test_preflib(data_dir):
    for path in files(data_dir, "preflib/**/*.[st]o[ci]"):
        text = path.read_text(encoding="utf-8")
        if text.startswith("#"):
            names = dict(re.findall(r"NAME (\d+): (.*)", text))
            rows = re.findall(r"(?m)^(\d+):(.*)", text)
        else:
            count, *lines = text.splitlines()
            names = dict(line.split(",", 1) for line in lines[: int(count)])
            rows = [line.split(",", 1) for line in lines[int(count) + 1 :]]
        expected = [
            ranks_of([re.findall(r"\d+", tie) for tie in re.findall(r"\{.*?\}|\d+", row)], names)
            for _, row in rows
        ]
        data = read_rankings(path, duplicates="first", unranked="unknown")
        assert list(data.rankings.columns) == [name.strip() for name in names.values()]
        np.testing.assert_array_equal(data.rankings, expected)
        assert data.weights.tolist() == [int(count) for count, _ in rows]


def test_comparisons_of_language_models(data_dir):
    path = data_dir / "models/llmfao.csv"
    table = pd.read_csv(path)
    ranks = read_rankings(path).rankings
    left, right = (
        ranks.to_numpy()[table.index, ranks.columns.get_indexer(table[side])]
        for side in ("left", "right")
    )
    np.testing.assert_array_equal(
        right - left, table["winner"].map({"left": 1, "right": -1, "tie": 0})
    )

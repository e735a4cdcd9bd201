"""What a column is taken for, by the reader, the rankers and the score models."""

import io
import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pyarrow import parquet

from permlearn import (
    AutoLabelRanker,
    ForestLabelRanker,
    KNeighborsLabelRanker,
    LabelRanker,
    PlackettLuceRanker,
)
from permlearn._tables.encoder import FeatureEncoder, Treatment
from permlearn.io import read_rankings
from permlearn.metrics import correlation
from permlearn.models import RankOrderedLogit

N = 300
RNG = np.random.default_rng(0)
VALUES = RNG.permutation(N) * 17.25
IS_CODE = RNG.random(N) < 0.5
COSTS = pd.DataFrame({"a": 1 + IS_CODE, "b": 2 - IS_CODE}) + RNG.normal(0, 0.1, (N, 2))
Y = np.where(VALUES[:, np.newaxis] > np.median(VALUES), [1, 2, 3], [3, 2, 1])
PROMPTS = [
    f"{'write code for' if code else 'a poem on'} topic {at}" for at, code in enumerate(IS_CODE)
]
CHINESE = [
    f"请{'编写程序代码' if code else '写一首诗歌吧'}关于第{at}个题目的内容"
    for at, code in enumerate(IS_CODE)
]
VECTORS = RNG.normal(size=(N, 8)) + np.outer(IS_CODE, 6 * np.eye(8)[0])
AMOUNTS = {
    "dollars": [f"${value:,.2f}" for value in VALUES],
    "euros": [f"{value:,.2f} €".translate(str.maketrans(",.", ".,")) for value in VALUES],
    "code": [f"USD {value:.2f}" for value in VALUES],
    "unit": [f"{value} kg" for value in VALUES],
    "percent": [f"{value:.3f}%" for value in VALUES],
    "grouped": [f"{value:,}" for value in VALUES],
    "spaced": [
        f"{value:,.2f}\u00a0zł".replace(",", "\u202f").replace(".", ",") for value in VALUES
    ],
}
COLUMNS = [
    *((name, cells, "number") for name, cells in AMOUNTS.items()),
    ("size", VALUES, "number"),
    ("grade", RNG.choice(["1", "2", "3"], N), "number"),
    ("response", 100 + 7 * RNG.permutation(N), "number"),
    ("index", RNG.permutation(N), "identifier"),
    ("user_id", 7919 * RNG.permutation(N), "identifier"),
    ("code", [f"r{at}" for at in range(N)], "identifier"),
    ("part", [f"P{at % 90}" for at in range(N)], "category"),
    ("shop", [f"Store {at % 12}" for at in range(N)], "category"),
    ("answer", RNG.choice(["agree very much", "do not agree at all"], N), "category"),
    ("seen", pd.date_range("2024-01-01", periods=N).strftime("%d-%b-%y"), "date"),
    ("seen", pd.date_range("2024-01-01", periods=N), "date"),
    ("prompt", PROMPTS, "text"),
    ("prompt", CHINESE, "text"),
    ("embedding", list(VECTORS), "vector"),
    ("embedding", [json.dumps(row) for row in VECTORS.tolist()], "vector"),
]


def kind_of(name, cells):
    X = pd.DataFrame({name: cells, "other": 0.5})
    return KNeighborsLabelRanker(scale=False).fit(X, Y).feature_kinds_[name]


@pytest.mark.parametrize(("name", "cells", "kind"), COLUMNS, ids=[one[0] for one in COLUMNS])
def test_neither_the_order_of_the_rows_nor_one_cell_decides_a_kind(name, cells, kind):
    cells = pd.Series(cells)
    assert kind_of(name, cells) == kind
    assert kind_of(name, cells.sample(frac=1, random_state=0, ignore_index=True)) == kind
    for odd in ("$1,200+", "TBC 2020", "not known at all " * 500, None, 99_999):
        spoilt = cells.astype(object)
        spoilt[0] = odd
        assert kind_of(name, spoilt) == kind, odd


@pytest.mark.parametrize("cells", AMOUNTS.values(), ids=AMOUNTS)
def test_an_amount_is_the_same_number_everywhere(cells):
    X = pd.DataFrame({"price": cells, "task": np.arange(N) // 2, "ranking": "a>b"})
    assert_allclose(read_rankings(io.StringIO(X.to_csv(index=False))).features["price"], VALUES)
    assert_allclose(FeatureEncoder().fit(X[["price"]], np.ones(N), Treatment())[:, 0], VALUES)
    model = RankOrderedLogit("task", covariates="price")
    chosen = np.tile([1, 2], N // 2)
    expected = model.fit(X.assign(price=VALUES), chosen).coefficients()
    pd.testing.assert_frame_equal(model.fit(X, chosen).coefficients(), expected)


def test_a_cell_that_does_not_fit_is_a_gap_or_for_a_covariate_an_error():
    X = pd.DataFrame({"price": ["$1,200+", *AMOUNTS["dollars"][1:]], "task": np.arange(N) // 2})
    encoder = FeatureEncoder()
    encoder.fit(X[["price"]], np.ones(N), Treatment())
    assert_allclose(encoder.read(X[["price"]])[:, 0], [np.nan, *VALUES[1:]])
    with pytest.raises(ValueError, match=r"'price' holds '\$1,200\+' in row 0"):
        RankOrderedLogit("task", covariates="price").fit(X, np.tile([1, 2], N // 2))


def test_signs_and_thousands():
    cells = ["($1,200.50)", "-$3", "$-4", "$(5)", "$1,23,456", "(6)", "7-", *["$1"] * 30]
    encoder = FeatureEncoder()
    encoder.fit(X := pd.DataFrame({"paid": cells}), np.ones(len(X)), Treatment())
    assert_allclose(encoder.read(X)[:7, 0], [-1200.5, -3, -4, -5, 123_456, np.nan, np.nan])
    text = "paid,grade,ranking\n950 €,1,a>b\n1.234 €,2-,b>a\n"
    features = read_rankings(io.StringIO(text)).features
    assert features.to_dict("list") == {"paid": [950, 1234], "grade": ["1", "2-"]}


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([f"{at} {'lb' if at % 4 == 3 else 'kg'}" for at in range(N)], "'3 lb' in row 3.*'kg'"),
        ([*VECTORS[:9], [1.0, 2.0], *VECTORS[10:]], "row 9, column 'v', which has 2 numbers"),
        ([*VECTORS[:9], np.full(8, np.inf), *VECTORS[10:]], "row 9, column 'v', where finite"),
        ([f"r{at}" for at in range(N)], "nothing to learn from: 'v'"),
    ],
)
def test_a_column_that_cannot_be_read_is_named(cells, message):
    with pytest.raises(ValueError, match=message):
        ForestLabelRanker(5).fit(pd.DataFrame({"v": cells}), Y)


def test_new_rows_must_be_of_the_kind_that_training_had():
    X = pd.DataFrame({"mass": AMOUNTS["unit"], "size": VALUES, "v": list(VECTORS)})
    ranker = ForestLabelRanker(5, random_state=0).fit(X, Y)
    as_text = X.assign(mass=VALUES, size=AMOUNTS["dollars"], v=list(map(str, VECTORS.tolist())))
    assert_array_equal(ranker.predict_pairwise(as_text), ranker.predict_pairwise(X))
    for name, cell in [("mass", "3 lb"), ("size", "large"), ("v", "a prompt")]:
        with pytest.raises(ValueError, match=f"'{cell}' in row 0, column '{name}'"):
            ranker.predict(X[:1].assign(**{name: cell}))


def test_a_plain_array_has_no_identifiers():
    X = np.array([[f"r{at}"] for at in range(N)], object)
    assert ForestLabelRanker(5).fit(X, Y).feature_kinds_ == {0: "category"}


@pytest.mark.parametrize(
    "cells", [PROMPTS, CHINESE, list(VECTORS)], ids=["words", "letters", "vectors"]
)
def test_every_ranker_learns_from_text_and_vectors(ranker, cells):
    if isinstance(ranker, LabelRanker):
        pytest.skip("LabelRanker passes X on as it is")
    X = pd.DataFrame({"input": [None, *cells[1:]]})
    ranker.set_params(embedding="cost").fit(X[:200], COSTS[:200])
    assert ranker.score(X[200:], COSTS[200:]) > 0.7


def test_a_wide_column_counts_as_one_and_names_its_coefficients():
    X = pl.DataFrame({"id": range(N), "v": VECTORS[:, :2].tolist(), "size": VALUES})
    importances = AutoLabelRanker(random_state=0).fit(X, COSTS).feature_importances_
    assert importances.shape == (3,)
    assert importances[1] > 0.8
    linear = PlackettLuceRanker(alpha=1).fit(X, COSTS)
    assert linear.coef_names_ == ["id", "v[0]", "v[1]", "size"]
    assert abs(linear.coef_[0]).argmax() == 1


@pytest.mark.parametrize("suffix", ["csv", "parquet", "jsonl"])
@pytest.mark.parametrize("cells", [PROMPTS, VECTORS.tolist()], ids=["text", "vectors"])
def test_the_commands_use_text_and_vectors(run, tmp_path, cells, suffix):
    ranking = np.where(IS_CODE, "b>a", "a>b")
    table = pd.DataFrame({"id": range(N), "prompt": cells, "ranking": ranking})
    for name, rows in [("train", table[:100]), ("new", table[["prompt"]][-20:])]:
        path = tmp_path / f"{name}.{suffix}"
        if suffix == "jsonl":
            rows.to_json(path, orient="records", lines=True)
        else:
            getattr(rows, f"to_{suffix}")(path, index=False)
    printed = run(f"predict train.{suffix} new.{suffix}")
    assert printed.out.replace(" ", "").split() == list(ranking[-20:])
    assert "only identify rows: id" in printed.err


def test_long_integers_keep_their_digits_beside_a_null():
    ids = [76561198000000001, None, 76561198000000002]
    table = pa.table({"steam": ids, "ranking": ["a>b"] * 3})
    parquet.write_table(table, file := io.BytesIO())
    sources = [table, pl.from_arrow(table), io.BytesIO(file.getvalue())]
    for source in [*sources, io.StringIO(json.dumps(table.to_pylist()))]:
        assert list(map(int, read_rankings(source).features["steam"].dropna())) == ids[::2]


def test_ordered_categories_keep_their_order_through_arrow():
    sizes = pd.Categorical(list("ssml"), list("sml"), ordered=True)
    frame = pd.DataFrame({"n": [1, 2, 3, 4], "size": sizes})
    pd.testing.assert_frame_equal(correlation(pa.table(frame)), correlation(frame))

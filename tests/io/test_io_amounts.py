"""Amounts with a unit, in the columns that hold a ranking."""

from io import StringIO

import pandas as pd
import pytest

from permlearn.io import read_matches, read_rankings

ITEMS = ["mini", "mid", "big"]
PRICES = 'prompt,mini,mid,big\nhello,$0.0028,$0.04,"$1,200.50"\nprove it,$9.10,$0.03,$0.50\n'


def read(text, **options):
    return read_rankings(StringIO(text), **options)


@pytest.mark.parametrize("layout", [None, "ranks"])
def test_prices_are_scores_and_not_items(layout):
    data = read(PRICES, columns=ITEMS, layout=layout, higher_is_better=False)
    assert list(data.rankings) == ITEMS
    assert data.rankings.to_numpy().tolist() == [[1, 2, 3], [3, 1, 2]]
    assert list(data.features) == ["prompt"]


def test_a_table_of_prices_reads_as_its_file_does():
    data = read_rankings(pd.read_csv(StringIO(PRICES)), columns=ITEMS, higher_is_better=False)
    assert data.rankings.to_numpy().tolist() == [[1, 2, 3], [3, 1, 2]]


def test_prices_need_a_direction():
    with pytest.raises(ValueError, match="higher_is_better"):
        read(PRICES, columns=ITEMS)


def test_a_long_table_takes_amounts():
    text = "task,solver,time\na,x,12 ms\na,y,3.5 ms\nb,x,1 ms\nb,y,20 ms\n"
    data = read(text, columns=["task", "solver", "time"], layout="long", higher_is_better=False)
    assert data.rankings.to_numpy().tolist() == [[2, 1], [1, 2]]


def test_columns_in_different_units_are_refused():
    with pytest.raises(ValueError, match="different units"):
        read("a,b\n12 ms,3 s\n14 ms,2 s\n", columns=["a", "b"], higher_is_better=False)


@pytest.mark.parametrize("unit", ["", " ms"])
def test_a_word_among_the_numbers_is_named(unit):
    rows = "".join(f"{n}.5{unit},3.25{unit}\n" for n in range(20))
    with pytest.raises(ValueError, match="Line 22: 'slow' in column 'a'"):
        read(f"a,b\n{rows}slow,1.5{unit}\n", columns=["a", "b"], higher_is_better=False)


def test_amounts_under_places_are_the_items():
    data = read("1st choice,2nd choice\n$5,$10\n$10,$5\n", columns=["1st choice", "2nd choice"])
    assert set(data.rankings) == {"$5", "$10"}


def test_the_command_learns_costs_from_prices(run, tmp_path):
    rows = "".join(f"{n},${n}.50,${40 - n}.25\n" for n in range(40))
    (tmp_path / "prices.csv").write_text("size,small,large\n" + rows)
    printed = run(f"fit {tmp_path / 'prices.csv'} --costs --columns small large -o router.skops")
    assert "ranks 2 items" in printed.out


@pytest.mark.parametrize("at", [0, 1, 2])
def test_a_word_among_a_few_amounts_is_named(at):
    rows = ["$0.1,$0.2", "$0.4,$0.3"]
    rows.insert(at, "slow,$0.5")
    with pytest.raises(ValueError, match=f"Line {at + 2}: 'slow' in column 'mini'"):
        read("\n".join(["mini,big", *rows]), columns=["mini", "big"], higher_is_better=False)


@pytest.mark.parametrize("n_rows", [1, 3, 40])
@pytest.mark.parametrize("other", ["7 ms", "7"])
def test_a_cell_in_another_unit_is_named(n_rows, other):
    rows = [f"{n} ms,{other}" for n in range(n_rows + 1)]
    rows.insert(1, f"2 s,{other}")
    with pytest.raises(ValueError, match="Line 3: '2 s' in column 'a' is not in 'ms'"):
        read("\n".join(["a,b", *rows]), columns=["a", "b"], higher_is_better=False)


def test_a_cell_in_another_unit_is_named_in_a_long_table():
    text = "set,method,price\n1,a,$3\n1,b,€1\n2,a,$4\n2,b,$5\n"
    with pytest.raises(ValueError, match="Line 3: '€1' in column 'price'"):
        read(text, columns=["set", "method", "price"], higher_is_better=False)


def test_one_column_of_amounts_beside_plain_numbers_holds_scores():
    data = read("a,b\n$5,0\n$2,3\n", columns=["a", "b"], higher_is_better=False)
    assert data.rankings.to_dict("list") == {"a": [2, 1], "b": [1, 2]}


def test_sides_that_look_like_amounts_are_names():
    text = "winner,loser\n7B,350M\n350M,1B\n"
    X, _ = read_matches(StringIO(text), columns=["winner", "loser"])
    assert X["first"].tolist() == ["7B", "350M"]

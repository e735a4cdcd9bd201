"""PrefLib and ARFF, and damaged files of every kind."""

import io
import pickle

import numpy as np
import pytest

from permlearn import exceptions
from permlearn.io import read_rankings

nan = np.nan
CURRENT = """# TITLE: Lunch
# NUMBER ALTERNATIVES: 3
# NUMBER VOTERS: 15
# NUMBER UNIQUE ORDERS: 3
# ALTERNATIVE NAME 1: Soup: hot, thick
# ALTERNATIVE NAME 2: Pie
# ALTERNATIVE NAME 3: NA
13: 2, {3, 1}
0: 1
2: 3,2
"""
OLD = "3\n0,Soup: hot, thick \n1,Pie\n2,NA\n15,15,3\n13,1,{2,0}\n0,{0},{}\n2,2,1\n"
ARFF = """% A comment
@RELATION lunch
@attribute 'home town' {'St Ives, East',Ely}
@attribute code {1,2}
@attribute age numeric
@attribute L RANKING {L3, L2, L1}
@data
'St Ives, East',1,30,L1>{L2,L3}
Ely, 2,\t?, l2>L1 % another
Ely,2,41,?
"""


def read(text, **options):
    return read_rankings(io.StringIO(text), **options)


@pytest.mark.parametrize("layout", [None, "preflib"])
@pytest.mark.parametrize("text", [CURRENT, OLD])
def test_preflib(text, layout):
    data = read(text, layout=layout, unranked="unknown")
    assert list(data.rankings.columns) == ["Soup: hot, thick", "Pie", "NA"]
    np.testing.assert_array_equal(data.rankings, [[2, 1, 2], [1, nan, nan], [nan, 2, 1]])
    assert data.weights.tolist() == [13, 0, 2]
    assert data.features.shape == (3, 0)


def test_preflib_items_with_one_name_stay_apart():
    columns = read(CURRENT.replace(": NA", ": Pie")).rankings.columns
    assert list(columns[1:]) == ["Pie (2)", "Pie (3)"]


@pytest.mark.parametrize("layout", [None, "arff"])
def test_arff(layout):
    data = read(ARFF, layout=layout)
    assert list(data.rankings.columns) == ["L3", "L2", "L1"]
    np.testing.assert_array_equal(data.rankings, [[2, 2, 1], [nan, 1, 2], [nan, nan, nan]])
    assert data.features["home town"].tolist() == ["St Ives, East", "Ely", "Ely"]
    assert data.features["code"].tolist() == ["1", "2", "2"]
    np.testing.assert_array_equal(data.features["age"], [30, nan, 41])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CURRENT + "1: 1,4\n", "Line 11: .*undeclared item '4'"),
        (CURRENT + "1: 2,1,2\n", "Line 11: .*'Pie'.*duplicates="),
        (CURRENT + "-1: 1,2\n", "Line 11: .*count"),
        (CURRENT + "1: {1,2\n", "Line 11: .*not an ordering"),
        (CURRENT.removesuffix("2: 3,2\n"), "after 2 of the 3 orderings"),
        (CURRENT.replace("TIVES: 3", "TIVES: 4"), "ALTERNATIVES 4, but names 3"),
        (CURRENT.replace("TIVES: 3", "TIVES: 1000000000000"), "000 items needs .* GB.*Split"),
        ("1000000000000" + OLD[1:], "000 items needs .* GB.*Split"),
        ("2" + OLD[1:], "Line 4: expected three totals"),
        (ARFF + "Ely,2,41,L1>L4\n", "Line 11: .*undeclared item 'L4'"),
        (ARFF + "Ely,2,L1>L2\n", "Line 11 has 3 cells"),
        (ARFF + "Ely,2,old,L1>L2\n", "Line 11: 'old'"),
        (ARFF + "'Ely,2,41,L1>L2\n", "Line 11: .*quote"),
        (ARFF + "{0 Ely,2 41}\n", "Line 11: .*sparse"),
        (ARFF.replace("numeric", "relational"), "Line 5: .*'relational'"),
    ],
)
def test_errors_give_the_line_and_the_value(text, message):
    with pytest.raises(ValueError, match=message):
        read(text)


SEEDS = [
    CURRENT,
    OLD,
    ARFF,
    'x,ranking\n1.5,b>a=c\n2,"b>{a,c}"\n3,c>ab\n',
    "Rank these\nB;A;C;\nA;C;B;\n",
    "Title\n\nid;L1;L2\n007;1;2,0\n8;2nd;\n",
    "a\tb\tc\n1\t2\t3\n2\t1\t2\n",
    "id,Rank,,\n,a,b,c\n1,1,2,3\n2,3,,1\n",
    "rank1,rank2\na,b\nb,\n",
    "ranker,item,rank,age\nu,a,1,3\nu,b,2,3\nv,a,1,4\n",
    "winner,loser,count\na,b,1\nb,c,2\n",
    "left,right,winner\na,b,left\nb,c,tie\nc,a,a\n",
    "model,x,y\na,0.5,2\nb,,1\n",
    "x,L1,L2\n" + "".join(f"{i}.5,{i},2\n" for i in range(210)),
]
PIECES = [*",;\t\n\r\"'{}>=:#%@?\\[] 019aß\0é\u00a0\x1c\ufeff", "", "", "1e999", "9" * 40, "\n\n"]


def damage(text, rng):
    for _ in range(rng.integers(1, 5)):
        start = rng.integers(len(text) + 1)
        end = start + rng.choice([0, 0, 1, 1, 3, 12])
        text = text[:start] + PIECES[rng.integers(len(PIECES))] + text[end:]
    return text


@pytest.mark.parametrize("seed", SEEDS, ids=range(len(SEEDS)))
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_damage_gives_valid_ranks_or_our_own_error(seed, rng):
    for _ in range(100):
        text = damage(seed, rng)
        layout = rng.choice(
            [None, None, None, "order", "ranks", "positions", "pairs", "items", "lists"]
        )
        try:
            data = read(text, layout=layout, header=rng.random() < 0.9)
        except ValueError as error:
            problem = str(error)
        else:
            ranks = data.rankings
            assert ranks.astype(float).equals(ranks.rank(axis=1, method="dense")), text
            assert len(ranks) == len(data.features) == len(data.weights) > 0, text
            continue
        assert problem.startswith(("Line ", "The ", "A ", "Cannot tell", "No ", "Two ", "Several "))


def test_random_orderings_read_back(rng):
    ranks = rng.integers(1, 7, (1500, 12))
    names = np.array([f"item number {j}" for j in range(12)])
    ties = [[names[row == rank].tolist() for rank in np.unique(row)] for row in ranks]
    cells = [">".join(map("=".join, row)) for row in ties]
    cells += [">".join("{" + ",".join(tie) + "}" for tie in row) for row in ties]
    expected = [np.unique(row, return_inverse=True)[1] + 1 for row in ranks]
    data = read("ranking\n" + "".join(f'"{cell}"\n' for cell in cells))
    np.testing.assert_array_equal(data.rankings, expected * 2)


@pytest.mark.parametrize(
    "path",
    [b"permlearn._utils.memory\nTooLargeError", b"permlearn._utils.warn\nUnconnectedWarning"],
)
def test_errors_that_0_3_pickled_open_as_the_public_classes(path):
    error = pickle.loads(b"c" + path + b"\n(Vtoo much\ntR.")
    assert type(error) is getattr(exceptions, path.split()[1].decode())
    assert error.args == ("too much",)

"""Each layout's meaning, its detection and its errors."""

import io

import numpy as np
import pytest

from permlearn.io import read_rankings

nan = np.nan
TWO_RANKINGS = {"a": [2, 1], "b": [1, 3], "c": [3, 2]}
QUALTRICS = (
    "ResponseId,Q1_1,Q1_2,Q1_3,Q1_DO_1,Q1_DO_2,Q1_DO_3\n"
    "Response ID,Rank - a,Rank - b,Rank - c,Display Order a,Display Order b,Display Order c\n"
    + ",".join(['"{""ImportId"":""x""}"'] * 7)
    + "\nR_1,2,1,3,1,2,3\nR_2,1,3,2,3,2,1\n"
)
SURVEYMONKEY = "Respondent ID,Rank these,,,Town\n,a,b,c,Response\n11,2,1,3,Ely\n12,1,3,2,Rye\n"


def read(text, **options):
    return read_rankings(io.StringIO(text), **options)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("x,ranking\n1,b>a>c\n2,a>c>b\n", {}),
        ("ranking\nb > a > c\na>c>b\n", {}),
        ("Title\n\nchoice\nb>a>c\na>c>b\n", {}),
        ("Exported,today\nBy,me\n\nx,choice\n1,b>a>c\n2,a>c>b\n", {}),
        ("x,Rank these\n1,b;a;c;\n2,a;c;b;\n", {}),
        ("Rank these\nb;a;c;\na;c;b;\n", {}),
        ("p,q\nb>a>c,a>b\na>c>b,b>a\n", {"columns": "p"}),
        ("a,b,c\n2,1,3\n1,3,2\n", {}),
        (",a,b,c\n0,2,1,3\n1,1,3,2\n", {}),
        ("a,b,c\n2nd,1st,3rd\n1.0,Third,2nd choice\n", {}),
        ("a,b,c\n0.5,-1,70\n0,9,8\n", {"higher_is_better": False}),
        ("a,b,c,age\n2,1,3,40\n1,3,2,50\n", {"columns": ["a", " B", "c"]}),
        ("When,Rank [a],Rank [b],Rank [c]\nMon,2,1,3\nTue,1,3,2\n", {}),
        ("P [a],P [b],P [c],Q [a],Q [b]\n2,1,3,1,2\n1,3,2,1,2\n", {"columns": "P"}),
        (QUALTRICS, {}),
        (QUALTRICS, {"columns": "Q1"}),
        (SURVEYMONKEY, {}),
        (SURVEYMONKEY, {"columns": "Rank these"}),
        ("First name,1st choice,2nd choice,3rd choice\nJo,b,a,c\nAl,a,c,b\n", {}),
        ("rank1,rank2,rank3\nb,a,c\na,c,B.\n", {}),
        ("ranker,item,rank\nu,b,1\nU,a,2\nu,c,3\nv,a,1\nv,c,2\nv,b,3\n", {}),
        ("ranker,item,rank\nu,b,1\nu,a,2\nu,c,3\nU,a,1\nU,c,2\nU,b,3\n", {}),
        ("name,,r\nu,x,b>a>c\nv,y,a>c>b\n", {}),
        (",,a,b,c\nu,x,2,1,3\nv,y,1,3,2\n", {"columns": ["a", "b", "c"]}),
        ("rank3,rank1,rank2\nc,b,a\nb,a,c\n", {}),
        ("Pick [1st],Pick [2nd],Pick [3rd]\nb,a,c\na,c,b\n", {}),
        ("gold,silver,bronze\nb,a,c\na,c,b\n", {"layout": "positions"}),
        ("ranker,item,rank\nu,b,1\nv,b,3\nu,a,2\nv,a,1\nu,c,3\nv,c,2\n", {}),
        (
            "n,who,what\n1,u,b\n2,u,a\n3,u,c\n1,v,a\n2,v,c\n3,v,b\n",
            {"layout": "long", "columns": ["who", "what", "n"]},
        ),
    ],
)
def test_every_form_gives_the_same_ranks(text, options):
    data = read(text, **options)
    assert list(data.rankings.to_dict("list").items()) == list(TWO_RANKINGS.items())
    assert (data.rankings.dtypes == np.int64).all()
    assert data.weights.tolist() == [1.0, 1.0]
    assert data.features.index.equals(data.rankings.index)


@pytest.mark.parametrize(
    ("text", "items", "ranks"),
    [
        ('r\nb>a=c\n"b>{a, c}"\n"{a,b}>c"\n', "a b c", [[2, 1, 2], [2, 1, 2], [1, 1, 2]]),
        ("r\nb>{a,c}\nb>a>c\n", "a b c", [[2, 1, 2], [2, 1, 3]]),
        ("x,r\n1,L10>L2\n2,\n3,L2\n", "L2 L10", [[2, 1], [nan, nan], [1, nan]]),
        ("r\nTEA>NA\nNA>Tea\nTea>NA\n", "NA Tea", [[2, 1], [1, 2], [2, 1]]),
        ("r\nc>ab\nb>a>c\n", "a b c", [[2, 2, 1], [2, 1, 3]]),
        ("r\nc>ab\nb>a\n", "a ab b c", [[nan, 2, nan, 1], [2, nan, 1, nan]]),
        ("r\nNY>LA\nLA>NY\n", "LA NY", [[2, 1], [1, 2]]),
        ("a,b,c\n1,NA,2\n?,N/A,1\n1,1,3\n", "a b c", [[1, nan, 2], [nan, nan, 1], [1, 1, 2]]),
        ("A1,A2,L2,L1\n1,2,1,2\n", "L1 L2", [[2, 1]]),
        ("rank1,rank2,rank3\nNA,,b\nb,a,\n", "a b", [[nan, 1], [2, 1]]),
        ("Made,today\nBy,me\n\nrank1,rank2\nb,a\n", "a b", [[2, 1]]),
        ("Made,today\nBy,me\n\na,b\n2,1\n", "a b", [[2, 1]]),
        ("0,1\n2,1\n1,2\n", "0 1", [[2, 1], [1, 2]]),
    ],
)
def test_ties_gaps_and_names(text, items, ranks):
    rankings = read(text).rankings
    assert list(rankings.columns) == items.split()
    np.testing.assert_array_equal(rankings, ranks)


def test_a_comma_outside_braces_is_part_of_a_name():
    assert list(read('r\n"Lee, A>Kay, B"\n').rankings.columns) == ["Kay, B", "Lee, A"]


def test_a_prefix_takes_the_numbered_columns_only():
    data = read("Q1_1,Q1_2,Q1_DO_1,Q10_1\n2,1,1,1\n", columns="Q1")
    assert list(data.rankings.columns) == ["Q1_1", "Q1_2"]


def test_numbered_places_are_read_as_told():
    text = "rank1,rank2,rank3\n2,3,1\n"
    assert read(text, layout="ranks").rankings.to_numpy().tolist() == [[2, 3, 1]]
    assert read(text, layout="positions").rankings.to_numpy().tolist() == [[3, 1, 2]]


def test_unranked_last():
    rankings = read("r\na>b>c\nc\n", unranked="last").rankings
    assert rankings.to_numpy().tolist() == [[1, 2, 3], [2, 2, 1]]


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("r\nb>a>B\n", 2),
        ("rank1,rank2,rank3\nb,a,b\n", 2),
        ("ranker,item,rank\nu,b,2\nu,a,2\nu,b,1\n", 4),
    ],
)
def test_an_item_named_twice(text, line):
    with pytest.raises(ValueError, match=f"Line {line}: .*'b'.*duplicates=\"first\""):
        read(text)
    assert read(text, duplicates="first").rankings.to_numpy().tolist() == [[2, 1]]


def test_long_tables_keep_what_describes_a_ranker():
    data = read("ranker,item,rank,age,price\n007,a,1,30,5\n007,b,2,,6\n002,b,1,40,6\n002,a,,40,5\n")
    assert data.features.to_dict("index") == {"007": {"age": 30}, "002": {"age": 40}}
    np.testing.assert_array_equal(data.rankings, [[1, 2], [nan, 1]])


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("rank1,rank2\n2,1\n", {}, 'layout="positions".*layout="ranks"'),
        ("rank1,rank2\n2,1\n", {"columns": "rank"}, 'layout="ranks".*layout="positions"'),
        ("p,q\na>b,b>a\n", {}, r"columns=\['p'\]\n  columns=\['q'\]"),
        ("u,i,rank\n1,1,1\n", {"columns": ["u", "i", "rank"]}, 'layout="long"'),
        ("u,i,r\nx,a,1\n", {"layout": "long"}, "needs columns="),
        ("a,b,c,sex\n1,2,3,1\n3,1,2,2\n2,3,1,1\n", {}, "look like the ranking.*columns="),
        ("a,b,age\n1,2,40\n", {}, "line 2 .*40.*columns="),
        ("id,a,b\n1,2,3\n", {}, "'id'.*columns="),
        ("1,2,3\n2,1,3\n", {}, "header .* looks like a ranking"),
        ("a>b>c\nb>a>c\n", {}, "header .* looks like a ranking"),
        ("a,b\nb,a\n", {"layout": "positions"}, "header .* looks like a ranking"),
        ("L1,L2\n1,2\n\n2,x\n1,2\n", {}, "Line 4: 'x' in column 'L2' is not a rank"),
        ("x,r\n1,b>{a,c}\n2,a>b>c\n", {}, "Line 2 has 3 cells.*put quotes"),
        ("rank1,rank2\na,b,c\nb,a,c\n", {}, "Line 2 has 3 cells"),
        ("L1,L2\n1,inf\n", {}, "Line 2: 'inf'"),
        ("a,A\n1,2\n", {}, "names an item twice"),
        ("who,L1,L2\nu,1,2\nv,1,2\nTotal,2,4\n", {}, "Line 4: 'Total'"),
        ("x,r\n(kg),(text)\n1,a>b\n2,b>a\n", {}, r"Line 2: '\(text\)'"),
        ("x,L1,L2\nkg,,\n1,1,2\n", {}, "Line 2: 'kg'"),
        ("L1,L2\n1,#REF!\n", {}, "Line 2: '#REF!'"),
        ("r\na>b\nb>a\nb<a\n", {"layout": "order"}, "Line 4: 'b<a'"),
        ("r\na<b\nb<a\n", {"layout": "order"}, "Line 2: 'a<b'"),
        ("ranker,item,rank\nu,a,1\nu,,2\n", {}, "Line 3: .* is empty"),
        ("a,b\n1,2\n", {"columns": ["a", "z"]}, "no column 'z'"),
        ("a,b\n1,2\n", {"columns": "z"}, "starts with 'z'"),
        ("a,b\n1,2\n", {"columns": ["a"], "layout": "ranks"}, "at least two items"),
        ("a,b\n1,2\n", {"layout": "rank"}, "layout must be one of"),
        ("a,b\n1,2\n", {"layout": "preflib"}, 'does not fit layout="preflib"'),
    ],
)
def test_refusals_name_the_cause(text, options, message):
    with pytest.raises(ValueError, match=message):
        read(text, **options)


@pytest.mark.parametrize("cell", ["a>>b", ">a", "a>=b", "{a,b", "a}", "{a>b}", "{a}b", "{{a}}"])
def test_malformed_orderings(cell):
    with pytest.raises(ValueError, match=r"Line 3: .* is not an ordering"):
        read(f'ranking\na>b\n"{cell}"\nb>a\n')


def test_a_table_too_large_for_memory_is_refused(monkeypatch):
    monkeypatch.setattr("permlearn._utils.memory.available_memory", lambda: 10**8)
    text = "r\n" + "".join(f"a{i}>b{i}\n" for i in range(3000))
    with pytest.raises(ValueError, match=r"3,000 rankings of 6,000 items needs 0\.4 GB"):
        read(text)


def test_a_choice_that_was_moved_away_from_its_question_is_refused():
    lines = (",".join(line.split(",")[::-1]) for line in SURVEYMONKEY.splitlines())
    with pytest.raises(ValueError, match="Line 2: the choice 'c' has no question"):
        read("\n".join(lines))


@pytest.mark.parametrize("item", ["1917", "Top Gun 2", "First", "Other (please specify)"])
def test_an_item_that_looks_like_a_place_stays_an_item(item):
    data = read(f"T,Rank films [Dune],Rank films [{item}],Rank films [Alien]\nmon,2,1,3\n")
    assert data.rankings.to_dict("list") == {"Dune": [2], item: [1], "Alien": [3]}


@pytest.mark.parametrize("code", [-99, 0, 10])
def test_a_value_that_is_no_rank_stops_until_it_is_called_missing(code):
    text = f"id,Q [a],Q [b],Q [c]\n1,1,2,3\n2,1,2,{code}\n"
    for layout in (None, "ranks"):
        with pytest.raises(ValueError, match=rf"[Ll]ine 3.*{code}.*no rank of 3 items.*missing="):
            read(text, layout=layout)
    assert read(text, missing=code).rankings.isna().sum().tolist() == [0, 0, 1]


def test_a_place_without_a_number_is_not_lost():
    text = "First choice,Second choice,Last choice\na,b,c\nc,a,b\n"
    with pytest.raises(ValueError, match="'Last choice' looks like another place"):
        read(text)
    places = ["First choice", "Second choice", "Last choice"]
    assert read(text, columns=places).rankings.c.tolist() == [3, 1]


@pytest.mark.parametrize("tie", ["b~c", "(b,c)"])
def test_a_tie_in_another_notation_is_no_new_item(tie):
    with pytest.raises(ValueError, match="not written as an ordering"):
        read(f'ranking\nb>a>c\n"a>{tie}"\n')


@pytest.mark.parametrize(
    ("row", "expected"),
    [("2,1,2", [2, 1, 2]), ("3,1,1", [2, 1, 1]), ("3,,2", [2, nan, 1]), ("2,,1", [2, nan, 1])],
)
def test_ranks_come_back_dense(row, expected):
    rankings = read(f"L1,L2,L3\n1,2,3\n{row}\n").rankings
    np.testing.assert_array_equal(rankings, [[1, 2, 3], expected])
    assert rankings.to_numpy().dtype == np.array(expected).dtype

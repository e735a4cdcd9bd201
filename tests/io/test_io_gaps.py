"""Marks for "no answer" where a name is expected, and columns that are no items."""

from io import StringIO

import pytest

from permlearn.io import read_rankings
from permlearn.rankings import to_orderings


@pytest.mark.parametrize("mark", ["N/A", "n/a", "-", "?", "NA", "NULL", "nan"])
@pytest.mark.parametrize(
    ("text", "layout"),
    [
        ("rank1,rank2,rank3\na,b,@\nb,@,@\n@,@,@\n", None),
        ("x,y,z\na,b,@\nb,@,@\n@,@,@\n", "lists"),
        ("id,ranking\n1,a>b\n2,b\n3,@\n", None),
    ],
)
def test_a_mark_is_no_item(text, layout, mark):
    data = read_rankings(StringIO(text.replace("@", mark)), layout=layout, unranked="unknown")
    assert list(data.rankings) == ["a", "b"]
    assert to_orderings(data.rankings) == [["a", "b"], ["b"], []]


@pytest.mark.parametrize(
    "text", ["rank1,rank2\nEU,NA\nUK,EU\n" + "NA,UK\n" * 3, "ranking\nEU>NA\nUK>NA\n"]
)
def test_na_is_an_item_where_it_is_used_as_one(text):
    assert list(read_rankings(StringIO(text)).rankings) == ["EU", "NA", "UK"]


def test_items_may_be_separated_by_commas_if_the_layout_is_given():
    data = read_rankings(StringIO('order\n"b c, a"\n"a,b c"\n'), layout="order")
    assert to_orderings(data.rankings) == [["b c", "a"], ["a", "b c"]]
    data = read_rankings(StringIO("shown,best,worst\na;b;c,c,a\n"), layout="best_worst")
    assert to_orderings(data.rankings) == [["c", "b", "a"]]


def test_the_size_of_a_data_set_is_no_method():
    text = "dataset,size,svm,knn\na,150,0.9,0.8\nb,2000,0.7,0.75\nc,569,1,0.95\n"
    with pytest.raises(ValueError, match=r"'size'.*may not be an item"):
        read_rankings(StringIO(text), higher_is_better=True)
    data = read_rankings(StringIO(text), higher_is_better=True, columns=["svm", "knn"])
    assert data.rankings["svm"].tolist() == [1, 2, 1]

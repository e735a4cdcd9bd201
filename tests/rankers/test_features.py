"""The forms of features that the rankers read."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array

from permlearn import AutoLabelRanker, distributed
from permlearn._tables.encoder import FeatureEncoder, Treatment
from permlearn.datasets import make_label_ranking

DAYS = pd.date_range("2020-01-01", periods=200)
ZONES = ["UTC", "Asia/Tokyo", "America/Lima"]
DATES = {
    "date": DAYS.date,
    "period": DAYS.to_period("D"),
    "period objects": DAYS.to_period("D").astype(object),
    "zones": [day.tz_localize("UTC").tz_convert(ZONES[n % 3]) for n, day in enumerate(DAYS)],
    "date32": pd.array(DAYS.date, pd.ArrowDtype(pa.date32())),
    "timestamp": pd.array(DAYS, pd.ArrowDtype(pa.timestamp("us"))),
    "duration": pd.array(DAYS - DAYS[0], pd.ArrowDtype(pa.duration("us"))),
    "timedelta": pd.Series(list((DAYS - DAYS[0]).to_pytimedelta()), dtype=object),
}


@pytest.mark.parametrize("dates", DATES.values(), ids=DATES)
def test_every_kind_of_date_is_a_number(dates):
    tables = (pd.DataFrame({"day": days}) for days in (dates, DAYS))
    gap = pd.Series(np.arange(200) == 7)
    tables = [table.mask(gap, axis=0) for table in tables]
    encoded = (FeatureEncoder().fit(t, np.ones(200), Treatment(scale=True)) for t in tables)
    assert_allclose(*encoded, atol=1e-9)


def test_dates_generalise():
    table = pd.DataFrame({"day": DAYS.date})
    Y = np.repeat([[1, 2], [2, 1]], 100, axis=0)
    ranker = AutoLabelRanker(random_state=0).fit(table[::2], Y[::2])
    assert ranker.score(table[1::2], Y[1::2]) > 0.95
    with pytest.raises(ValueError, match="'soon' in row 1, column 'day', where a date"):
        ranker.predict(pd.DataFrame({"day": ["2020-02-01", "soon"]}))


def test_arrow_polars_sparse_and_masked_features_read_as_a_frame_does():
    X, Y = make_label_ranking(40, 2, 3, random_state=0)
    gaps = np.where(X > 1, np.nan, X)
    columns = {"u": gaps[:, 0], "v": gaps[:, 1]}
    forms = (
        gaps,
        pa.table(columns),
        pl.DataFrame(columns),
        csr_array(gaps),
        np.ma.array(X, mask=X > 1),
    )
    first, *others = (AutoLabelRanker(random_state=0).fit(f, Y).predict_pairwise(f) for f in forms)
    assert_allclose(others, [first] * 4)


@pytest.mark.parametrize(
    "cells",
    [[True, False, None, False], [1, 2.5, None, 2.5], [*DAYS.date[[0, 9]], None, DAYS.date[9]]],
)
def test_objects_that_dask_turns_into_text(cells):
    X = pd.DataFrame({"b": cells * 10}, dtype=object)
    ranker = AutoLabelRanker(random_state=0).fit(X, [[1, 2], [2, 1]] * 20)
    found = distributed.predict(ranker, dd.from_pandas(X, 2)).compute(scheduler="sync")
    assert_array_equal(found, ranker.predict(X))


@pytest.mark.parametrize("as_frame", [False, True])
def test_one_row_gets_what_it_gets_in_a_batch(ranker, as_frame):
    X, Y = make_label_ranking(80, 3, 4, random_state=0)
    if as_frame:
        X = pd.DataFrame(X, columns=list("uvw")).round().astype({"u": int})
    batch = ranker.fit(X, Y).predict_pairwise(X)
    assert_allclose([ranker.predict_pairwise(X[at : at + 1])[0] for at in range(9)], batch[:9])
    if as_frame:
        with pytest.raises(ValueError, match="feature names"):
            ranker.predict(X[list("wvu")][:1])

"""Turns a table with text, dates, vectors and gaps into features that a regressor can take."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.utils import check_array

from permlearn._stored.format import Part
from permlearn._tables import scaling
from permlearn._tables.categories import Categories
from permlearn._tables.cells import Cells
from permlearn._tables.columns import labels_of, read_numbers
from permlearn._tables.headings import may_number_rows, says_identifier
from permlearn._tables.kinds import CATEGORY, DATE, IDENTIFIER, NUMBER, Kind, find_kind
from permlearn._tables.rows import DistinctRows, distinct_rows
from permlearn._utils.memory import require_memory
from permlearn._utils.params import are_counts
from permlearn._utils.sums import sum_by
from permlearn._utils.tables import UNLABELLED, as_pandas, take_rows, without_masks
from permlearn._utils.text import listed
from permlearn._utils.typing import Floats, Ints, Mask

# With `tames_outliers`, a value beyond this many standard deviations is compressed logarithmically.
_LINEAR_RANGE = 4
# Spreads within this ratio are left alone: the data came standardised, or in one unit.
_EVEN_SPREADS = 2
# Past this ratio of the largest spread to the lower quartile, standardising is the likelier choice.
_UNEVEN_SPREADS = 10
# The spread of a 0/1 column is at most this. Each column of categories counts as one of those.
_CATEGORY_SPREAD = 0.5
_MEDIAN_ROWS = 2000
# scale="auto" compares the two choices on this many rows.
_COMPARED_ROWS = 500
# Peak bytes for each number that is read, while the encoder is fitted.
_BYTES_PER_NUMBER = 40

ScaleTest = Callable[[Ints, Floats, Floats], float]
"""Takes each row's index in a sample, or −1, and the sample's raw and standardised features.

Returns by how many standard errors the standardised ones predict better.
"""


class Treatment(NamedTuple):
    scale: bool | Literal["auto"] = False
    keeps_zero: bool = False
    """Scale without centring, for kernels that need positive features."""
    keeps_gaps: bool = False
    keeps_strays: bool = False
    tames_outliers: bool = False


class FeatureEncoder(Part, stored_as="encoder"):
    """Works in two steps, so that only the second has to be done in chunks.

    `read` gives each row's numbers, with NaN for gaps, followed by its categories' codes. `encode`
    makes features of those: the numbers, filled and scaled, then indicators of gaps, then one-hot
    columns.
    """

    kinds: list[str]
    formats: dict[int, Any]
    """For the columns whose type does not say how to read them."""
    categories: dict[int, Categories]
    booleans: Sequence[int] = ()
    """The columns of true and false."""
    limits: Floats | None = None
    medians: Floats | None = None
    flagged: Ints
    """The numbers that have an indicator for gaps."""
    centres: Floats | None = None
    spreads: Floats | None = None
    tames_outliers: bool

    def fit(
        self,
        table: pd.DataFrame,
        weights: Floats,
        treatment: Treatment,
        scale_test: ScaleTest | None = None,
    ) -> Floats:
        """Fit on rows of positive weight, and return their features. A weight of n is n copies."""
        self._learn_columns(table, weights)
        what = f"Encoding {len(table):,} rows of {self.n_read:,} features"
        alternative = "Keep fewer, or pass a sparse matrix."
        require_memory(_BYTES_PER_NUMBER * len(table) * self.n_read, what, alternative)
        values = self.read(table, is_new=False)
        distinct = distinct_rows(values, weights)
        numbers = values[:, : len(self.owners)]
        if len(distinct.firsts) < len(values):
            numbers = take_rows(numbers, distinct.firsts)
        summary = scaling.summarize(numbers, distinct.weights)
        if (summary.low == -np.inf).any() or (summary.high == np.inf).any():
            self.read(table)  # This names the bad cell.
        self.tames_outliers = False
        self.flagged = np.empty(0, int)
        if not treatment.keeps_strays:
            self.limits = scaling.find_limits(numbers, distinct.weights, summary)
        if not treatment.keeps_gaps:
            sample = distinct.sample(_MEDIAN_ROWS)
            self.medians = scaling.medians(take_rows(numbers, sample), distinct.weights[sample])
            has_gaps = np.flatnonzero(summary.n_gaps)
            # One indicator serves all the numbers of a vector.
            self.flagged = has_gaps[np.unique(self.owners[has_gaps], return_index=True)[1]]
        if treatment.scale:
            if self.limits is not None or len(self.flagged):
                summary = scaling.summarize(self._filled(numbers), distinct.weights)
            self._fit_scale(values, distinct, summary, treatment, scale_test)
        self.tames_outliers = treatment.tames_outliers
        changes = self.limits is not None or self.spreads is not None or len(self.flagged)
        return self.encode(values) if changes or self.categories else values

    @cached_property
    def owners(self) -> Ints:
        """The column of the table that each number comes from."""
        widths = [
            0 if kind in (CATEGORY, IDENTIFIER) else getattr(self.formats.get(at), "width", 1)
            for at, kind in enumerate(self.kinds)
        ]
        return np.repeat(np.arange(len(widths)), widths)

    @property
    def n_read(self) -> int:
        return len(self.owners) + len(self.categories)

    @cached_property
    def reads_only_numbers(self) -> bool:
        """Whether `read` would leave a table of finite numbers as it is."""
        return bool(self._holds_one_number.all())

    @property
    def is_ignored(self) -> Mask:
        return np.array([kind == IDENTIFIER for kind in self.kinds])

    def read(self, table: pd.DataFrame, is_new: bool = True) -> Floats:
        """In training, the caller looks for infinite numbers."""
        is_plain = _are_plain(table) & self._holds_one_number
        block = (table if is_plain.all() else table.loc[:, is_plain]).to_numpy(float)
        if is_new and np.isinf(block).any():
            is_plain[:] = False  # Reading the columns one by one names the bad cell.
            block = block[:, :0]
        if is_plain.all():
            return np.ascontiguousarray(block)
        values = np.empty((len(table), self.n_read))
        values[:, np.flatnonzero(is_plain[self.owners])] = block
        code_columns = dict(zip(self.categories, range(len(self.owners), self.n_read), strict=True))
        for at in np.flatnonzero(~is_plain & ~self.is_ignored).tolist():
            cells = Cells(table.iloc[:, at])
            numbers = None
            if self.kinds[at] != CATEGORY:
                numbers = read_numbers(cells, self.kinds[at], self.formats.get(at), is_new)
                values[:, np.flatnonzero(self.owners == at)] = numbers.reshape(len(table), -1)
            if at in self.categories:
                codes, labels = labels_of(cells, numbers)
                values[:, code_columns[at]] = self.categories[at].find(labels)[codes]
        return values

    def encode(self, values: Floats) -> Floats:
        numbers = self._filled(values[:, : len(self.owners)])
        if self.centres is not None and self.spreads is not None:
            numbers = (numbers - self.centres) / self.spreads
        if self.tames_outliers:
            inside = numbers.clip(-_LINEAR_RANGE, _LINEAR_RANGE)
            numbers = inside + np.sign(numbers) * np.log1p(abs(numbers - inside))
        blocks = [
            values[:, [column]] == np.arange(categories.width)
            for column, categories in enumerate(self.categories.values(), len(self.owners))
        ]
        features = np.hstack([numbers, *blocks]) if blocks else numbers
        # Models of format 3 could be fitted on nothing but identifiers, as on a constant.
        return features if features.shape[1] else np.zeros((len(values), 1))

    def sources(self) -> Ints:
        """The column of the table that each feature comes from."""
        widths = [categories.width for categories in self.categories.values()]
        one_hot = np.repeat(np.array(list(self.categories), int), widths)
        return np.concatenate([self.owners, self.owners[self.flagged], one_hot])

    def dtypes(self) -> list[type]:
        """What each column of new rows must be. Where this says `object`, text will do."""
        is_number = [
            kind == NUMBER and at not in self.formats for at, kind in enumerate(self.kinds)
        ]
        dtypes: list[type] = [float if one else object for one in is_number]
        for at in self.booleans:
            dtypes[at] = bool
        return dtypes

    def feature_names(self, names: list[Any]) -> list[str]:
        """A name for each feature, given those of the table's columns."""
        starts = np.searchsorted(self.owners, self.owners)
        widths = np.bincount(self.owners)[self.owners]
        features = [
            names[owner] if widths[at] == 1 else f"{names[owner]}[{at - starts[at]}]"
            for at, owner in enumerate(self.owners)
        ]
        features += [f"{names[owner]}[missing]" for owner in self.owners[self.flagged]]
        for at, categories in self.categories.items():
            features += [f"{names[at]}[{label}]" for label in categories.labels()]
        return features

    @cached_property
    def _holds_one_number(self) -> Mask:
        kinds = enumerate(self.kinds)
        return np.array([kind in (NUMBER, DATE) and at not in self.formats for at, kind in kinds])

    def _learn_columns(self, table: pd.DataFrame, weights: Floats) -> None:
        self.kinds = []
        self.formats = {}
        self.categories = {}
        self.booleans = [at for at, dtype in enumerate(table.dtypes.tolist()) if dtype.kind == "b"]
        for at, (kind, cells) in enumerate(find_kinds(table, weights)):
            self.kinds.append(kind.name)
            if kind.format is not None:
                self.formats[at] = kind.format
            if kind.has_labels and cells is not None:
                numbers = None if kind.format is None else cells.read(kind.format.read)
                codes, labels = labels_of(cells, numbers)
                categories = Categories.learn(labels, sum_by(codes, weights, len(labels)))
                if numbers is None or categories.names.names != [""]:
                    self.categories[at] = categories
        if self.is_ignored.all():
            raise ValueError(
                f"X has nothing to learn from: {listed(list(map(repr, table.columns)))} can only "
                "identify rows, as nearly all the values differ. Add a column that says something "
                "about each row."
            )

    def _filled(self, numbers: Floats) -> Floats:
        if self.limits is not None:
            numbers = numbers.clip(*self.limits)
        if self.medians is None:
            return numbers
        is_gap = np.isnan(numbers)
        if not (len(self.flagged) or np.count_nonzero(is_gap)):
            return numbers
        return np.hstack([np.where(is_gap, self.medians, numbers), is_gap[:, self.flagged]])

    def _fit_scale(
        self,
        values: Floats,
        distinct: DistinctRows,
        summary: scaling.Summary,
        treatment: Treatment,
        scale_test: ScaleTest | None,
    ) -> None:
        n_numbers = len(self.owners)
        *_, centres, spreads = summary
        spreads[:n_numbers] = scaling.pooled_spreads(spreads[:n_numbers], self.owners)
        compared = self._spreads_of_columns(spreads)
        if treatment.scale == "auto" and compared.max() <= _EVEN_SPREADS * compared.min():
            return
        # Standardising the indicator of a rare gap would turn it into a huge distance.
        if not treatment.tames_outliers:
            spreads[n_numbers:] = 1
        sampled = distinct.sample(_COMPARED_ROWS)
        sample = values[distinct.firsts[sampled]]
        raw = self.encode(sample)
        self.centres = np.zeros(len(centres)) if treatment.keeps_zero else centres
        self.spreads = np.where(spreads > 0, spreads, 1)
        if treatment.scale != "auto":
            return
        assert scale_test is not None
        in_sample = np.full(len(distinct.firsts), -1)
        in_sample[sampled] = np.arange(len(sampled))
        gain = scale_test(in_sample[distinct.numbers], raw, self.encode(sample))
        # The spreads suggest a choice, which held-out error overrules by one standard error.
        is_uneven = compared.max() > _UNEVEN_SPREADS * np.quantile(compared, 0.25, method="lower")
        if gain < (-1 if is_uneven else 1):
            self.centres = None
            self.spreads = None

    def _spreads_of_columns(self, spreads: Floats) -> Floats:
        """One spread for each column that varies."""
        of_numbers = spreads[np.unique(self.owners, return_index=True)[1]]
        n_varied = sum(categories.width > 1 for categories in self.categories.values())
        compared = np.append(of_numbers[of_numbers > 0], np.full(n_varied, _CATEGORY_SPREAD))
        return compared if len(compared) else np.ones(1)


def find_kinds(table: pd.DataFrame, weights: Floats) -> list[tuple[Kind, Cells | None]]:
    """Each column's kind, and its cells unless they are plain numbers."""
    observations = weights if are_counts(weights) else None
    may_identify = not table.attrs.get(UNLABELLED)
    number = Kind(NUMBER)
    found: list[tuple[Kind, Cells | None]] = []
    for at, (name, is_plain) in enumerate(zip(table.columns, _are_plain(table), strict=True)):
        is_suspect = isinstance(name, str) and (says_identifier(name) or may_number_rows(name))
        if is_plain and not is_suspect:
            found.append((number, None))
        else:
            cells = Cells(table.iloc[:, at], observations)
            found.append((find_kind(cells, may_identify), cells))
    return found


def as_table(X: Any) -> pd.DataFrame:
    """Any two-dimensional features as a frame, with each column's own type."""
    X = without_masks(as_pandas(X, exact=True))
    if issparse(X):
        what = f"Making features of shape {X.shape} dense"
        require_memory(16 * math.prod(X.shape), what, "The ridge and kNN rankers keep them sparse.")
        X = X.toarray()
    if not isinstance(X, pd.DataFrame):
        # A list that mixes text and numbers would otherwise become all text.
        cells = np.array(X, dtype=object) if isinstance(X, list | tuple) else X
        is_matrix = type(cells) is np.ndarray and cells.ndim == 2 and cells.dtype == float
        if not (is_matrix and cells.size):
            cells = check_array(cells, dtype=None, ensure_all_finite=False, input_name="X")
        X = pd.DataFrame(cells, copy=False)
        X.attrs[UNLABELLED] = True
    if 0 in X.shape:
        raise ValueError(f"X needs at least one row and one feature; got shape {X.shape}.")
    return X


def _are_plain(table: pd.DataFrame) -> Mask:
    """Which columns are NumPy numbers, and can be read in one block."""
    dtypes = table.dtypes.tolist()
    return np.array([isinstance(dtype, np.dtype) and dtype.kind in "fiub" for dtype in dtypes])

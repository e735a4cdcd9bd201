"""The one feature step of the rankers: a table with text, dates and gaps becomes numbers."""

import math
from collections import Counter
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.utils import check_array

from permlearn._label_ranking import columns
from permlearn._label_ranking.row_weights import distinct_rows
from permlearn._stored.format import Part
from permlearn._utils.memory import require_memory
from permlearn._utils.names import name_key
from permlearn._utils.params import are_counts
from permlearn._utils.tables import as_pandas, without_masks
from permlearn._utils.typing import Array, Floats, Ints, Mask

_MOST_CATEGORIES = 50
# Labels up to this length keep their case, which may matter, as in the genotypes "AA" and "Aa".
_LONGEST_CODE = 2
# With `tames_outliers`, a value beyond this many standard deviations is compressed logarithmically.
_LINEAR_RANGE = 4
# scale="auto" standardises if the largest spread is this many times the spreads' lower quartile.
_UNEVEN_SPREADS = 10
# The spread of a 0/1 column is at most this. Each text column counts as one of those.
_CATEGORY_SPREAD = 0.5
_MEDIAN_ROWS = 20_000


class Treatment(NamedTuple):
    scale: bool | Literal["auto"] = False
    keeps_zero: bool = False
    """Scale without centring, for kernels that need positive features."""
    keeps_gaps: bool = False
    tames_outliers: bool = False


class FeatureEncoder(Part, stored_as="encoder"):
    """Encodes a table as its numeric columns, missing-value indicators, and one-hot categories.

    Missing numbers are imputed by the median. Identifier columns are dropped.
    """

    is_number: Mask
    is_date: Mask
    is_text: Mask
    formats: dict[int, str]
    """For the columns that write dates or amounts as text in a form of their own."""
    medians: Floats | None
    flagged: Ints
    centres: Floats | None
    spreads: Floats | None
    categories: list[dict[str, int]]
    """For each text column, the one-hot column of each label."""

    def __init__(self, table: pd.DataFrame, weights: Floats, treatment: Treatment) -> None:
        """Fit on rows of positive weight. A weight of n acts as n copies of its row."""
        self.tames_outliers = treatment.tames_outliers
        self._find_kinds(table, weights > 1 if are_counts(weights) else np.zeros(len(table), bool))
        numbers, texts = self._split(table)
        self.categories = [_categories(*text, weights) for text in texts]
        for at, column in enumerate(np.flatnonzero(self.is_text)):
            if self.is_number[column] and set(self.categories[at]) == {""}:
                self.categories[at] = {}  # The column holds only numbers, written as text.

        rows, totals = distinct_rows([numbers, *(codes for codes, _ in texts)], weights)
        numbers = numbers[rows]
        self.medians, self.flagged = None, np.empty(0, int)
        if not treatment.keeps_gaps:
            self.medians = _medians(numbers[:_MEDIAN_ROWS], totals[:_MEDIAN_ROWS])
            self.flagged = np.flatnonzero(np.isnan(numbers).any(axis=0))
        self.centres = self.spreads = None
        if treatment.scale:
            self._fit_scale(self._filled(numbers), totals, treatment)

    @property
    def is_ignored(self) -> Mask:
        return ~self.is_number & ~self.is_text

    def transform(self, table: pd.DataFrame) -> Floats:
        numbers, texts = self._split(table)
        numbers = self._filled(numbers)
        if self.centres is not None and self.spreads is not None:
            numbers = (numbers - self.centres) / self.spreads
        if self.tames_outliers:
            inside = numbers.clip(-_LINEAR_RANGE, _LINEAR_RANGE)
            numbers = inside + np.sign(numbers) * np.log1p(abs(numbers - inside))
        blocks = [
            _one_hot(*text, slots) for text, slots in zip(texts, self.categories, strict=True)
        ]
        features = np.hstack([numbers, *blocks]) if blocks else numbers
        # If every column is an identifier, one constant feature gives a constant prediction.
        return features if features.shape[1] else np.zeros((len(table), 1))

    def sources(self) -> Ints:
        """The column of the table that each feature comes from."""
        numbers, widths = np.flatnonzero(self.is_number), list(map(_width, self.categories))
        texts = np.repeat(np.flatnonzero(self.is_text), widths)
        return np.concatenate([numbers, numbers[self.flagged], texts])

    def added_names(self, names: list[Any]) -> list[str]:
        """The names of the indicator and one-hot columns, given the table's own names."""
        numbers = np.flatnonzero(self.is_number)
        added = [f"{names[at]}[missing]" for at in numbers[self.flagged]]
        for at, slots in zip(np.flatnonzero(self.is_text), self.categories, strict=True):
            labels = {slot: label or "missing" for label, slot in reversed(slots.items())}
            labels[_MOST_CATEGORIES - 1] = "other"
            added += [f"{names[at]}[{labels[slot]}]" for slot in range(_width(slots))]
        return added

    def _find_kinds(self, table: pd.DataFrame, is_repeated: Mask) -> None:
        is_plain = _are_plain(table)
        kinds = np.tile([True, False, False], (table.shape[1], 1))
        self.formats = {}
        for at, name in enumerate(table.columns):
            if not is_plain[at]:
                if found := columns.text_format(table.iloc[:, at]):
                    self.formats[at] = found
                kinds[at] = columns.kind_of(columns.in_plain_text(table.iloc[:, at], found))
            if (kinds[at, 0] and not columns.names_rows(name)) or kinds[at, 1]:
                continue
            column = table.iloc[:, at]
            if not column[is_repeated].notna().any() and columns.is_identifier(
                column, kinds[at, 0]
            ):
                kinds[at] = False
        self.is_number, self.is_date, self.is_text = kinds.T.copy()

    def _split(self, table: pd.DataFrame) -> tuple[Floats, list[tuple[Ints, list[str]]]]:
        is_plain = _are_plain(table) & self.is_number & ~self.is_text
        block = (table if is_plain.all() else table.loc[:, is_plain]).to_numpy(float)
        if np.isinf(block).any():
            at = np.flatnonzero(is_plain)[np.isinf(block).any(axis=0).argmax()]
            # This raises an error that names the bad cell.
            columns.require_numbers(table.columns[at], table.iloc[:, at], False)
        if is_plain.all():
            return np.ascontiguousarray(block), []
        numbers, texts = np.empty((len(table), self.is_number.sum())), []
        slots = self.is_number.cumsum() - 1
        numbers[:, slots[is_plain]] = block
        for at in np.flatnonzero(~is_plain & ~self.is_ignored):
            column = columns.in_plain_text(table.iloc[:, at], self.formats.get(int(at)))
            is_date = bool(self.is_date[at])
            if not self.is_text[at]:
                numbers[:, slots[at]] = columns.require_numbers(table.columns[at], column, is_date)
                continue
            if self.is_number[at]:
                numbers[:, slots[at]] = columns.numbers_among(column, is_date)
                column = column.astype(object).where(np.isnan(numbers[:, slots[at]]))
            texts.append(columns.labels_of(column))
        return numbers, texts

    def _filled(self, numbers: Floats) -> Floats:
        if self.medians is None or not ((is_gap := np.isnan(numbers)).any() or len(self.flagged)):
            return numbers
        return np.hstack([np.where(is_gap, self.medians, numbers), is_gap[:, self.flagged]])

    def _fit_scale(self, numbers: Floats, weights: Floats, treatment: Treatment) -> None:
        centres, spreads = moments(numbers, weights)
        n_numbers = self.is_number.sum()
        if treatment.scale == "auto":
            n_texts = sum(_width(slots) > 1 for slots in self.categories)
            actual = np.append(spreads[:n_numbers], [_CATEGORY_SPREAD] * n_texts)
            actual = actual[actual > 0]
            quartile = np.quantile(actual, 0.25, method="lower") if len(actual) else 0
            if actual.max(initial=0) <= _UNEVEN_SPREADS * quartile:
                return
        # Standardising the indicator of a rare gap would turn it into a huge distance.
        if not treatment.tames_outliers:
            spreads[n_numbers:] = 1
        self.centres = np.zeros(len(centres)) if treatment.keeps_zero else centres
        self.spreads = np.where(spreads > 0, spreads, 1)


def find_identifiers(table: pd.DataFrame, weights: Floats) -> Mask:
    """Which columns the rankers will ignore, unless that is all of them."""
    is_ignored = FeatureEncoder(table[weights > 0], weights[weights > 0], Treatment()).is_ignored
    return is_ignored & ~is_ignored.all()


def as_table(X: Any) -> pd.DataFrame:
    """Any two-dimensional features as a frame, with each column's own type."""
    X = without_masks(as_pandas(X))
    if issparse(X):
        what = f"Making features of shape {X.shape} dense"
        require_memory(16 * math.prod(X.shape), what, "The ridge and kNN rankers keep them sparse.")
        X = X.toarray()
    if not isinstance(X, pd.DataFrame):
        # A list that mixes text and numbers would otherwise become all text.
        cells = np.array(X, dtype=object) if isinstance(X, list | tuple) else X
        cells = check_array(cells, dtype=None, ensure_all_finite=False, input_name="X")
        X = pd.DataFrame(cells, copy=False)
    if 0 in X.shape:
        raise ValueError(f"X needs at least one row and one feature; got shape {X.shape}.")
    return X


def moments(numbers: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Each column's weighted mean and standard deviation, ignoring NaN.

    A constant has exactly 0.
    """
    origins = np.nan_to_num(np.fmin.reduce(numbers, axis=0))
    offsets = numbers - origins
    ranges = np.nan_to_num(np.fmax.reduce(offsets, axis=0))
    offsets /= np.where(ranges > 0, ranges, 1)  # So that no square overflows.
    is_gap, weights = np.isnan(offsets), weights / weights.max()
    totals = (weights @ ~is_gap).clip(1e-300) if is_gap.any() else weights.sum()
    offsets[is_gap] = 0
    means = weights @ offsets / totals
    offsets -= means
    offsets[is_gap] = 0
    return origins + ranges * means, ranges * np.sqrt(
        weights @ np.square(offsets, out=offsets) / totals
    )


def _are_plain(table: pd.DataFrame) -> Mask:
    """Which columns are NumPy numbers, and can be read in one block."""
    return np.array([isinstance(kind, np.dtype) and kind.kind in "fiub" for kind in table.dtypes])


def _medians(numbers: Floats, weights: Floats) -> Floats:
    if weights.min() == weights.max() and not np.isnan(numbers).any():
        return np.asarray(2 * np.median(numbers / 2, axis=0))  # Halved, so that no sum overflows.
    order = np.argsort(numbers, axis=0)
    values = np.take_along_axis(numbers, order, axis=0)
    reached = (weights[order] / weights.max() * ~np.isnan(values)).cumsum(axis=0)
    # Where the weight divides evenly between two values, the median lies midway.
    middles = [(reached >= reached[-1] * half).argmax(axis=0) for half in (0.5 - 1e-9, 0.5 + 1e-9)]
    return np.asarray(np.nan_to_num((np.take_along_axis(values, np.array(middles), 0) / 2).sum(0)))


def _categories(codes: Ints, labels: list[str], weights: Floats) -> dict[str, int]:
    """Assign one-hot columns.

    Labels that differ only in case or spacing share one, as do the rarest.
    """
    sizes, totals = np.bincount(codes, weights, len(labels)), Counter[str]()
    keys = {}
    for at in np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]:
        label = labels[at]
        keys[label] = label.strip() if len(label.strip()) <= _LONGEST_CODE else name_key(label)
        totals[keys[label]] += sizes[at]
    by_use = sorted(totals, key=lambda key: (-totals[key], key))
    own = sorted(by_use[: _MOST_CATEGORIES - 1])
    slot_of = dict.fromkeys(by_use, _MOST_CATEGORIES - 1) | {key: at for at, key in enumerate(own)}
    slots = {label: slot_of[key] for label, key in keys.items()}
    for label, key in keys.items():
        slots.setdefault(name_key(label), slot_of[key])
    return slots


def _width(slots: dict[str, int]) -> int:
    return max(slots.values(), default=-1) + 1


def _one_hot(codes: Ints, labels: list[str], slots: dict[str, int]) -> Array:
    """A label that training never saw, in any spelling, gets only zeros."""
    found = np.array([slots.get(label, slots.get(name_key(label), -1)) for label in labels])
    return np.asarray(found[codes, np.newaxis] == np.arange(_width(slots)))

"""Names: when two spellings are one, and the order in which they are listed."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from permlearn._stored.format import Part
from permlearn._utils.typing import Array, Ints

# A code of up to this many letters may mean something by its case, as the genotypes AA and Aa do.
_LONGEST_CODE = 2


def tidy(text: str) -> str:
    """Strip stray spaces, and normalise accents to one Unicode form."""
    if text.isascii():
        return text.strip()
    return unicodedata.normalize("NFC", text).replace("\ufeff", "").replace("\u200b", "").strip()


def name_key(name: str) -> str:
    """A key that is equal for two spellings of one name."""
    if not name.isascii():
        name = unicodedata.normalize("NFKC", tidy(name))
    key = " ".join(name.casefold().split())
    return key.rstrip(". ") or key


def natural_key(item: Hashable) -> tuple[Any, ...]:
    """Sort key that puts numbers first, by value, and then `L2` before `L10`."""
    if isinstance(item, Real):
        return (0, item)
    text = str(item)
    parts = re.split(r"([0-9]+)", text.casefold())
    # Digits compare by length and then as text, because int() refuses very long numbers.
    digits = [part.lstrip("0") for part in parts[1::2]] + [""]
    return (1, [(word, len(d), d) for word, d in zip(parts[::2], digits, strict=True)], text)


def natural_order(items: Iterable[Any]) -> list[Any]:
    items = list(items)
    return sorted(items, key=None if set(map(type, items)) <= {int} else natural_key)


@dataclass(frozen=True, eq=False)
class Names(Part, stored_as="names"):
    """Learns which spellings are the same name, and looks new ones up.

    Spellings are one name if they differ only in case, in spacing, or as 7 does from "7".
    """

    names: list[Any]
    """Each name, in its commonest spelling."""
    spellings: list[Any]
    numbers: Ints
    """For each spelling, the index of its name."""

    @classmethod
    def learn(
        cls,
        values: Sequence[Any],
        counts: Array,
        *,
        codes_keep_case: bool = True,
        apart: Iterable[Any] = (),
        sort: bool = True,
    ) -> "Names":
        """The names among `values`, which may repeat. One with the count 0 is left out.

        The spellings in `apart` are names of their own. Without `sort`, the names keep the order
        of `values`.
        """
        uses: dict[Any, float] = defaultdict(float)
        for value, count in zip(values, counts.tolist(), strict=True):
            if count:
                uses[plain_spelling(value)] += count
        kept_apart = set(map(plain_spelling, apart))
        groups = defaultdict(list)
        for spelling in uses:
            keeps_case = spelling in kept_apart or (codes_keep_case and _is_code(spelling))
            variant = spelling if keeps_case else None
            groups[_key(spelling), variant].append(spelling)
        members = {_commonest(group, uses): group for group in groups.values()}
        names = natural_order(members) if sort else list(members)
        spellings = [spelling for name in names for spelling in members[name]]
        sizes = [len(members[name]) for name in names]
        return cls(names, spellings, np.repeat(np.arange(len(names)), sizes))

    def __len__(self) -> int:
        return len(self.names)

    def find(self, values: Iterable[Any]) -> Ints:
        """Each value's index in `names`, or −1. A new spelling must fit just one name."""
        return np.array([self._find(value) for value in values], np.int64)

    def _find(self, value: Any) -> int:
        if value in self._by_spelling:
            return self._by_spelling[value]
        spelling = plain_spelling(value)
        if spelling in self._by_spelling:
            return self._by_spelling[spelling]
        return self._by_key.get(_key(spelling), -1)

    @cached_property
    def _by_spelling(self) -> dict[Any, int]:
        return dict(zip(self.spellings, self.numbers.tolist(), strict=True))

    @cached_property
    def _by_key(self) -> dict[Any, int]:
        by_key: dict[Any, int] = {}
        for spelling, number in self._by_spelling.items():
            key = _key(spelling)
            by_key[key] = number if by_key.get(key, number) == number else -1
        return by_key


def spellings_that_meet(
    values: Sequence[Any], rows: Array, cells: Array, least_rows: int = 1
) -> list[Any]:
    """The spellings that share `least_rows` rows with another of the same name.

    Nobody plays against themselves, so those are different items. `values[cells[i]]` is in the row
    `rows[i]`.
    """
    spellings = [plain_spelling(value) for value in values]
    spelt = _numbered(str(one) if isinstance(one, Integral) else one for one in spellings)
    keys = _numbered(map(_key, spellings))
    if keys.max(initial=0) == spelt.max(initial=0):
        return []
    n_spellings = pd.Series(spelt).groupby(keys).transform("nunique").to_numpy()
    has_rival = (n_spellings > 1)[cells]
    rows = rows[has_rival]
    cells = cells[has_rival]
    seen = pd.DataFrame({"row": rows, "key": keys[cells], "spelling": spelt[cells]})
    seen = seen.drop_duplicates()
    meetings = seen["spelling"][seen.duplicated(["row", "key"], keep=False)].value_counts()
    is_apart = np.isin(spelt, meetings.index[meetings >= least_rows])
    return [spellings[at] for at in np.flatnonzero(is_apart)]


def in_commonest_spelling(labels: pd.Series) -> pd.Series:
    """The labels of categories or groups, with one spelling for each."""
    codes, distinct = pd.factorize(labels)
    values = distinct.tolist()
    names = Names.learn(values, np.bincount(codes[codes >= 0], minlength=len(values)))
    if len(names) == len(values):
        return labels
    spelt = np.fromiter([*names.names, np.nan], object)
    return pd.Series(spelt[np.append(names.find(values), [-1])[codes]], labels.index)


def plain_spelling(value: Any) -> Any:
    """Without what never matters: stray spaces, and the .0 that a gap gives a column of ids."""
    if isinstance(value, str):
        return " ".join(tidy(value).split())
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value


def _key(spelling: Any) -> Any:
    if isinstance(spelling, str):
        return name_key(spelling)
    return str(spelling).casefold() if isinstance(spelling, Real) else spelling


def _is_code(spelling: Any) -> bool:
    is_short = isinstance(spelling, str) and len(spelling) <= _LONGEST_CODE
    return is_short and spelling.lower() != spelling.upper()


def _commonest(spellings: list[Any], uses: dict[Any, float]) -> Any:
    """Among equally common spellings, Ajax beats AJAX and ajax, whichever came first."""
    if len(spellings) == 1:
        return spellings[0]

    def preference(spelling: Any) -> tuple[Any, ...]:
        text = str(spelling)
        is_text = isinstance(spelling, str)
        return -uses[spelling], is_text, len(text), text.isupper(), text.islower(), text

    return min(spellings, key=preference)


def _numbered(values: Iterable[Hashable]) -> Ints:
    return np.asarray(pd.factorize(np.fromiter(values, object))[0])

"""Numbers that are written as text: plain ones, and amounts with a currency or a unit."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from math import nan
from typing import NamedTuple

import numpy as np
import pandas as pd

from permlearn._stored.format import Part
from permlearn._utils.typing import Array, Floats, Mask

# Missing only where a number is expected: elsewhere "NA" is a name.
MISSING_NUMBERS = ("", "NA", "N/A", "n/a", "?", "NaN", "nan", "NULL", "None", "<NA>", "-", "–", ".")
FAILED_FORMULAS = ("#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!")
_MISSING = {text.casefold() for text in (*MISSING_NUMBERS, "#N/A", *FAILED_FORMULAS)}

_NUMBER = {
    decimal: re.compile(
        rf"[+-]?(?:(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{grouping} '][0-9]{{3}})+"
        rf"|[1-9][0-9]?(?:,[0-9]{{2}})+,[0-9]{{3}})(?:[{decimal}][0-9]*)?"
        rf"|[{decimal}][0-9]+)(?:e[+-]?[0-9]+)?|[+-]?inf(?:inity)?"
    )
    for decimal, grouping in (".,", ",.")
}
_TO_PLAIN = {".": str.maketrans("", "", ", '"), ",": str.maketrans(",", ".", ". '")}
_MARKED_CELLS = 2000  # This many cells are enough to find a file's decimal mark.

_SYMBOLS = "$¢£¤¥֏฿\u20a0-\u20c0"
# Only these may stand before a number. Any other word there makes it a code, as in "SKU 12".
_CURRENCY_CODES = (
    "USD|EUR|GBP|JPY|CNY|RMB|CHF|CAD|AUD|NZD|HKD|SGD|TWD|INR|PKR|BDT|KRW|IDR|MYR|THB|VND|PHP|SEK|"
    "NOK|DKK|ISK|PLN|CZK|HUF|RON|BGN|UAH|RUB|TRY|ILS|AED|SAR|QAR|EGP|ZAR|NGN|KES|BRL|MXN|ARS|CLP|"
    r"COP|PEN|BTC|Rs\.?|Rp\.?|RM|kr\.?|Fr\.|zł|Kč"
)
_CURRENCY = rf"[A-Z]{{0,3}}[{_SYMBOLS}]|{_CURRENCY_CODES}"
_UNIT_WORD = r"[^\W\d_]{1,12}[23]?\.?"
_UNIT = rf"{_CURRENCY}|[%‰]|°\s?[CF]?|/?{_UNIT_WORD}(?:[/ ]{_UNIT_WORD})?"
_AMOUNT = re.compile(
    rf"(?P<sign>[+-]?)(?:(?P<before>{_CURRENCY}) ?(?P<inner_sign>-?))?"
    rf"(?P<digits>[0-9.,][0-9.,' ]*?(?:[eE][+-]?[0-9]+)?) ?(?P<after>{_UNIT})?"
)
# Accountants put a loss in brackets. Without a currency, brackets may mean anything.
_LOSS = re.compile(rf"({_CURRENCY})? ?\((.+)\)")
_LONGEST_AMOUNT = 48
# Beside 1.2k, a bare 950 is not in the same unit.
_MAGNITUDES = {"k", "m", "b", "mn", "bn", "mio", "million", "billion", "thousand"}
# A unit that fewer cells than this have is not the column's.
_LEAST_UNIT_SHARE = 0.1


def is_missing(text: str) -> bool:
    """Whether the text stands for a gap, in a column of numbers or dates."""
    return text.casefold() in _MISSING


def number(text: str, decimal: str = ".") -> float | None:
    """The value, NaN if it is marked as missing, or None if the text is no number."""
    text = _in_plain_characters(text).casefold()
    if text in _MISSING:
        return nan
    if not _NUMBER[decimal].fullmatch(text):
        return None
    try:
        return float(text.translate(_TO_PLAIN[decimal]))
    except ValueError:  # 1,23,456 is a number in India, but not with a decimal comma.
        return None


def is_number(text: str) -> bool:
    """Whether the text is a number with either decimal mark, and not a missing one."""
    return not is_missing(text) and any(number(text, mark) is not None for mark in ".,")


def numbers(texts: Sequence[str], decimal: str) -> tuple[Floats, Mask]:
    """The values of a column's texts, and which are no numbers. One decimal mark serves all."""
    readings = []
    for mark in (decimal, _other_mark(decimal)):
        values = [number(text, mark) for text in texts]
        readings.append((np.array(values, float), np.array([v is None for v in values], bool)))
        if None not in values:
            break
    return min(readings, key=lambda reading: reading[1].sum())


def decimal_mark(texts: Sequence[str], separator: str) -> str:
    """The mark that a file favours, which settles cells such as 1,234 and 1.234."""
    marked = [text for text in texts if "." in text or "," in text][:_MARKED_CELLS]
    fits = [(number(text, ".") is not None, number(text, ",") is not None) for text in marked]
    points = fits.count((True, False))
    commas = fits.count((False, True))
    if points or commas:
        return "," if commas > points else "."
    has_comma = any("," in text and all(fit) for text, fit in zip(marked, fits, strict=True))
    return "," if separator == ";" and has_comma else "."


class Amount(NamedTuple):
    digits: str
    """The number as it is written, with its sign."""
    unit: str
    """The same for each spelling of a unit, and empty for a plain number."""


def split_amount(text: str) -> Amount | None:
    """The number and the unit of text such as `$1,200` or `71.3 kg`."""
    if len(text) > _LONGEST_AMOUNT:
        return None
    text = _in_plain_characters(text)
    if (loss := _LOSS.fullmatch(text)) and re.search(_CURRENCY, text):
        text = f"-{loss[1] or ''}{loss[2].strip()}"
    parts = _AMOUNT.fullmatch(text)
    if not parts or not is_number(digits := parts["digits"].strip()):
        return None
    sign = parts["sign"] + (parts["inner_sign"] or "")
    unit = (parts["before"] or "") + _unit_key(parts["after"] or "")
    return Amount(sign + digits, unit.casefold())


@dataclass(frozen=True)
class NumberFormat(Part, stored_as="number_format"):
    """How a column writes its numbers."""

    unit: str = ""
    decimal: str = "."
    pattern: str | None = None
    """If given, the only text that is read, apart from what Python itself takes for a number."""

    @classmethod
    def learn(cls, texts: Sequence[str], counts: Array, decimal: str = ".") -> "NumberFormat":
        """The format that most cells have. `decimal` holds unless they speak against it."""
        if decimal == "." and not np.isnan(_as_python_reads(texts)).any():
            return cls()
        amounts = list(map(split_amount, texts))
        uses = Counter[str]()
        for amount, count in zip(amounts, counts.tolist(), strict=True):
            if amount is not None:
                uses[amount.unit] += count
        units = [unit for unit in uses if unit and uses[unit] >= _LEAST_UNIT_SHARE * uses.total()]
        unit = max(sorted(units), key=uses.__getitem__, default="")
        digits = [one.digits for one in amounts if one is not None and one.unit in (unit, "")]
        return cls(unit, _vote_on_decimal(digits, unit, decimal))

    def read(self, texts: Sequence[str]) -> Floats:
        """Each text's value, or NaN if it does not fit."""
        values = np.full(len(texts), nan)
        if self.decimal == "." and self._takes(""):
            values = _as_python_reads(texts)
        for at in np.flatnonzero(np.isnan(values)).tolist():
            values[at] = self._value(texts[at])
        return np.where(np.isfinite(values), values, nan)

    def for_new_rows(self, texts: Sequence[str]) -> "NumberFormat":
        """New rows are another file, which may have the other decimal mark."""
        if self.pattern is not None:
            return self
        if self.decimal == "." and not any("," in text for text in texts):
            return self
        amounts = map(split_amount, texts)
        digits = [one.digits for one in amounts if one is not None and self._takes(one.unit)]
        return NumberFormat(self.unit, _vote_on_decimal(digits, "", self.decimal))

    def is_in_other_unit(self, text: str) -> bool:
        amount = split_amount(text) if self.pattern is None else None
        return amount is not None and not self._takes(amount.unit)

    def _takes(self, unit: str) -> bool:
        return unit == self.unit or (not unit and self.unit.lstrip("$€£") not in _MAGNITUDES)

    def _value(self, text: str) -> float:
        amount = split_amount(text)
        if amount is None:
            return nan
        fits = self._takes(amount.unit)
        if self.pattern is not None:
            fits = re.fullmatch(self.pattern, text) is not None
        value = number(amount.digits, self.decimal) if fits else None
        return nan if value is None else value


def _as_python_reads(texts: Sequence[str]) -> Floats:
    return np.array(pd.to_numeric(np.asarray(texts, object), errors="coerce"), float)


def _in_plain_characters(text: str) -> str:
    if text.isascii():
        return text
    return unicodedata.normalize("NFKC", text).replace("−", "-").replace("’", "'")


def _other_mark(decimal: str) -> str:
    return "," if decimal == "." else "."


def _unit_key(unit: str) -> str:
    """Equal for "day" and "days", and for the endings of 1st and 4th."""
    unit = unit.casefold().rstrip(".").replace(" ", "")
    if unit in ("st", "nd", "rd"):
        return "th"
    return unit.removesuffix("s") if len(unit) > 2 else unit


def _vote_on_decimal(digits: list[str], unit: str, default: str) -> str:
    """The mark under which more of the texts are numbers, if that is more than one odd cell."""
    other = _other_mark(default)
    marked = [text for text in digits if "." in text or "," in text]
    fits = Counter(
        (number(text, default) is not None, number(text, other) is not None) for text in marked
    )
    for_default = fits[True, False]
    for_other = fits[False, True]
    if for_other > for_default and for_other >= _LEAST_UNIT_SHARE * len(marked):
        return other
    # Money has no three decimals, so beside 950 €, the point in 1.234 € separates thousands.
    is_money = re.fullmatch(_CURRENCY, unit, re.IGNORECASE) is not None
    if is_money and not for_default and 0 < len(marked) < len(digits):
        return "," if all("." in text for text in marked) else "."
    return default

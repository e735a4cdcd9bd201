"""Free text as numbers: TF-IDF, a truncated SVD, and the text's length."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from permlearn._stored.format import Part
from permlearn._tables.cells import Cells
from permlearn._utils.typing import Array, Floats

# Thai, Lao, Burmese, Khmer, Japanese and Chinese, which put no spaces between their words.
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
# One letter of those scripts, a word of any other, or a sign. Pairs of tokens are then
# character bigrams in the first case, and word bigrams in the second.
_TOKEN = rf"[{UNSPACED}]|[^\W{UNSPACED}]+|[^\w\s]"
# On two sets of real prompts, 100 components predicted worse than 32.
_COMPONENTS = 32
# The vocabulary and the components come from this many texts, so time grows only with reading.
_SAMPLED_TEXTS = 10_000
_MOST_TERMS = 20_000
# Of a longer text, only this many characters at each end are read. That bounds time and memory.
_END_CHARACTERS = 1000
_CHUNK_TEXTS = 5000


@dataclass(frozen=True, eq=False)
class TextFormat(Part, stored_as="text_format"):
    terms: list[str]
    idf: Array
    components: Array
    """A row for each term."""
    length_factor: float

    @classmethod
    def learn(cls, texts: Sequence[str]) -> "TextFormat":
        """From a column's distinct texts, in any order."""
        from sklearn.feature_extraction.text import TfidfTransformer
        from sklearn.utils.extmath import randomized_svd

        order = np.argsort(pd.util.hash_array(np.array(list(map(_encoded, texts)), object)))
        sample = [texts[at] for at in order[:_SAMPLED_TEXTS]]
        counter = _counter(max_features=_MOST_TERMS)
        counts = counter.fit_transform(map(_ends, sample))
        # A term of one text says nothing about any other.
        is_shared = np.bincount(counts.indices) > 1
        kept = np.flatnonzero(is_shared) if is_shared.any() else np.arange(len(is_shared))
        weighting = TfidfTransformer(sublinear_tf=True)
        weighted = weighting.fit_transform(counts[:, kept])
        components = randomized_svd(weighted, min(_COMPONENTS, *weighted.shape), random_state=0)[2]
        terms = counter.get_feature_names_out()[kept].tolist()
        learned = cls(terms, weighting.idf_, components.T.astype(np.float32), 1.0)
        return learned._standardised(weighted @ learned.components, sample)

    @property
    def width(self) -> int:
        return int(self.components.shape[1]) + 1

    def read(self, cells: Cells) -> Floats:
        """A row of numbers for each cell. A gap is the empty text."""
        texts = [*cells.texts, ""]
        values = np.empty((len(texts), self.width))
        for start in range(0, len(texts), _CHUNK_TEXTS):
            rows = slice(start, start + _CHUNK_TEXTS)
            values[rows, :-1] = self._weighted(texts[rows]) @ self.components
        values[:, -1] = self.length_factor * _log_lengths(texts)
        return values[cells.codes]

    def _standardised(self, projected: Floats, sample: list[str]) -> "TextFormat":
        """Scaled as `pooled_spreads` scales a vector. The length is one more typical component."""
        target = self.width**-0.25
        spread = np.sqrt(projected.var(axis=0).mean()) or 1
        components = (self.components * (target / spread)).astype(np.float32)
        length_factor = float(target / (_log_lengths(sample).std() or 1))
        return replace(self, components=components, length_factor=length_factor)

    @cached_property
    def _counter(self) -> Any:
        return _counter(vocabulary=self.terms)

    def _weighted(self, texts: list[str]) -> Any:
        from sklearn.preprocessing import normalize

        counts = self._counter.transform(map(_ends, texts))
        counts.data = (1 + np.log(counts.data)) * self.idf[counts.indices]
        return normalize(counts, copy=False)


def _counter(**options: Any) -> Any:
    from sklearn.feature_extraction.text import CountVectorizer

    return CountVectorizer(token_pattern=_TOKEN, ngram_range=(1, 2), dtype=np.float64, **options)


def _ends(text: str) -> str:
    if len(text) <= 2 * _END_CHARACTERS:
        return text
    return f"{text[:_END_CHARACTERS]} {text[-_END_CHARACTERS:]}"


def _encoded(text: str) -> bytes:
    return _ends(text).encode(errors="replace")


def _log_lengths(texts: list[str]) -> Floats:
    return np.asarray(np.log1p([len(text) for text in texts]))

"""Maps a ranker's features to the uncorrelated features on which its logit is fitted."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse

from permlearn._label_ranking import feature_kernels
from permlearn._label_ranking.offsets import shifted
from permlearn._stored.format import Part
from permlearn._tables.rows import capped
from permlearn._utils.memory import require_memory, row_chunks
from permlearn._utils.typing import Array, Floats

# A shift of the features changes neither distances nor, beyond the intercept, a linear model. So
# only the other kernels need sparse features centred, which fills them in.
_SHIFT_FREE = ("linear", "rbf", "laplacian")


class FeatureMap(Part, stored_as="feature_map"):
    """Standardise, take a kernel's Nyström features, and rotate to the principal axes.

    A step that is not taken is `None`.
    """

    origin: Any = None
    scale: Any = None
    basis: Any = None
    axes: Any = None
    mean: Any = None

    def __init__(self, kernel: Any, gamma: float | None) -> None:
        self.kernel, self.gamma = kernel, gamma

    def fit_scale(self, X: Any, weights: Floats) -> None:
        self.origin, scaler = feature_kernels.fit_scaler(X, weights)
        self.scale = scaler.scale_
        if not (issparse(X) and self.kernel in _SHIFT_FREE):
            self.origin = self.origin + scaler.mean_

    def fit_landmarks(self, X: Any, rows: Array) -> None:
        if issparse(X) and self.kernel not in _SHIFT_FREE:
            what = f"The kernel {self.kernel!r} on {X.shape[1]:,} sparse features"
            require_memory(48 * len(rows) * X.shape[1], what, 'kernel="rbf" keeps them sparse.')
        landmarks = self._standardised(X[rows])
        self.basis = rows if self.kernel == "precomputed" else landmarks
        gram = feature_kernels.evaluate(self.kernel, self.gamma, landmarks, self.basis)
        self.axes = feature_kernels.whitener(gram)

    def fit_axes(self, X: Any, weights: Floats, most: int | None = None) -> Any:
        """Fit the rotation, and return the mapped training rows.

        Sparse linear features are not rotated.
        """
        features = self(X)
        if issparse(features):
            return features
        weights = capped(weights)
        mean = np.average(features, axis=0, weights=weights / weights.max())
        axes = _principal_axes(features - mean, weights)[:, :most]
        self.mean, self.axes = mean @ axes, axes if self.axes is None else self.axes @ axes
        return features @ axes - self.mean

    def __call__(self, X: Any) -> Any:
        if self.basis is None:
            X = self._standardised(X)
        else:
            is_filled = issparse(X) and self.origin is not None and self.origin.any()
            parts = (X[rows] for rows in row_chunks(X.shape[0], 4 * X.shape[1] * is_filled))
            X = np.vstack([self._similarities(part) for part in parts])
        X = X if self.axes is None else X @ self.axes
        return X if self.mean is None else X - self.mean

    def _similarities(self, X: Any) -> Floats:
        return feature_kernels.evaluate(self.kernel, self.gamma, self._standardised(X), self.basis)

    def _standardised(self, X: Any) -> Any:
        if self.scale is None:
            return X
        X = shifted(X, self.origin)
        return csr_array(X.multiply(1 / self.scale)) if issparse(X) else X / self.scale


def _principal_axes(X: Floats, weights: Floats) -> Floats:
    """Orthonormal directions that span centred features, the widest first.

    On them the penalty is unchanged and the features are uncorrelated, so the optimiser needs far
    fewer steps.
    """
    scaled = X * np.sqrt(weights / weights.max())[:, np.newaxis]
    if len(X) < X.shape[1]:
        _, roots, directions = np.linalg.svd(scaled, full_matrices=False)
        spectrum, axes = roots**2, directions.T
    else:
        spectrum, axes = (part[..., ::-1] for part in np.linalg.eigh(scaled.T @ scaled))
    return np.asarray(axes[:, spectrum > 1e-12 * spectrum[0]])

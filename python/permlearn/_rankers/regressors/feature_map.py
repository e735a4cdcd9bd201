"""Maps a ranker's features to the uncorrelated features on which its logit is fitted."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse

from permlearn._rankers.offsets import shifted
from permlearn._rankers.regressors import feature_kernels
from permlearn._rankers.regressors.factors import LEAST_EIGENVALUE, principal_whitener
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

    def __init__(
        self,
        kernel: Any,
        gamma: float | None,
        n_landmarks: int = 0,
        standardises: bool = True,
        most_axes: int | None = None,
    ) -> None:
        self.kernel = kernel
        self.gamma = gamma
        self.n_landmarks = n_landmarks
        self.standardises = standardises
        self.most_axes = most_axes

    def fit(self, X: Any, rows: Array, weights: Floats, landmarks: Array, n_items: int) -> Any:
        """Fit on these rows, which have these weights, and return them mapped.

        It takes the first of `landmarks`, which are rows of X.
        """
        own = X if len(rows) == X.shape[0] else X[rows]
        is_named = isinstance(self.kernel, str) and self.kernel != "precomputed"
        if self.standardises and is_named and self.kernel not in feature_kernels.NEED_POSITIVE:
            self._fit_scale(own, weights)
        if self.kernel != "linear":
            self._fit_landmarks(X, landmarks[: self.n_landmarks])
        width = X.shape[1] if self.axes is None else len(self.axes)
        is_dense = self.axes is not None or not issparse(X)
        require_memory(
            200 * width * n_items + (160 * len(rows) * width if is_dense else 0),
            f"A score model with {width:,} features and {n_items:,} items",
            "Use fewer features or components.",
        )
        return self._fit_axes(own, weights)

    def _fit_scale(self, X: Any, weights: Floats) -> None:
        self.origin, scaler = feature_kernels.fit_scaler(X, weights)
        self.scale = scaler.scale_
        if not (issparse(X) and self.kernel in _SHIFT_FREE):
            self.origin = self.origin + scaler.mean_

    def _fit_landmarks(self, X: Any, rows: Array) -> None:
        if issparse(X) and self.kernel not in _SHIFT_FREE:
            what = f"The kernel {self.kernel!r} on {X.shape[1]:,} sparse features"
            require_memory(48 * len(rows) * X.shape[1], what, 'kernel="rbf" keeps them sparse.')
        landmarks = self._standardised(X[rows])
        self.basis = rows if self.kernel == "precomputed" else landmarks
        self.axes = principal_whitener(self._against_basis(landmarks))

    def _fit_axes(self, X: Any, weights: Floats) -> Any:
        """Fit the rotation, and return the mapped training rows.

        Sparse linear features are not rotated.
        """
        features = self(X)
        if issparse(features):
            return features
        weights = capped(weights)
        mean = np.average(features, axis=0, weights=weights / weights.max())
        axes = _principal_axes(features - mean, weights)[:, : self.most_axes]
        self.mean = mean @ axes
        self.axes = axes if self.axes is None else self.axes @ axes
        return features @ axes - self.mean

    def __call__(self, X: Any) -> Any:
        if self.basis is None:
            X = self._standardised(X)
        else:
            is_filled = issparse(X) and self.origin is not None and self.origin.any()
            parts = (X[rows] for rows in row_chunks(X.shape[0], 4 * X.shape[1] * is_filled))
            X = np.vstack([self._against_basis(self._standardised(part)) for part in parts])
        X = X if self.axes is None else X @ self.axes
        return X if self.mean is None else X - self.mean

    @cached_property
    def _against_basis(self) -> feature_kernels.Similarity:
        return feature_kernels.similarity_to(self.kernel, self.gamma, self.basis)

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
        spectrum = roots**2
        axes = directions.T
    else:
        spectrum, axes = (part[..., ::-1] for part in np.linalg.eigh(scaled.T @ scaled))
    return np.asarray(axes[:, spectrum > LEAST_EIGENVALUE * spectrum[0]])

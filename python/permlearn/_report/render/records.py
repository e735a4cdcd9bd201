"""A report as the plain lists, dicts and numbers that JSON takes."""

import math
from typing import Any

import numpy as np
import pandas as pd

from permlearn._report.contents import Contents


def as_dict(report: Contents) -> dict[str, Any]:
    found: dict[str, Any] = {"headline": report.headline, "method": report.method}
    if (result := report.consensus) is not None:
        found |= vars(result) | {"unique": result.unique, "n_resamples": report.n_resamples}
    found |= {"table": report.table.reset_index(), "notes": report.notes}
    if report.coefficients is not None:
        found["coefficients"] = report.coefficients.reset_index()
    for name in ("as_of", "history", "peaks", "predictions", "next_pairs"):
        if getattr(report, name) is not None:
            found[name] = getattr(report, name)
    if (items := report.item_comparison) is not None:
        found["item_comparison"] = vars(items) | {
            "mean_ranks": items.mean_ranks.reset_index(),
            "pvalues": items.pvalues.to_numpy(),
        }
    if report.groups:
        found["groups"] = [
            {"group": name, "size": own.size} | as_dict(own) for name, own in report.groups.items()
        ]
        found |= {"comparison": _comparison(report), "group_notes": report.group_notes}
    return dict(_plain(found))


def _comparison(report: Contents) -> dict[str, Any] | None:
    if report.comparison is None:
        return None
    items = [
        {"item": item, "mean_ranks": dict(zip(report.groups, means, strict=True)), "pvalue": pvalue}
        for item, *means, pvalue in report.comparison.items.itertuples()
    ]
    return vars(report.comparison) | {"items": items}


def _plain(value: Any) -> Any:
    if isinstance(value, pd.DataFrame):
        value = value.to_dict("records")
    elif isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): _plain(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(entry) for entry in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, str | int) else str(value)

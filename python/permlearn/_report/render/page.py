"""A report as HTML. The templates escape every value, so users' text stays text."""

from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from permlearn._report.contents import Contents
from permlearn._report.render import charts, grids
from permlearn._utils.text import printable


def render(report: Contents, template: str) -> str:
    return _environment().get_template(template).render(report=report, grids=grids, charts=charts)


@cache
def _environment() -> Environment:
    return Environment(
        loader=PackageLoader("permlearn._report.render"),
        autoescape=True,
        finalize=_finalize,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def _finalize(value: Any) -> Any:
    """Round floats, which are coordinates, to two decimals.

    Only the templates' own output is markup.
    """
    if isinstance(value, float):
        return f"{value:z.2f}".rstrip("0").rstrip(".")
    return value if isinstance(value, Markup) else printable(value)

"""What `consensus` and `rate` share: their settings, and showing and saving a report."""

from argparse import Namespace
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from permlearn._cli.files import write_output
from permlearn._cli.terminal import print_json, text_width
from permlearn._report.inputs import Sample, Settings
from permlearn._report.render import text
from permlearn._report.report import Report
from permlearn._utils.params import as_generator
from permlearn._utils.text import counted

_CONFIDENCE = 0.95


def settings_for(announce: Callable[[str], None]) -> Settings:
    # The seed is that of `summarize`, so that both give the same table.
    return Settings(_CONFIDENCE, as_generator(0), -1, announce=announce)


def publish(
    report: Report, sample: Sample, paths: list[str], options: Namespace, hints: list[str]
) -> None:
    """Print the report, and save its page if asked.

    `hints` name command-line flags, so the page leaves them out.
    """
    names = [Path(path).name for path in paths]
    source = (
        names[0] if len(names) == 1 else f"{names[0]} and {counted(len(names) - 1, 'more file')}"
    )
    report = replace(report, title=options.title or f"{report.title} from {source}")
    if options.html is not None:
        write_output(options.html, report.to_html().encode())
    if sample.clusterings and options.cluster is None:
        hints = [*hints, "To name the clusters, pass --cluster COLUMN; to have none, --no-cluster."]
    report = replace(report, notes=report.notes + hints)
    if options.json:
        print_json(report.to_dict())
    else:
        print(text.render(report, text_width()))

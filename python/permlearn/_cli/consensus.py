"""`permlearn consensus`."""

import io
from argparse import Namespace
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from permlearn._cli.files import check_output, read, write_output
from permlearn._cli.labels import with_labels
from permlearn._cli.reporting import publish, settings_for
from permlearn._cli.terminal import showing_steps
from permlearn._consensus.whole_files import unpack
from permlearn._core.checks import check_lists
from permlearn._report.inputs import Sample
from permlearn._report.report import Report
from permlearn._report.summarize import report_file
from permlearn._utils.text import printable

_PICTURES = (".png", ".svg", ".pdf")


def run(options: Namespace) -> None:
    for path in filter(None, [options.html, options.plot]):
        check_output(path, [options.file])
    if options.plot is not None:
        if Path(options.plot).suffix.lower() not in _PICTURES:
            raise ValueError(f"Cannot write {options.plot}: end it in {', '.join(_PICTURES)}.")
        import_module("permlearn.plot")  # If the extra is missing, say so before any work.
    with showing_steps() as announce:
        data = read(options.file, options)
        rankings, weights, clusters = unpack(data, None, None, options.method)
        lists = check_lists(rankings)
        kind = data.options.get("weight_kind")
        sample = Sample.weighted(lists, lists.check_weights(weights), kind)
        sample = with_labels(sample, clusters, data.features, options)
        settings = replace(
            settings_for(announce), max_work=options.max_work, time_limit=options.time_limit
        )
        report = report_file(data, sample, options.method, settings)

    hints = []
    if (lists.n_ranked() == 1).any():
        hints.append("If a single item means a first choice, pass --unranked last.")
    publish(report, sample, [options.file], options, hints)
    if options.plot is not None:
        _save_picture(report, options.plot)


def _save_picture(report: Report, path: str) -> None:
    from matplotlib import pyplot

    from permlearn.plot import plot_intervals

    if "best" not in report.table:
        raise ValueError(f"{path} was not written, as there are no intervals to draw.")
    pyplot.switch_backend("agg")
    ax = plot_intervals(report.table.rename(index=printable))
    ax.set_title(f"Ranks, with a {report.confidence:.0%} interval for each item")
    pyplot.savefig(picture := io.BytesIO(), format=Path(path).suffix[1:].lower(), dpi=150)
    pyplot.close()
    write_output(path, picture.getvalue())

"""A program that follows a released manual keeps working."""

import doctest
import runpy
import shlex
import shutil

import pytest
from manual import FOLDER

from permlearn._cli.arguments import build_parser

# By release, the statements of earlier manuals whose output it changed on purpose. CHANGELOG.md
# has the upgrade step for each.
CHANGED = {
    "0.3.0": {
        "README": ['model.summary()[["score"'],
        "choosing": ["consensus(lists, sample_weight=counts).order"],
        "files": ["data.rankings"],
    },
    "0.4.0": {
        "README": ["ratings.predict_proba("],
        "ratings": ['model.summary(scale="elo")', "model.coefficients()", "model.predict_proba("],
    },
}


def as_numbers(release):
    return [int(part) for part in release.split(".")]


def changed_since(release, page):
    later = [pages for name, pages in CHANGED.items() if as_numbers(name) > as_numbers(release)]
    return tuple(statement for pages in later for statement in pages.get(page, []))


def stored(pattern):
    paths = sorted(FOLDER.glob(f"*/{pattern}"))
    assert paths
    return pytest.mark.parametrize(
        "path", paths, ids=lambda path: f"{path.parent.name}-{path.stem}"
    )


@stored("*.doctest")
def test_the_pages_give_their_output(path, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(path.parent, tmp_path / "release"))
    page = doctest.DocTestParser().get_doctest(
        path.read_text(encoding="utf-8"), {}, path.stem, None, 0
    )
    for example in page.examples:
        if example.source.startswith(changed_since(path.parent.name, path.stem)):
            example.want = "..."
        # doctest compares an error's name, but a program catches its subclasses too.
        if (example.exc_msg or "").startswith("ValueError: "):
            example.exc_msg = example.exc_msg.replace("ValueError", "...Error", 1)
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    assert runner.run(page).failed == 0


@stored("*.example")
def test_the_examples_run_and_draw(path, tmp_path, monkeypatch):
    from matplotlib import pyplot

    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(path))
    assert pyplot.get_fignums()


@stored("commands.txt")
def test_the_commands_are_understood(path):
    for line in path.read_text(encoding="utf-8").splitlines():
        words = shlex.split(line, comments=True)[1:]
        assert build_parser().parse_args(words).command == words[0]

"""The commands in the manual print what it shows."""

import doctest
import re
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SHOWN = [
    block
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    for block in re.findall(
        r"(?s)```console\n\$ permlearn (.*?)\n(.*?)```", page.read_text("utf-8")
    )
]


@pytest.mark.parametrize(("line", "shown"), SHOWN, ids=[line for line, _ in SHOWN])
def test_a_command_prints_what_the_manual_shows(run, line, shown):
    shutil.copytree(ROOT / "examples", "examples")
    printed = run(line).out
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    assert doctest.OutputChecker().check_output(shown, printed, flags), printed

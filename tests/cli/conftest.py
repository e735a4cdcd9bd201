import shlex

import pytest

from permlearn._cli import main


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Runs a command line in an empty folder, and gives what it printed."""
    monkeypatch.chdir(tmp_path)

    def call(line, status=0):
        assert main(shlex.split(line)) == status
        return capsys.readouterr()

    return call

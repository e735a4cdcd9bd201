"""Every call that a release took is still taken."""

import json

import pytest
from surface import FOLDER, surface

PRESENT = surface()


@pytest.fixture(params=sorted(FOLDER.iterdir()), ids=lambda path: path.stem)
def released(request):
    return json.loads(request.param.read_text(encoding="utf-8"))


def by_position(parameters):
    return [parameter for parameter in parameters if "keyword_only" not in parameter]


def test_arguments_keep_their_names_places_and_defaults(released):
    assert released["calls"]
    for name, old in released["calls"].items():
        new = PRESENT["calls"][name]
        assert set(old) <= set(new), name
        assert by_position(new)[: len(by_position(old))] == by_position(old), name
        assert all(" = " in added or " var_" in added for added in set(new) - set(old)), name


def test_results_keep_their_fields(released):
    for name, old in released["fields"].items():
        assert PRESENT["fields"][name][: len(old)] == old


def test_commands_keep_their_flags(released):
    for command, old in released["flags"].items():
        assert set(old) <= set(PRESENT["flags"][command])

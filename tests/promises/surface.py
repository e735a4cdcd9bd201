"""Describes the public names, their arguments and the command's flags.

Run as a script, with a name, it records the installed release's in `surfaces/`.
"""

import dataclasses
import importlib
import inspect
import json
import sys
from pathlib import Path

import permlearn
from permlearn._cli.arguments import build_parser

FOLDER = Path(__file__).parent / "surfaces"


def parameters(function):
    """Each one as "name kind", with " = default" after it if it has one."""
    return [
        f"{p.name} {p.kind.name.lower()}" + ("" if p.default is p.empty else f" = {p.default!r}")
        for p in inspect.signature(function).parameters.values()
    ]


def methods(kind):
    """Those that the package defines, and not those that scikit-learn adds."""
    for name in dir(kind):
        method = getattr(kind, name)
        is_ours = str(getattr(method, "__module__", "")).startswith("permlearn")
        if is_ours and inspect.isfunction(method) and (name[0] != "_" or name == "__call__"):
            yield name, method


def calls():
    names = [name for name in permlearn.__all__ if inspect.ismodule(getattr(permlearn, name))]
    found = {}
    for path in ["permlearn", *(f"permlearn.{name}" for name in [*names, "distributed", "plot"])]:
        module = importlib.import_module(path)
        for name in set(module.__all__) - set(names):
            value = getattr(module, name)
            found[f"{path}.{name}"] = parameters(value)
            if inspect.isclass(value):
                found |= {f"{path}.{name}.{own}": parameters(m) for own, m in methods(value)}
    return found


def result_fields():
    Y, file = [[1, 2], [2, 1]], Path(__file__).with_name("ballots.csv")
    outcomes = {
        "consensus": permlearn.consensus(Y),
        "solve_kemeny": permlearn.solvers.solve_kemeny(Y),
        "two_sample_test": permlearn.stats.two_sample_test(Y, Y),
        "read_rankings": permlearn.io.read_rankings(file),
    }
    return {name: [field.name for field in dataclasses.fields(r)] for name, r in outcomes.items()}


def flags():
    """For each command, every flag with its default, and every flag with each of its choices."""
    found = {}
    for command, parser in build_parser()._subparsers._group_actions[0].choices.items():
        found[command] = []
        for action in parser._actions:
            for flag in action.option_strings or [action.dest]:
                found[command].append(f"{flag} nargs={action.nargs} = {action.default!r}")
                found[command] += [f"{flag} {choice}" for choice in action.choices or []]
    return found


def surface():
    return {"calls": calls(), "fields": result_fields(), "flags": flags()}


if __name__ == "__main__":
    with (FOLDER / f"{sys.argv[1]}.json").open("x", encoding="utf-8") as file:
        print(json.dumps(surface(), indent=1, sort_keys=True), file=file)

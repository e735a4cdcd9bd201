"""`permlearn consensus`."""

from argparse import Namespace

from permlearn._cli.files import read
from permlearn._cli.terminal import print_json, print_table, progress_bar, show_place
from permlearn._consensus import consensus


def run(options: Namespace) -> None:
    data = read(options.file, options)
    max_work = options.max_work
    if max_work is None and options.time_limit is None:
        max_work = 1.0
    with progress_bar() as progress:
        task = progress.add_task("Searching", total=None)
        result = consensus(
            data.rankings,
            method=options.method,
            sample_weight=data.weights,
            max_work=max_work,
            time_limit=options.time_limit,
        )
        progress.update(task, description="Searched", total=1, completed=1)

    if options.json:
        print_json(vars(result) | {"ranks": result.ranks.tolist()})
        return
    places = enumerate(map(show_place, result.order), start=1)
    print_table(["place", "item"], ([str(place), items] for place, items in places))
    if result.optimal is None:
        status = f"{options.method} proves nothing about it"
    elif result.optimal:
        status = "proved optimal"
    else:
        status = f"not proved optimal; the lower bound is {result.lower_bound:.15g}"
    print(f"\ncost {result.cost:.15g} ({status})")

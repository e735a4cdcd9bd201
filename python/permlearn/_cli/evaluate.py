"""`permlearn evaluate`."""

from argparse import Namespace

import numpy as np
from threadpoolctl import threadpool_limits

from permlearn._cli.files import read_training_data
from permlearn._cli.labels import with_clusters
from permlearn._cli.terminal import print_json, progress_bar, text_width
from permlearn._core.checks import check_lists
from permlearn._report.evaluation import cross_validate, make_folds, rankers
from permlearn._report.inputs import Sample
from permlearn._report.render import text
from permlearn._report.verdict import results_grid, verdict
from permlearn._utils.text import counted
from permlearn.datasets import load_example
from permlearn.io import RankingData

# On fewer rows, threads cost more than they save.
_ROWS_FOR_THREADS = 500


def run(options: Namespace) -> None:
    if options.file is not None:
        data = read_training_data(options.file, options)
    elif options.costs:
        raise ValueError("The built-in example has no costs. Name a file, or leave --costs out.")
    else:
        X, Y = load_example()
        data = RankingData(Y, X, np.ones(len(X)))
    X = data.features
    sample = Sample(check_lists(data.rankings), data.weights)
    notes = []
    if X.shape[1] > 1 or options.cluster:
        sample = with_clusters(sample, data.clusters, options)
    if (clusters := sample.usable_clusterings()[0]) is not None:
        X = X.drop(columns=clusters.name)
        if X.shape[1] == 0:
            raise ValueError(f"{options.file} has no features beside the column of --cluster.")
        notes.append(
            f"Rows with the same {clusters.name} stay in one fold, so the scores are for a new "
            f"{clusters.name}. To use that column as a feature instead, pass --no-cluster."
        )
    folds = make_folds(X, sample, options.folds, options.seed)
    candidates = list(rankers(options.seed, options.costs))
    trials = []
    is_small = len(X) < _ROWS_FOR_THREADS
    with progress_bar() as progress, threadpool_limits(1 if is_small else None):
        task = progress.add_task("", total=len(candidates) * len(folds))
        for name, ranker in candidates:
            progress.update(task, description=f"{name}, {ranker.embedding}")
            ranker.set_params(n_jobs=1 if is_small else options.jobs)
            trials.append(
                cross_validate(
                    name,
                    ranker,
                    X,
                    data.rankings,
                    data.weights,
                    folds,
                    lambda: progress.advance(task),
                )
            )
        progress.update(task, description="Cross-validated")

    found = verdict(trials)
    if options.json:
        print_json(
            {"results": [trial.record() for trial in trials], "verdict": found, "notes": notes}
        )
        return
    scope = f"{len(X):,} rankings of {sample.lists.n_items:,} items, "
    scope += f"{counted(X.shape[1], 'feature')}, {counted(len(folds), 'fold')}"
    print(text.join([[scope, *notes], results_grid(trials), found["lines"]], text_width()))

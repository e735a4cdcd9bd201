"""`permlearn fit`, and the fitting that `predict` does when it is given a training file."""

from argparse import Namespace
from typing import Any

from permlearn._cli.files import check_output, read_training_data, write_output
from permlearn._cli.messages import tell
from permlearn._cli.terminal import print_json
from permlearn._rankers.auto import AutoLabelRanker
from permlearn._rankers.conformal import ConformalLabelRanker
from permlearn._saving import Saved, to_bytes
from permlearn._utils.text import counted, listed
from permlearn.embeddings import CostEmbedding


def run(options: Namespace) -> None:
    check_output(options.output, [options.train])
    saved = fit(options)
    write_output(options.output, to_bytes(saved))
    ranker = ranker_of(saved.model)
    if options.json:
        items = list(map(str, ranker.item_names_ if ranker.item_names_ is not None else []))
        print_json({"model": options.output, "items": items, "features": ranker.feature_kinds_})
    else:
        n_features = ranker.n_features_in_ - len(ranker.ignored_features_)
        what = f"{counted(ranker.n_items_, 'item')} from {counted(n_features, 'feature')}"
        print(f"Saved a model that ranks {what}.")


def fit(options: Namespace) -> Saved:
    """The model, and what `predict` needs to know of how its file was read."""
    if options.costs and options.embedding not in (None, "kemeny", "cost"):
        raise ValueError("--costs has an embedding of its own. Leave --embedding out.")
    options.costs = options.costs or options.embedding == "cost"
    embedding: Any = "cost" if options.costs else options.embedding or "kemeny"
    data = read_training_data(options.train, options)
    y = data.rankings
    if options.costs and options.higher_is_better:
        # The reader negates gains, but the model must answer in the file's own units.
        y = -y
        embedding = CostEmbedding(higher_is_better=True)
    model: Any = AutoLabelRanker(
        embedding=embedding, random_state=options.seed, n_jobs=options.jobs, verbose=1
    )
    if options.confidence is not None:
        model = ConformalLabelRanker(
            model, confidence=options.confidence, random_state=options.seed
        )
    model.fit(data.features, y, data.weights)
    tell_kinds(ranker_of(model))
    notes = {"missing": list(options.missing or ()), "header": options.header}
    return Saved(model, notes)


def ranker_of(model: Any) -> Any:
    return model.ranker_ if isinstance(model, ConformalLabelRanker) else model


def tell_kinds(ranker: Any) -> None:
    by_kind: dict[str, list[Any]] = {}
    for name, kind in ranker.feature_kinds_.items():
        if name not in ranker.ignored_features_:
            by_kind.setdefault(kind, []).append(name)
    tell(
        "Features: "
        + "; ".join(f"{listed(names)} ({kind})" for kind, names in by_kind.items())
        + "."
    )
    if ranker.ignored_features_:
        tell(f"Ignored, as they only identify rows: {listed(ranker.ignored_features_, 20)}.")

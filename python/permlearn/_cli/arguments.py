"""The commands' arguments and help."""

import pkgutil
from argparse import ArgumentParser, BooleanOptionalAction
from importlib.metadata import version
from pathlib import Path
from typing import Any, NoReturn

from permlearn._utils.text import printable

# Repeated from the library, which is too slow to import for --help. A test keeps them equal.
EMBEDDINGS = ("kemeny", "hamming", "lehmer", "position", "weak_order", "cost")
METHODS = (
    "auto",
    "kemeny",
    "weak_order",
    "hamming",
    "lehmer",
    "borda",
    "copeland",
    "plackett_luce",
)
OUTCOMES = ("share", "index", "scores", "wins")
WEIGHT_KINDS = ("counts", "survey")

_LAYOUT_FILES = pkgutil.iter_modules([str(Path(__file__).parents[1] / "io" / "_layouts")])
LAYOUTS = (*(module.name for module in _LAYOUT_FILES), "preflib", "arff")


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        super().error(printable(message))


def _shared_options() -> ArgumentParser:
    parser = ArgumentParser(add_help=False)
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    group = parser.add_argument_group(
        "reading rankings (CSV, xlsx, JSON, Parquet, ARFF or PrefLib)"
    )
    group.add_argument(
        "--layout",
        choices=LAYOUTS,
        help="order: one cell such as b>a>c; ranks: a column for each item; positions: a column "
        "for each place; long: a row for each ranker, item and rank; pairs: a row for each "
        "match; best_worst: the items shown, the best and the worst; items: a row for each item; "
        "lists: a column lists each ranker's items (default: detected)",
    )
    group.add_argument(
        "--columns",
        nargs="+",
        metavar="NAME",
        help="the ranking's columns, separated by spaces or commas, or their common prefix",
    )
    group.add_argument(
        "--unranked",
        choices=("unknown", "last"),
        help="whether items left out of a ranking are unknown or tied last (default: last on "
        "ballots, and otherwise unknown)",
    )
    group.add_argument(
        "--duplicates",
        choices=("raise", "first"),
        default="raise",
        help="whether an item named twice is an error (the default) or keeps its first place",
    )
    group.add_argument("--sheet", help="the sheet, if several in a workbook hold rankings")
    group.add_argument("--weights", metavar="NAME", help="the column that holds each row's weight")
    group.add_argument(
        "--weight-kind",
        choices=WEIGHT_KINDS,
        help="whether a weight counts people, or is one respondent's survey weight (default: by "
        "the heading and the numbers)",
    )
    group.add_argument(
        "--no-weights",
        dest="weights",
        action="store_const",
        const=False,
        help="no column is a count, whatever its name",
    )
    group.add_argument(
        "--outcome",
        choices=OUTCOMES,
        help="what the numbers of a match's result are: the first side's share, the winner's "
        "index, the two sides' scores, or how many matches each won (default: detected)",
    )
    group.add_argument(
        "--mirrored",
        action=BooleanOptionalAction,
        help="whether two rows that mirror each other are one match (default: under headings "
        "such as team,opponent, on one date or id)",
    )
    group.add_argument(
        "--missing",
        nargs="+",
        action="extend",
        default=[],
        metavar="VALUE",
        help="values that mean unranked, such as -99 or DNF",
    )
    group.add_argument(
        "--higher-is-better",
        action="store_true",
        default=None,
        help="the numbers are scores, and larger is preferred",
    )
    group.add_argument(
        "--lower-is-better",
        dest="higher_is_better",
        action="store_false",
        help="the numbers are times, costs or errors, and smaller is preferred",
    )
    group.add_argument(
        "--no-header",
        dest="header",
        action="store_false",
        help="the first line is data; columns are numbered from 0",
    )
    group.add_argument("--encoding", help="the text's encoding (default: detected)")
    group.add_argument(
        "--sparse",
        action="store_true",
        default=None,
        help="store only the ranked entries (default: if the table is large)",
    )
    return parser


def _fitting_options() -> ArgumentParser:
    parser = ArgumentParser(add_help=False)
    parser.add_argument("--seed", type=int, default=0, help="random seed (default: 0)")
    parser.add_argument("--jobs", type=int, default=-1, help="threads (default: -1, all cores)")
    parser.add_argument(
        "--costs",
        action="store_true",
        help="the numbers are costs, such as run times: learn from their size as well",
    )
    return parser


def _cluster_options() -> ArgumentParser:
    parser = ArgumentParser(add_help=False)
    parser.add_argument(
        "--cluster",
        metavar="COLUMN",
        help="rows that share this column's value are not independent (default: a repeated "
        "column with a name such as prompt, worker or respondent)",
    )
    parser.add_argument(
        "--no-cluster",
        dest="cluster",
        action="store_const",
        const=False,
        help="all rows are independent",
    )
    return parser


def _report_options() -> ArgumentParser:
    parser = ArgumentParser(add_help=False)
    parser.add_argument(
        "--by", metavar="COLUMN", help="also report on each group, and test their difference"
    )
    parser.add_argument("--html", metavar="OUT", help="save the report as one self-contained page")
    parser.add_argument("--title", help="the page's title (default: from the file's name)")
    return parser


def build_parser() -> ArgumentParser:
    parser: ArgumentParser = _Parser(prog="permlearn", description="Machine learning on rankings.")
    parser.add_argument("--version", action="version", version=f"permlearn {version('permlearn')}")
    commands = parser.add_subparsers(
        title="commands", dest="command", metavar="COMMAND", required=True
    )
    for add_command in (_add_consensus, _add_rate, _add_evaluate, _add_fit, _add_predict):
        add_command(commands)
    return parser


def _add_evaluate(commands: Any) -> None:
    command = commands.add_parser(
        "evaluate",
        parents=[_shared_options(), _fitting_options(), _cluster_options()],
        help="cross-validate the label rankers on a file",
        description="Cross-validate the label rankers beside a constant consensus. The columns "
        "that do not hold the ranking are features, and may have text and gaps.",
        epilog="example: permlearn evaluate survey.csv --columns Q3",
    )
    command.add_argument("file", nargs="?", metavar="FILE", help="default: a built-in example")
    command.add_argument("--folds", type=int, default=5, help="shuffled folds (default: 5)")


def _model_options() -> ArgumentParser:
    parser = ArgumentParser(add_help=False)
    parser.add_argument(
        "--confidence",
        type=float,
        metavar="LEVEL",
        help="add an interval for each item, such that all of a row's hold with this probability",
    )
    parser.add_argument(
        "--embedding",
        choices=EMBEDDINGS,
        help="weak_order can predict ties, and position suits many items (default: kemeny)",
    )
    return parser


def _add_fit(commands: Any) -> None:
    command = commands.add_parser(
        "fit",
        parents=[_shared_options(), _fitting_options(), _model_options()],
        help="learn from a file, and save the model",
        description="Fit AutoLabelRanker on TRAIN, and save it for `permlearn predict`.",
        epilog="example: permlearn fit survey.csv -o drinks.skops",
    )
    command.add_argument("train", metavar="TRAIN", help="features and rankings")
    command.add_argument("-o", "--output", metavar="MODEL", required=True, help="the file to write")


def _add_predict(commands: Any) -> None:
    command = commands.add_parser(
        "predict",
        parents=[_shared_options(), _fitting_options(), _model_options()],
        help="rank the rows of a file, by a saved model or by learning from another file",
        description="Predict a ranking for each row of NEW.",
        epilog="example: permlearn predict survey.csv customers.csv -o ranks.csv",
    )
    command.add_argument(
        "train",
        metavar="MODEL_OR_TRAIN",
        help="a model from `permlearn fit`, or features and rankings to fit one on",
    )
    command.add_argument("new", metavar="NEW", help="the same features; other columns are ignored")
    command.add_argument(
        "-o",
        "--output",
        metavar="OUT",
        help="write ranks as CSV, a column for each item; or orderings, if OUT ends in .json",
    )
    command.add_argument(
        "--bom",
        action="store_true",
        help="start CSV output with the mark that Excel needs for UTF-8",
    )
    command.add_argument("--new-sheet", help="the sheet of NEW, if several have the features")


def _add_consensus(commands: Any) -> None:
    command = commands.add_parser(
        "consensus",
        parents=[_shared_options(), _report_options(), _cluster_options()],
        help="find the ranking that best sums up a file",
        description="Print the consensus order, and how far the data support each item's place.",
        epilog="example: permlearn consensus ballots.soi --unranked last",
    )
    command.add_argument("file", metavar="FILE", help="rankings")
    command.add_argument(
        "--method",
        choices=METHODS,
        default="auto",
        help="auto (the default) takes plackett_luce for matches and other short rows, and "
        "otherwise kemeny; weak_order allows ties",
    )
    command.add_argument(
        "--plot", metavar="OUT", help="save a picture of the intervals, as .png, .svg or .pdf"
    )
    command.add_argument(
        "--time-limit", type=float, metavar="SECONDS", help="search for this long at most"
    )
    command.add_argument(
        "--max-work",
        type=float,
        help="a repeatable budget, in which 1 is about 10 s (default: 1, without --time-limit)",
    )


def _add_rate(commands: Any) -> None:
    command = commands.add_parser(
        "rate",
        parents=[_shared_options(), _report_options(), _cluster_options()],
        help="rate players, teams or models from a file of matches",
        description="Fit a Bradley–Terry model, with draws, margins and a home advantage.",
        epilog="example: permlearn rate results.csv --time date --elo --html ratings.html",
    )
    command.add_argument(
        "files",
        nargs="+",
        metavar="FILE",
        help="a row for each match; several files, or a folder of them, are one history",
    )
    command.add_argument(
        "--covariates",
        nargs="+",
        action="extend",
        default=[],
        metavar="COLUMN",
        help="numbers, or true and false, that bear on the first side's chances",
    )
    command.add_argument(
        "--time", metavar="COLUMN", help="dates or numbers, over which strengths change"
    )
    command.add_argument(
        "--since",
        metavar="TIME",
        help="rank only those who have played since then (default: in the last year, or the last "
        "tenth of a time that is a number)",
    )
    command.add_argument(
        "--no-margin",
        dest="margin",
        action="store_false",
        help="use only who won, and not by how much",
    )
    command.add_argument(
        "--neutral",
        metavar="COLUMN",
        help="marks the matches in which the first side has no advantage (default: a column such "
        "as neutral, or one of home, away and neutral)",
    )
    command.add_argument(
        "--no-neutral",
        dest="neutral",
        action="store_const",
        const=False,
        help="the first side has its advantage in every match",
    )
    command.add_argument("--elo", action="store_true", help="use the Elo scale, centred on 1,000")
    command.add_argument(
        "--anchor", metavar="NAME", help="the item at the centre of the scale (default: the mean)"
    )
    command.add_argument(
        "--min-games",
        type=int,
        default=0,
        metavar="N",
        help="rank only the items with this many matches; all results still count",
    )
    command.add_argument(
        "--predict", metavar="FIXTURES", help="a file of matches to come, to give the chances of"
    )
    command.add_argument(
        "--next", type=int, metavar="N", help="propose the N matches that do most to settle the top"
    )
    command.add_argument(
        "--top", type=int, metavar="K", help="how many of the best --next aims to find (default: 1)"
    )

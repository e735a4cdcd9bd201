import csv
import json
import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from permlearn import load
from permlearn._cli import arguments, main
from permlearn._consensus.find import METHODS
from permlearn._utils.weights import WEIGHT_KINDS
from permlearn.embeddings._by_name import BY_NAME
from permlearn.io import read_rankings
from permlearn.io._layouts import LAYOUTS


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [f"{town},{age if age % 7 else ''},{order}" for age in range(15) for town, order in
            [("north", "tea>milk>coffee"), ("south", "coffee>tea>milk")]]  # fmt: skip
    Path("train.csv").write_text("\n".join(["town,age,ranking", *rows]))
    Path("new.csv").write_text("note,AGE,town\nx,3,south\ny,,north\n")


def test_evaluate_reports_every_ranker_beside_the_baseline(run):
    out, err = run("evaluate train.csv --json --folds 2")
    baseline, *others = json.loads(out)["results"]
    keys = ["regressor", "embedding", "tau_mean", "tau_sd", "hamming_distance", "seconds"]
    assert list(baseline) == keys
    assert [row["regressor"] for row in others] == ["knn"] * 3 + ["ridge"] * 3 + ["forest", "auto"]
    assert baseline["tau_mean"] < 0.5 < min(row["tau_mean"] for row in others)
    assert "Cross-validated" in err


def test_evaluate_runs_on_the_example_as_a_module():
    command = [sys.executable, "-m", "permlearn", "evaluate", "--folds", "4"]
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    out = subprocess.run(
        command, capture_output=True, text=True, check=True, env=environment
    ).stdout
    assert "178 rankings of 3 items" in out
    assert "It beats the constant consensus" in out


def test_predict_prints_orderings(run):
    assert run("predict train.csv new.csv").out == "coffee > tea > milk\ntea > milk > coffee\n"
    expected = {"orderings": [["coffee", "tea", "milk"], ["tea", "milk", "coffee"]]}
    assert json.loads(run("predict train.csv new.csv --json -o out.json").out) == expected
    assert json.loads(Path("out.json").read_text()) == expected


def test_predict_writes_a_file_that_reads_back(run):
    assert run("predict train.csv new.csv -o out.csv").out == ""
    ranks = read_rankings("out.csv").rankings
    assert ranks.to_dict("list") == {"coffee": [1, 3], "milk": [3, 2], "tea": [2, 1]}


def test_no_formula_reaches_a_csv_cell(run):
    Path("train.csv").write_text('age,=1+1,@x,"a;=""b"\n1,1,2,3\n2,3,1,2\n')
    assert (
        main(["predict", "train.csv", "new.csv", "-o", "o.csv", "--columns", "=1+1", "@x", 'a;="b'])
        == 0
    )
    assert next(csv.reader(Path("o.csv").read_text().splitlines())) == ["'=1+1", "'@x", 'a;="b']


@pytest.mark.parametrize("target", ["train.csv", "./new.csv", "link.csv", "hard.csv"])
def test_an_input_is_never_overwritten(run, target):
    Path("link.csv").symlink_to("train.csv")
    Path("hard.csv").hardlink_to("new.csv")
    before = Path(target).read_text()
    assert "input file" in run(f"predict train.csv new.csv -o {target}", 1).err
    assert Path(target).read_text() == before


def test_a_failed_write_leaves_the_old_file(run, monkeypatch):
    def full_disk(*_):
        raise OSError(28, "No space left on device")

    Path("out.csv").write_text("old")
    monkeypatch.setattr(os, "replace", full_disk)
    assert "out.csv: No space left" in run("predict train.csv new.csv -o out.csv", 1).err
    assert Path("out.csv").read_text() == "old"
    assert sorted(os.listdir()) == ["new.csv", "out.csv", "train.csv"]


def test_consensus(run):
    Path("votes.csv").write_text("a,b,c,id\n1,2,3,x\n1,2,3,y\n3,1,2,z\n")
    report = json.loads(run("consensus votes.csv --columns a,b,c --json").out)
    assert [(row["item"], row["rank"], row["n_ranked"]) for row in report["table"]] == [
        ("a", 1, 3),
        ("b", 2, 3),
        ("c", 3, 3),
    ]
    assert {key: report[key] for key in report.keys() - {"table", "notes", "headline"}} == {
        "items": ["a", "b", "c"],
        "agreement": 7 / 9,
        "unique": True,
        "method": "kemeny",
        "n_resamples": 999,
        "ranks": [1, 2, 3],
        "order": ["a", "b", "c"],
        "cost": 2,
        "lower_bound": 2,
        "optimal": True,
    }
    assert "cost 2 (proved optimal)" in run("consensus votes.csv --columns a b c").out
    assert "proves nothing" in run("consensus votes.csv --columns a b c --method borda").out


def test_the_report_says_what_the_order_cannot_show(run):
    Path("games.csv").write_text("winner,loser\na,b\nb,a\nb,c\nc,d\n")
    out = run("consensus games.csv --method kemeny --plot order.svg").out
    assert all(words in out for words in ["not unique", "1-"])
    assert "<svg" in Path("order.svg").read_text(encoding="utf-8")
    Path("shares.csv").write_text("w,ranking\n0.5,a>b\n1.25,b>a\n")
    assert "2 rankings of 2 items" in run("consensus shares.csv --weights w").out


@pytest.mark.parametrize("method", METHODS)
def test_an_item_that_nobody_ranks_is_last_and_could_be_anywhere(run, method):
    Path("votes.csv").write_text("L1,L2,L3\n" + ",2,1\n" * 30)
    out, err = run(f"consensus votes.csv --json --method {method}")
    table = json.loads(out)["table"]
    assert [(row["item"], row["best"], row["worst"]) for row in table] == [
        ("L3", 1, 1),
        ("L2", 2, 2),
        ("L1", 1, 3),
    ]
    assert "No row ranks item 'L1'" in err


def test_groups(run):
    Path("by.csv").write_text(
        "tea,milk,Town\n" + "1,2,north\n2,1,south\n" * 15 + "1,2,North\n1,2,\n"
    )
    report = json.loads(run("consensus by.csv --by town --json").out)
    found = [(group["group"], group["size"], group["order"]) for group in report["groups"]]
    assert found == [("north", 16, ["tea", "milk"]), ("south", 15, ["milk", "tea"])]
    assert report["comparison"]["items"][0] == {
        "item": "tea",
        "mean_ranks": {"north": 1, "south": 2},
        "pvalue": 1e-4,
    }
    out = run("consensus by.csv --by town").out
    assert all(words in out for words in ["The groups differ", "overall order: 1 row."])
    assert "has 1." in run("consensus by.csv --by town --missing SOUTH", 1).err
    assert "no column 'city'" in run("consensus by.csv --by city", 1).err


def test_rows_that_take_no_part_are_reported(run):
    Path("few.csv").write_text("ranking\na>b>c\nb>a\nc\nc\na=c\n")
    notes = json.loads(run("consensus few.csv --unranked unknown --json").out)["notes"]
    assert "2 rows with fewer" in " ".join(notes)


def test_matches_of_language_models(run, data_dir):
    Path("llm.csv").write_bytes((data_dir / "models/llmfao.csv").read_bytes())
    first = json.loads(run("consensus llm.csv --json").out)["table"][0]
    assert first["item"] == "GPT 4"
    assert 1 == first["best"] < first["worst"]


def test_predictions_with_intervals(run):
    line = "predict train.csv new.csv --confidence 0.8"
    assert run(line).out.startswith("coffee [1] > tea [2] > milk [3]\n")
    run(f"{line} -o out.csv")
    assert Path("out.csv").read_text().split("\n")[1] == "1,3,2,1,1,3,3,2,2"
    assert json.loads(run(f"{line} --json").out)["intervals"][1]["tea"] == [1, 1]
    assert "needs 99 calibration rows" in run("predict train.csv new.csv --confidence .99", 1).err


def test_an_unproved_consensus_says_so(run):
    orders = [">".join(f"i{n * step % 31}" for n in range(1, 31)) for step in (3, 7, 11)]
    Path("hard.csv").write_text("\n".join(["ranking", *orders]))
    out, err = run("consensus hard.csv --max-work 0")
    assert "not proved optimal; the lower bound is" in out
    assert "warning: 1 of 1" in err
    assert "--max-work or --time-limit" in err


def test_names_are_neither_markup_nor_control_codes(run):
    Path("odd.csv").write_text("ranking\n[bold]x[/red]>:smile:>a\x1b[2Jb\n")
    out = run("consensus odd.csv").out
    assert all(name in out for name in ["[bold]x[/red]", ":smile:", r"a\x1b[2Jb"])


@pytest.mark.parametrize(
    ("line", "content", "message"),
    [
        ("consensus absent.csv", "", "absent.csv: No such file"),
        ("consensus bad.csv", "ranking\na>b\na>b>a\n", "--duplicates first"),
        ("consensus bad.csv", "rank1,rank2\n1,2\n", "--layout ranks"),
        ("consensus train.csv --time-limit -1", "", "time_limit must be"),
        ("evaluate bad.csv", "ranking\na>b\nb>a\n", "no features"),
        ("evaluate bad.csv", "x,ranking\n1,a>b\n2,b>a\n", "needs 4 rows"),
        ("evaluate train.csv --folds 99", "", "--folds must be an integer from 2 to 30"),
        ("predict train.csv bad.csv", "town,height\nnorth,3\n", "age"),
        ("predict train.csv bad.csv", "town,age\nnorth,3\nsouth,old\n", "'old'"),
        ("predict train.csv new.csv -o no/out.csv", "", "does not exist"),
        ("predict train.csv new.csv -o out.xlsx", "", "the output is CSV"),
    ],
)
def test_errors_are_one_message_and_a_failing_status(run, line, content, message):
    Path("bad.csv").write_text(content)
    out, err = run(line, 1)
    assert out == ""
    assert message in err.split("permlearn: error: ")[1]


def test_new_rows_take_the_training_spelling_and_empty_ones_keep_their_place(run):
    for text in ("town,age\nNORTH,3\n,\nSouth,3\n", "town,age\nNORTH,3\n\nSouth,3\n\n"):
        Path("new.csv").write_text(text)
        lines = run("predict train.csv new.csv").out.splitlines()
        assert (len(lines), *lines[::2]) == (3, "tea > milk > coffee", "coffee > tea > milk")


def test_identifiers_are_copied_to_the_output(run):
    Path("train.csv").write_text(
        "id,x,ranking\n" + "".join(f"R{n},{n % 2},{'ab'[n % 2]}>{'ba'[n % 2]}\n" for n in range(20))
    )
    Path("new.csv").write_text("x,id\n1,007\n0,=R\n")
    run("predict train.csv new.csv -o out.csv")
    assert Path("out.csv").read_text() == '"id","a","b"\n"007",2,1\n"\'=R",1,2\n'


@pytest.mark.skipif(sys.platform == "win32", reason="needs a umask")
def test_a_new_file_follows_the_umask(run):
    run("predict train.csv new.csv -o out.csv")
    assert Path("out.csv").stat().st_mode == Path("new.csv").stat().st_mode


def test_a_count_column_weighs_the_rows(run):
    Path("votes.csv").write_text("count,ranking\n100,a>b>c\n1,b>a>c\n1,b>c>a\n")
    out, err = run("consensus votes.csv --json")
    assert json.loads(out)["order"] == ["a", "b", "c"]
    assert "Each row counts as its count says, 102 in all." in err


def test_the_meaning_of_a_gap_is_asked_for_if_it_decides_the_winner(run):
    Path("f.csv").write_text("ranking\n" + "tea>coffee\n" * 40 + "coffee>juice\n" * 400)
    err = " ".join(run("consensus f.csv", 1).err.split())
    assert "tea wins: pass --unranked unknown" in err
    assert "coffee wins: pass --unranked last" in err


@pytest.mark.parametrize(
    ("name", "winner"), [("00021-00000011.toi", "Ed Lee"), ("00018-00000001.soi", "Annie Young")]
)
def test_real_elections(run, data_dir, name, winner):
    Path(name).write_bytes((data_dir / "preflib" / name).read_bytes())
    assert json.loads(run(f"consensus {name} --json").out)["order"][0].strip('"') == winner


def test_the_advice_on_an_ambiguous_file_can_be_followed(run, capsys):
    Path("q.csv").write_text('"Rank, please [a]","Rank, please [b]",Q [x],Q [y]\n2,1,1,2\n')
    assert "\n  --columns 'Rank, please'\n  --columns Q\n" in run("consensus q.csv", 1).err
    assert main(["consensus", "q.csv", "--json", "--columns", "Rank, please"]) == 0
    assert json.loads(capsys.readouterr().out)["order"] == ["b", "a"]


def test_messages_leave_users_text_as_typed(run):
    Path("f.csv").write_text("a,b\n1,2\n2,sheet=3\n")
    assert "'sheet=3'" in run("consensus f.csv --layout ranks --columns a b", 1).err
    assert "error: layout=1.csv: " in run("consensus layout=1.csv", 1).err


def test_names_cannot_run_in_a_spreadsheet_or_a_terminal(run, capsys):
    rows = "1,＝a>\x1b[31mb>café\u202e\n2,café\u202e>＝a>\x1b[31mb\n"
    Path("train.csv").write_text(f"age,ranking\n{rows}", encoding="utf-8")
    assert (
        "café\u202e"
        in json.loads(run("predict train.csv new.csv -o o.csv --json").out)["orderings"][0]
    )
    plain = Path("o.csv").read_bytes()
    assert plain.decode().startswith('"\\x1b[31mb","café\\u202e","\'＝a"\n')
    run("predict train.csv new.csv -o o.csv --bom")
    assert Path("o.csv").read_bytes() == b"\xef\xbb\xbf" + plain
    assert "café\\u202e" in run("consensus train.csv").out
    with pytest.raises(SystemExit):
        main(["consensus", "train.csv", "\x1b[2J"])
    assert "\\x1b[2J" in capsys.readouterr().err


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_ctrl_c_while_the_libraries_load():
    code = """
import os, signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.addaudithook(lambda e, a: e == "import" and a[0] == "numpy" and os.kill(os.getpid(), 2))
from permlearn._cli import main
main(["evaluate"])
"""
    result = subprocess.run([sys.executable, "-c", code], capture_output=True)
    assert (result.returncode, result.stderr) == (130, b"")


def test_the_choices_are_the_library_s():
    assert (METHODS, tuple(BY_NAME)) == (arguments.METHODS, arguments.EMBEDDINGS)
    assert (*LAYOUTS, "preflib", "arff") == arguments.LAYOUTS
    assert WEIGHT_KINDS == arguments.WEIGHT_KINDS


def test_blank_ballots_are_no_answers_when_the_rest_go_last(run):
    Path("f.csv").write_text("a,b,c,g\n" + "1,2,,x\n1,2,,y\n,,,y\n" * 20)
    report = json.loads(run("consensus f.csv --columns a b c --by g --unranked last --json").out)
    assert report["comparison"]["pvalue"] == 1
    assert [report["table"][0][key] for key in ("first_share", "n_ranked")] == [1, 40]
    assert "Left out: 20 rows" in " ".join(report["notes"])


def test_groups_are_told_apart_as_they_are_written(run):
    Path("f.csv").write_text("g,ranking\n" + "1.1,a>b\n1.10,b>a\n2.0,a>b\n2,a>b\nNA,b>a\n" * 5)
    groups = json.loads(run("consensus f.csv --by g --json").out)["groups"]
    assert {group["group"]: group["size"] for group in groups} == {"1.1": 5, "1.10": 5, "2": 10}


def test_a_model_of_gains_gives_gains_to_python_and_to_the_command(run):
    rows = [f"{x},{90 - x},{60 + x}" for x in range(40)]
    Path("gains.csv").write_text("\n".join(["age,small,large", *rows]))
    run("fit gains.csv --costs --higher-is-better --columns small large -o m.skops")
    gains = load("m.skops").predict_costs(pd.DataFrame({"age": [3]}))
    assert gains.iloc[0].tolist() == pytest.approx([87, 63], abs=1)
    run("predict m.skops new.csv --embedding cost -o out.csv")
    first = pd.read_csv("out.csv").iloc[0]
    assert first["small"] == 1
    assert first["small (gain)"] == pytest.approx(gains["small"][0])


@pytest.mark.parametrize("names", ["", "dataset"])
def test_costs_that_may_be_features_ask_for_the_columns(run, names):
    table = pd.DataFrame([[n + 0.5, 9.5 - n, n / 3] for n in range(30)], columns=["x", "a", "b"])
    if names:
        table.insert(0, names, [f"set {n}" for n in range(30)])
    table.to_csv("f.csv", index=False)
    err = run("fit f.csv --costs -o m.skops", 1).err
    assert "x, a and b. If some are features, name only the costs with --columns" in err

import io
import json
import os
import pickle
import zipfile

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.gaussian_process.kernels import RBF

import permlearn
from permlearn import KernelRidgeLabelRanker, KNeighborsLabelRanker, load, save
from permlearn._stored.format import FORMAT
from permlearn.datasets import make_label_ranking

X, Y = make_label_ranking(40, 2, 3, random_state=0)


@pytest.fixture
def path(tmp_path):
    save(KNeighborsLabelRanker().fit(X, Y), tmp_path / "model")
    return tmp_path / "model"


def rewrite(path, name, change):
    with zipfile.ZipFile(io.BytesIO(path.read_bytes())) as old, zipfile.ZipFile(path, "w") as new:
        for member in old.namelist():
            new.writestr(
                member, change(old.read(member)) if member.endswith(name) else old.read(member)
            )


@pytest.mark.parametrize("protocol", [0, 2, 5])
def test_a_pickle_is_refused_unopened(path, protocol):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(path.with_name("sprung")),)

    path.write_bytes(pickle.dumps(Trap(), protocol))
    with pytest.raises(ValueError, match="is a pickle"):
        load(path)
    assert not path.with_name("sprung").exists()


def test_another_type_is_named_and_can_be_allowed(path):
    ranker = KernelRidgeLabelRanker(kernel=RBF()).fit(X, Y)
    save(ranker, path)
    with pytest.raises(ValueError, match=r"kernels\.RBF, which load does not trust"):
        load(path)
    for trusted in ([RBF], ["sklearn.gaussian_process.kernels.RBF"]):
        assert_array_equal(load(path, trusted=trusted).predict(X), ranker.predict(X))


def test_our_own_functions_are_not_trusted(path):
    save(KNeighborsLabelRanker().fit(X, Y).set_params(weights=permlearn.save), path)
    with pytest.raises(ValueError, match=r"holds permlearn\.save"):
        load(path)


def test_a_damaged_file_is_refused_or_unharmed(path):
    whole = path.read_bytes()
    expected = load(path).predict_pairwise(X)
    for size in (10, len(whole) // 2, len(whole) - 5):
        path.write_bytes(whole[:size])
        with pytest.raises(ValueError, match="is damaged"):
            load(path)
    outcomes = set()
    for at in range(5, len(whole), 37):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :])
        try:
            assert_array_equal(load(path).predict_pairwise(X), expected)
        except ValueError as error:
            outcomes.add("is damaged" in str(error) or isinstance(error, MemoryError))
    assert outcomes == {True}


def test_a_member_that_runs_past_the_end_is_damage(path):
    content = bytearray(path.read_bytes())
    with zipfile.ZipFile(path) as archive:
        header = archive.getinfo("permlearn.json").header_offset
    content[header + 29] = 0xFF  # The high byte of the length of its extra field.
    path.write_bytes(content)
    with pytest.raises(ValueError, match="is damaged"):
        load(path)


def test_a_newer_format_is_refused_before_its_types(path):
    rewrite(path, "schema.json", lambda text: text.replace(b"KNeighbors", b"Future"))
    rewrite(path, "permlearn.json", lambda _: json.dumps({"format": FORMAT + 1}))
    with pytest.raises(ValueError, match=f"in format {FORMAT + 1}.*Upgrade permlearn"):
        load(path)


def test_a_file_that_expands_past_the_memory_is_refused(path, monkeypatch):
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("1.npy", bytes(20_000_000))
    monkeypatch.setattr("permlearn._utils.memory.available_memory", lambda: 10**7)
    with pytest.raises(MemoryError, match=r"Opening .* needs"):
        load(path)


def test_a_failed_save_leaves_the_old_file(path, monkeypatch):
    whole = path.read_bytes()
    with pytest.raises(NotFittedError):
        save(KNeighborsLabelRanker(), path)
    with pytest.raises(ValueError, match="cannot be saved"):
        save(KNeighborsLabelRanker(weights=lambda distances: 1 + distances).fit(X, Y), path)

    def full_disk(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        save(KNeighborsLabelRanker(1).fit(X, Y), path)
    assert path.read_bytes() == whole
    assert list(path.parent.iterdir()) == [path]


def test_a_failed_save_names_the_path(path):
    with pytest.raises(OSError, match=r"model.inside'"):
        save(load(path), path / "inside")


def test_a_table_that_starts_with_a_euro_sign_is_no_pickle(run, tmp_path):
    """In Windows-1252 that sign is the byte with which a pickle starts."""
    text = "€ spent,ranking\n" + "".join(f"{row}.5,a>b\n{row + 50}.5,b>a\n" for row in range(15))
    (tmp_path / "train.csv").write_text(text, encoding="cp1252")
    found = run("predict train.csv train.csv --encoding cp1252").out
    (tmp_path / "train.csv").write_text(text, encoding="utf-8")
    assert found == run("predict train.csv train.csv").out


@pytest.mark.parametrize("names", [[7, "7b", 2.5], [("a", 1), ("a", 2), ("b", 1)], list("é\n_")])
def test_the_items_keep_their_names(path, names):
    ranks = pd.DataFrame(Y, columns=pd.Index(names, tupleize_cols=False))
    save(KNeighborsLabelRanker().fit(X, ranks), path)
    assert list(load(path).predict(X)) == names


@pytest.mark.parametrize("flags", ["", "--confidence 0.8", "--costs --columns a b"])
def test_the_command_predicts_the_same_from_a_model_as_from_its_file(run, tmp_path, flags):
    table = pd.DataFrame({"id": range(40), "size": X[:, 0], "member": X[:, 1] > 0})
    table["note"] = [f"${row}.50" for row in range(40)]
    if "costs" in flags:
        table[["a", "b"]] = 10 + X
    else:
        table["ranking"] = np.where(X[:, 0] > 0, "a>b", "b>a")
    table.to_parquet(tmp_path / "train.parquet")
    table.iloc[:3, :4].to_csv(tmp_path / "new.csv", index=False)
    assert "2 items from 3 features" in run(f"fit train.parquet -o model {flags}").out
    found = json.loads(run("predict model new.csv --json").out)
    assert found == json.loads(run(f"predict train.parquet new.csv --json {flags}").out)
    assert found["identifiers"][2] == {"id": "2"}
    if "costs" in flags:
        run("predict model new.csv --costs -o out.csv")
        written = pd.read_csv(tmp_path / "out.csv")
        assert list(written) == ["id", "a", "b", "a (cost)", "b (cost)"]
        assert abs(written["a (cost)"] - table["a"][:3]).max() < 0.5
    else:
        assert "not fitted on costs" in run("predict model new.csv --costs", 1).err


def test_the_command_refuses_what_it_cannot_use(run, path):
    (path.parent / "new.csv").write_text("size\n1\n")
    assert "with named columns" in run("predict model new.csv", 1).err
    path.write_bytes(path.read_bytes()[:300])
    assert "is damaged" in run("predict model new.csv", 1).err
    path.write_bytes(pickle.dumps(KNeighborsLabelRanker()))
    assert "is a pickle" in run("predict model new.csv", 1).err

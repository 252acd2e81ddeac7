"""The file itself: whole or absent, of a known version, and never a way to run code."""

import gzip
import io
import json
import os
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest

import causalkit as ck
from tests.storage.examples import forge, members

FIXTURE = Path(__file__).with_name("format-1.ck")
COIN = ck.Model("coin", {"coin": ck.Table({"heads": 0.25, "tails": 0.75})})
BIF = """network garden {
}
variable rain {
  type discrete [ 2 ] { yes, no };
}
variable wet {
  type discrete [ 2 ] { 0, 1 };
}
probability ( rain ) {
  table 0.2, 0.8;
}
probability ( wet | rain ) {
  (yes) 0.1, 0.9;
  (no) 0.7, 0.3;
}
"""


@pytest.fixture
def path(tmp_path):
    COIN.save(tmp_path / "model.ck")
    return tmp_path / "model.ck"


def test_a_file_of_format_1_still_loads():
    """It was saved with its rows from a fit on `clinic(150)`. If it stops loading, the format has changed."""
    model = ck.load(FIXTURE)
    rows = model.rows.to_frame()
    assert [model.kernels[node].label for node in ("cured", "dose", "cost", "extra")] == [
        "Table(prior=1)",
        'GLM("logistic")',
        "Linear",
        "Hurdle(logistic, gamma)",
    ]
    cell = rows.query("dose == 1 and town == 'big'")["cured"]
    assert model.query("P(cured=True | dose=1, town=big)").value == pytest.approx(
        (cell.sum() + 1) / (len(cell) + 2)
    )
    design = np.column_stack([np.ones(len(rows)), rows["age"], rows["cured"]]).astype(float)
    line = np.linalg.lstsq(design, rows["cost"])[0] @ [1, 60, 1]
    assert model.query("E[cost | do(age=60, cured=True)]").value == pytest.approx(line)
    assert ck.load(FIXTURE, data=rows).fit(rows).sample(3).shape == (3, 7)


def test_the_file_is_json_and_arrays_and_always_the_same(path):
    first = path.read_bytes()
    assert json.loads(members(path)["model.json"])["version"] == 1
    assert np.load(path, allow_pickle=False)["arrays/0"].tolist() == [0.25, 0.75]
    COIN.save(path)
    assert path.read_bytes() == first


@pytest.mark.parametrize(
    ("fault", "raised"), [(OSError(28, "No space"), ck.DataError), (KeyboardInterrupt(), KeyboardInterrupt)]
)
def test_a_failed_save_leaves_the_old_file_and_nothing_else(path, monkeypatch, fault, raised):
    def fail(_):
        raise fault

    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(raised):
        ck.Model("other").save(path)
    assert list(path.parent.iterdir()) == [path]
    assert ck.load(path).graph == COIN.graph


def test_a_private_file_stays_private(path):
    path.chmod(0o600)
    COIN.save(path)
    assert path.stat().st_mode & 0o777 == 0o600


def test_paths_that_cannot_work(tmp_path):
    for place, message in [
        (tmp_path / "no" / "m.ck", "Cannot write"),
        (tmp_path, "Cannot write"),
        (3, "path"),
    ]:
        with pytest.raises(ck.DataError, match=message):
            COIN.save(place)
    with pytest.raises(ck.DataError, match="to_pgmpy"):
        COIN.save(tmp_path / "coin.bif")
    for place in (tmp_path / "absent.ck", tmp_path, "x" * 5000):
        with pytest.raises(ck.DataError, match="no file"):
            ck.load(place)


def test_a_cut_file(path):
    whole = path.read_bytes()
    for length in range(4, len(whole), 7):
        path.write_bytes(whole[:length])
        with pytest.raises(ck.DataError, match="cut short"):
            ck.load(path)


def test_a_newer_file(path):
    forge(path, {}, {"format": "causalkit model", "version": 2})
    with pytest.raises(ck.DataError, match=r"format 2.*upgrade"):
        ck.load(path)


def test_an_edited_file(path):
    parts = members(path)
    with zipfile.ZipFile(path, "w") as file:
        for name, part in parts.items():
            file.writestr(name, part.replace(b"heads", b"edges"))
    with pytest.raises(ck.DataError, match="changed after"):
        ck.load(path)


def test_foreign_files(path):
    with path.open("wb") as file:
        np.savez(file, x=[1])
    with pytest.raises(ck.DataError, match="a zip file, but not"):
        ck.load(path)
    for content in (b"", b"a,b\n1,2\n", pickle.dumps({})):
        path.write_bytes(content)
        with pytest.raises(ck.DataError, match=r"not a file that model\.save"):
            ck.load(path)


def test_a_pickle_inside_is_never_run(path):
    class Marker:
        def __reduce__(self):
            return Path.touch, (path.with_name("ran"),)

    np.save(buffer := io.BytesIO(), np.array([Marker()]), allow_pickle=True)
    forge(path, members(path) | {"arrays/0.npy": buffer.getvalue()})
    with pytest.raises(ck.DataError, match="damaged"):
        ck.load(path)
    assert not path.with_name("ran").exists()


def test_a_network_file_as_editors_leave_it(tmp_path):
    text = "\ufeff" + BIF.replace("}\n", "} // end\n", 2).replace("\n", " \t\r\n").rstrip()
    (tmp_path / "net.BIF.GZ").write_bytes(gzip.compress(text.encode()))
    model = ck.load(tmp_path / "net.BIF.GZ")
    assert model.schema["wet"].states == ("0", "1")
    assert model.query("P(wet=1)").value == pytest.approx(0.2 * 0.9 + 0.8 * 0.3)


def test_a_public_network_survives_saving(shared, path):
    model = ck.load(shared / "data" / "networks" / "child.bif.gz")
    model.save(path)
    assert ck.load(path).sample(20).equals(model.sample(20))

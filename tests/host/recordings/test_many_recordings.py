"""`analyze` on a folder gives each file's own result, wherever the work runs."""

import csv
import io
import json
import shutil

import pytest

from oxitriage.recordings.batch import _analyze, _task_input
from oxitriage_workers import pool as workers
from tests.models.study.cluster import local_cluster
from tests.shared import shared

SAMPLE = shared("samples/smartcare-100hz.csv")


@pytest.fixture
def folder(tmp_path):
    (ward := tmp_path / "recordings" / "ward").mkdir(parents=True)
    lines = SAMPLE.read_text().splitlines(keepends=True)
    for number, path in enumerate((ward.parent / "a.csv", ward.parent / "b.CSV", ward / "c.csv")):
        path.write_text("".join(lines[: 1500 + 500 * number]))
    (ward.parent / "broken.csv").write_text("name,age\n")
    (ward.parent / "notes.md").write_text("Not a recording.")
    shutil.copy(ward / "c.csv", ward / ".hidden.csv")
    return ward.parent


def test_each_row_is_what_the_file_gives_alone_and_a_bad_file_costs_only_its_own(cli, folder):
    result = cli("analyze", folder, "--curve", "an6845", "--json")
    rows = json.loads(result.out)
    assert [row["file"].removeprefix(f"{folder}/") for row in rows] == [
        "a.csv",
        "b.CSV",
        "broken.csv",
        "ward/c.csv",
    ]
    assert (result.status, "1 of 4" in result.err) == (2, True)
    assert "broken.csv" in rows.pop(2)["error"]
    for row in rows:
        assert row == cli("analyze", row["file"], "--curve", "an6845", "--json").json | {
            "file": row["file"],
            "error": None,
        }


def test_the_table_is_the_same_from_other_processes_and_holds_no_formula(cli, folder, monkeypatch):
    monkeypatch.chdir(folder)
    shutil.copy("a.csv", "=1+1.csv")
    alone = cli("analyze", "=1+1.csv", "b.CSV", "ward", "--cores", 1)
    monkeypatch.setattr(workers, "_PROCESS_START_S", 0)
    assert cli("analyze", "=1+1.csv", "b.CSV", "ward", "--cores", 2).out == alone.out
    rows = list(csv.DictReader(io.StringIO(alone.out)))
    assert (alone.status, rows[0]["file"]) == (0, "'=1+1.csv")
    assert float(rows[2]["pulse_bpm"]) == pytest.approx(100, abs=5)


def test_a_cluster_gives_the_same_table(cli, folder, tmp_path):
    with local_cluster(tmp_path) as cluster:
        there = cli("analyze", folder, "--cluster", cluster.address)
        assert cluster.client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks) > 0
    assert there.out == cli("analyze", folder, "--cores", 1).out


def test_a_file_travels_to_a_worker_that_cannot_see_it(folder):
    here, task_input = (
        _analyze({}, (folder / "a.csv", None)),
        _task_input(folder / "a.csv", send_contents=True),
    )
    (folder / "a.csv").unlink()
    assert _analyze({}, task_input) == here


def test_an_empty_folder_and_a_plot_of_many_are_refused(cli, folder, tmp_path):
    (empty := tmp_path / "empty").mkdir()
    assert "holds no file" in cli("analyze", empty).err
    assert "one recording" in cli("analyze", folder, "--plot", tmp_path / "a.png").err

import shutil
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from jammi_cookbook import checks, engine
from jammi_cookbook.errors import InputError
from jammi_cookbook.forecasts import Gaussian, summarise

GOOD = {"record_id": ["001", "01", "1"], "mean": [0, 1, 2], "sd": [1, 2, 3], "outcome": [1, 0, 2]}


def simulated(rows):
    mean, sd, outcome = np.random.default_rng(0).uniform(0.5, 3, (3, rows))
    return {"record_id": np.arange(rows), "mean": mean, "sd": sd, "outcome": outcome}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"outcome": [1, None, 2]}, "outcome is empty in row 2"),
        ({"record_id": ["a", None, "c"]}, "record_id is empty in row 2"),
        ({"mean": [0, 1, np.inf]}, "mean is not a finite number in row 3"),
        ({"sd": [1, 0, 1]}, "sd is not positive in row 2"),
        ({"sd": [1e-200, 1, 1]}, "'001' is too narrow"),
        ({"record_id": ["a", "b", "a"]}, "repeats an earlier id in row 3"),
        ({"mean": ["0", "1", "2"]}, "not numbers"),
    ],
)
def test_what_the_engine_would_misread_is_refused(db, change, message):
    with pytest.raises(InputError, match=message):
        engine.eval_calibration(db, GOOD | change)


def test_nan_in_a_frame_is_refused(db):
    with pytest.raises(InputError, match="outcome is empty in row 1"):
        engine.eval_calibration(db, pd.DataFrame(GOOD | {"outcome": [np.nan, 1, 2]}))


def test_the_engine_still_scores_nulls_so_the_guard_is_needed(db):
    source = engine.add_table(db, pa.table(GOOD | {"outcome": [1.0, None, 2.0]}))
    golden = f"{source}.public.{source}"
    assert (
        db.eval_calibration(source="x", golden_source=golden, shape="gaussian")["aggregate"]["n"]
        == 3
    )


@pytest.mark.parametrize("draws", [[1.0, 1.0], [1.0, None, 2.0], [1.0]])
def test_unusable_draws_are_refused(db, draws):
    table = {"record_id": ["a", "b"], "draws": [[0.0, 1.0], draws], "outcome": [0, 0]}
    with pytest.raises(InputError, match=r"draws .* in row 2"):
        engine.eval_calibration(db, table, shape="sample")


def test_ids_keep_their_zeros_and_their_cohorts(db):
    result = engine.eval_calibration(db, GOOD, cohorts={"001": {"era": "early"}})
    assert [record["record_id"] for record in result["per_record"]] == GOOD["record_id"]
    assert [(cohort["value"], cohort["n"]) for cohort in result["per_cohort"]] == [("early", 1)]
    with pytest.raises(InputError, match="'0001'"):
        engine.eval_calibration(db, GOOD, cohorts={"0001": {"era": "early"}})


def test_tables_past_the_row_limit_are_scored_whole(db):
    table = simulated(engine.ROW_LIMIT + 1)
    expected = summarise(Gaussian(table["mean"], table["sd"]), table["outcome"])
    del expected["pit_ks"]
    assert engine.eval_calibration(db, table)["aggregate"] == pytest.approx(expected, abs=1e-9)
    with pytest.raises(InputError, match="6,553 rows at most"):
        engine.add_golden_source(db, table)


def test_a_session_is_quiet_and_leaves_nothing_even_after_an_error(tmp_path, monkeypatch, capfd):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    Path("jammi.toml").write_text("not = valid = toml")
    with pytest.raises(ZeroDivisionError), engine.connect() as db:
        engine.eval_calibration(db, GOOD)
        raise ZeroDivisionError
    assert [path.name for path in tmp_path.iterdir()] == ["jammi.toml"]
    assert capfd.readouterr() == ("", "")


def test_vectors_come_back_in_the_order_asked_for(db):
    _, table = engine.import_vectors(db, pa.table({"key": ["a", "b"]}), np.diag([2.0, 3.0]))
    assert engine.read_vectors(db, table, ["b", "a"]).tolist() == [[0, 1], [1, 0]]
    with pytest.raises(InputError, match="no vector for 'c'"):
        engine.read_vectors(db, table, ["a", "c"])


def test_a_missing_engine_is_explained(monkeypatch):
    monkeypatch.setitem(sys.modules, "jammi", None)
    with pytest.raises(engine.EngineUnavailable, match="not installed"), engine.connect():
        pass


def test_a_server_that_does_not_answer_is_explained():
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        target = f"grpc://127.0.0.1:{unanswered.getsockname()[1]}"
        with pytest.raises(engine.EngineUnavailable, match=target), engine.connect(target):
            pass


@pytest.fixture
def server(tmp_path):
    with socket.socket() as first, socket.socket() as second:
        for each in (first, second):
            each.bind(("127.0.0.1", 0))
        health, flight = (f"127.0.0.1:{each.getsockname()[1]}" for each in (first, second))
    config = tmp_path / "jammi.toml"
    # Left to its defaults, the server would listen on every interface.
    config.write_text(
        f'artifact_dir = "{tmp_path / "artifacts"}"\n'
        f'[server]\nhealth_listen = "{health}"\nflight_listen = "{flight}"\n'
    )
    program = shutil.which("jammi-server", path=Path(sys.executable).parent)
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with subprocess.Popen([program, "serve", "--config", config]) as process:
        try:
            for _ in range(300):
                try:
                    direct.open(f"http://{health}/readyz", timeout=1).close()
                    break
                except OSError:
                    time.sleep(0.1)
            yield f"grpc://{flight}"
        finally:
            process.terminate()


@pytest.mark.skipif(sys.platform != "linux", reason="jammi-server is built for Linux only")
def test_a_server_passes_every_check_and_scores_as_the_embedded_engine_does(db, server):
    assert len(checks.run(server)) > 10
    with engine.connect(server) as remote:
        table = simulated(200)
        assert engine.eval_calibration(remote, table) == engine.eval_calibration(db, table)

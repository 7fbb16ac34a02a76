import hashlib
import re
import socket
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest

from jammi_cookbook import datasets
from jammi_cookbook.datasets.registry import Source
from jammi_cookbook.errors import InputError

CONTENTS = b"1,2\n"


@pytest.fixture
def pin(tmp_path, monkeypatch):
    monkeypatch.setenv("JAMMI_COOKBOOK_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("JAMMI_COOKBOOK_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    (tmp_path / "data/toy").mkdir(parents=True)

    def at(port):
        source = Source(hashlib.sha256(CONTENTS).hexdigest(), f"http://127.0.0.1:{port}/a.csv")
        monkeypatch.setitem(datasets.REGISTRY, "toy/a.csv", source)
        return source.url

    return at


@pytest.fixture
def served(tmp_path, pin):
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    pin(server.server_port)
    yield tmp_path / "a.csv"
    server.shutdown()
    server.server_close()


def test_a_file_is_downloaded_once(served, tmp_path):
    served.write_bytes(CONTENTS)
    assert datasets.fetch("toy/a.csv").read_bytes() == CONTENTS
    served.unlink()
    assert datasets.fetch("toy/a.csv").read_bytes() == CONTENTS
    assert not list((tmp_path / "data/toy").iterdir())


def test_a_download_with_another_checksum_is_not_kept(served, tmp_path):
    served.write_bytes(b"other")
    with pytest.raises(datasets.DataUnavailable, match="checksum differs"):
        datasets.fetch("toy/a.csv")
    assert not list((tmp_path / "home/data/toy").iterdir())


def test_the_data_folder_comes_first_and_is_checked(served, tmp_path):
    local = tmp_path / "data/toy/a.csv"
    local.write_bytes(CONTENTS)
    assert datasets.fetch("toy/a.csv") == local
    local.write_bytes(b"other")
    with pytest.raises(InputError, match="not the pinned file"):
        datasets.fetch("toy/a.csv")


def test_without_a_network_the_error_says_what_to_fetch_and_where_to_put_it(pin, tmp_path):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        url = pin(unanswered.getsockname()[1])
        with pytest.raises(datasets.DataUnavailable) as raised:
            datasets.fetch("toy/a.csv")
    for part in (url, str(tmp_path / "home/data/toy/a.csv"), "JAMMI_COOKBOOK_DATA"):
        assert part in str(raised.value)


def test_every_address_is_pinned_to_a_commit():
    assert all(re.match(r"https://.*/[0-9a-f]{40}/", s.url) for s in datasets.REGISTRY.values())


@pytest.mark.raw_data("california/cal_housing.data", "auto_mpg/auto_mpg.csv")
def test_the_regression_sets_are_those_of_the_literature():
    X, y = datasets.california()
    assert X.shape == (20_640, 8)
    first = [8.3252, 41, 6.984127, 1.023810, 322, 2.555556, 37.88, -122.23]
    np.testing.assert_allclose([*X[0], y[0]], [*first, 4.526], rtol=1e-6)
    assert datasets.auto_mpg()[0].shape == (392, 7)


@pytest.mark.raw_data(*datasets.ARXIV_FILES)
def test_the_arxiv_files_join_up():
    papers, citations = datasets.arxiv()
    eras = np.bincount(papers["year"].to_numpy().clip(2017, 2019) - 2017)
    assert eras.tolist() == [5_794, 2_315, 1_365]
    subject = dict(zip(*papers.select(["paper_id", "subject"]).to_pydict().values(), strict=True))
    same = [subject[edge["src"]] == subject[edge["dst"]] for edge in citations.to_pylist()]
    assert (len(same), round(np.mean(same), 3)) == (107_004, 0.631)

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import blindpress as bp
from blindpress.service import state


def test_runs_that_start_at_once_agree_on_the_secret_for_names(desk):
    together = threading.Barrier(8, timeout=60)

    def run(_):
        together.wait()
        return state.name_secret()

    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(run, range(8))) == {(state.folder() / "names").read_bytes()}


def test_a_folder_that_cannot_be_made_names_its_setting(desk, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", "page.tif")
    with pytest.raises(bp.FileAccessError, match="XDG_STATE_HOME"):
        state.name_secret()

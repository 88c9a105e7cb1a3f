import logging
import os
import shutil

import pytest
import torch

torch.set_num_threads(1)  # as training jobs run


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    """Networks are converted by the code under test, not read from an earlier run's cache."""
    os.environ["AVLEARN_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(autouse=True)
def _plain_logging():
    """A command sends avlearn's messages to its terminal alone, and `caplog` would miss them in later tests."""
    log = logging.getLogger("avlearn")
    log.handlers, log.propagate = [], True


@pytest.fixture
def home(files, tmp_path, monkeypatch):
    """The test works in a copy of the folder that its module gives as `files`."""
    shutil.copytree(files, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture(scope="session")
def paper_features(tmp_path_factory):
    from seeded_checkpoints import write_checkpoints

    return write_checkpoints(tmp_path_factory.mktemp("checkpoints"))

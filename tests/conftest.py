import logging
import os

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


@pytest.fixture(scope="session")
def paper_features(tmp_path_factory):
    from seeded_checkpoints import write_checkpoints

    return write_checkpoints(tmp_path_factory.mktemp("checkpoints"))

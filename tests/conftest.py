import os
import random
import time

import pytest
from hypothesis import HealthCheck, settings

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")

_SHARED = {"deadline": None, "suppress_health_check": list(HealthCheck), "database": None}
settings.register_profile("quick", max_examples=40, derandomize=True, **_SHARED)
settings.register_profile("thorough", max_examples=1000, **_SHARED)
settings.load_profile("quick")

_STARTED = pytest.StashKey[float]()


def pytest_addoption(parser):
    """With these two options, CI runs another slice of the exhaustive tests for each commit."""
    parser.addoption("--shuffle", metavar="SEED", help="run the tests in an order that SEED picks")
    parser.addoption(
        "--stop-after", type=float, metavar="SECONDS", help="skip the tests not started by then"
    )


def pytest_collection_modifyitems(config, items):
    if seed := config.getoption("shuffle"):
        random.Random(seed).shuffle(items)


def pytest_runtest_setup(item):
    started = item.config.stash.setdefault(_STARTED, time.monotonic())
    limit = item.config.getoption("stop_after")
    if limit and time.monotonic() - started > limit:
        pytest.skip("left for another slice")

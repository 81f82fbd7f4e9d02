import ctypes
import functools
import gc
import os
import platform
import random
import sys
import time

import pytest
from hypothesis import HealthCheck, settings

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")

_SHARED = {"deadline": None, "suppress_health_check": list(HealthCheck), "database": None}
settings.register_profile("quick", max_examples=40, derandomize=True, **_SHARED)
settings.register_profile("thorough", max_examples=1000, **_SHARED)
settings.load_profile("quick")

_CACHED = type(functools.cache(int))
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


@pytest.fixture(autouse=True, scope="module")
def _release_tokenizers(request):
    """A large tokenizer and its reference take half a gigabyte, and the suite has dozens."""
    yield
    cached = list(vars(request.module).values())
    if families := sys.modules.get("tests.support.families"):
        cached += [*families.FAMILIES.values(), families._with_final_steps]
    if exports := sys.modules.get("tests.support.exports"):
        cached = [*(each for each in cached if each is not exports.exported), exports.layer]
    for each in cached:
        if isinstance(each, _CACHED) and each.__module__.startswith(("tests.", "functools")):
            each.cache_clear()
    gc.collect()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)

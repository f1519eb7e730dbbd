import math
import os
import signal
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from strkern._core.gram import shared_features
from strkern._core.runtime import machine

settings.register_profile(
    "quick",
    max_examples=40,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.register_profile("long", settings.get_profile("quick"), max_examples=1000)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))

# A shell starts a background job with Ctrl-C ignored, and the tests of it would never end.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def data():
    if "STRKERN_DATA" not in os.environ:
        pytest.skip("set STRKERN_DATA to the folder of public data sets")
    return Path(os.environ["STRKERN_DATA"])


@pytest.fixture(params=machine.SIMD_NAMES)
def simd(request, monkeypatch):
    if (level := machine.SIMD_NAMES.index(request.param)) > machine.SIMD:
        pytest.skip(f"this processor has no {request.param}")
    monkeypatch.setattr(machine, "SIMD", level)


@pytest.fixture(params=["row entries", "summed lists"])
def rare_features(request, monkeypatch):
    cached_cells = math.inf if request.param == "summed lists" else -1
    monkeypatch.setattr(shared_features, "CACHED_CELLS", cached_cells)

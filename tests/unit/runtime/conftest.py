import pytest


@pytest.fixture(params=["fast", "plain"])
def mode(request, monkeypatch):
    """Runs a test once in each mode of the runtime."""
    monkeypatch.setenv("KERAS_TOKENIZE_RUNTIME", request.param)
    return request.param

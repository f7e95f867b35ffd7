import depot
import pytest


@pytest.fixture(autouse=True)
def model(workdir, provider):
    provider.answer = depot.clerk
    return provider

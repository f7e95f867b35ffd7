import pytest
import shop


@pytest.fixture
def clerk(workdir, provider):
    """The shop's files, and a provider that answers as its clerk."""
    shop.write()
    provider.answer = shop.clerk
    return provider


@pytest.fixture
def midpoint(cli):
    """The shop's run by the cheapest strategy, for tests of what surrounds the search."""
    return lambda *words: cli("run", *shop.RUN, "--strategy", "midpoint", "--alpha", "0.5", "--json", *words)

import pytest
import shop


@pytest.fixture
def clerk(workdir, provider):
    """The shop's files, and a provider that answers as its clerk."""
    shop.write()
    provider.answer = shop.clerk
    return provider


@pytest.fixture
def bisect(cli):
    """The shop's run with a loose error rate, which makes it short, for tests of what surrounds the search."""
    return lambda *words: cli("run", *shop.RUN, *shop.QUICK, "--json", *words)

import pytest
import shop
from loopback import text_of


@pytest.fixture
def talker(workdir, provider):
    """A clerk that is always right, and that edit 3 makes three times as wordy."""
    shop.write(cases=3)
    provider.answer = lambda request: (
        f"{shop.order_of(request)} it is now" + " well" * 8 * ("roman" in text_of(request))
    )
    return provider

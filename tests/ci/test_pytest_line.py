"""The line that the manual gives for a user's own test."""

import re
from pathlib import Path

import pytest
import shop

PAGE = Path(__file__).parents[2] / "docs" / "ci.md"


def test_the_documented_test_fails_with_the_report_and_passes_once_mended(provider, git):
    provider.answer = shop.clerk
    shop.write(cases=3, solver='[system_message("prompt.md"), generate()]')
    Path("prompt.md").write_text(shop.GOOD)
    git("add", "-A")
    git("commit", "-qm", "Write the prompt")
    (code,) = re.findall(r"```python\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.S)
    module = {}
    exec(code.replace("support.py", "shop.py").replace("openai/gpt-4o-mini", shop.MODEL), module)

    Path("prompt.md").write_text(shop.BAD)
    with pytest.raises(AssertionError, match=r"(?s)^FAIL: the change breaks 2 of 3 cases.*inspect-bisect run "):
        module["test_prompt"]()
    Path("prompt.md").write_text(shop.GOOD)
    module["test_prompt"]()

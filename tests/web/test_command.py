"""The app on a project whose eval is a command."""

import pytest
from command_project import FILES, PROMPT, SCRIPT


@pytest.mark.slow
def test_a_draft_is_tried_gated_and_bisected(visit, commit):
    config = f"prompts = ['prompt.md']\ncommand = '{SCRIPT}'\nalpha = 0.3\nmin-drop = 0.4\n"
    commit("Use our own eval", FILES | {"inspect-bisect.toml": config})
    user, text = visit(), f"{PROMPT}\nWrite small numbers in roman numerals.\n"
    assert "II" in user.tried(user.hidden("/edit/prompt.md") | {"text": text})
    branch = user.submit(text)
    assert "breaks 2 of 4 cases" in user.run(branch)
    assert "One sentence breaks 2 of 4 cases" in user.run(branch, "run")
    assert "The gate passed" in user.run(user.submit(PROMPT.replace("sea", "lake")))

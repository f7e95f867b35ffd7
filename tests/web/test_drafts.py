"""Drafts, tries and chat messages in the editor."""

import json
from pathlib import Path

import pytest
import shop
import yaml
from loopback import text_of

from inspect_bisect.web.chat import Message, read_messages, write_messages

LARGE = shop.GOOD.replace("a shop", "a large shop")
BRIEF = shop.GOOD.replace("nothing else", "nothing more")
BOTH = LARGE.replace("nothing else", "nothing more")


def texts(user):
    return sorted(draft.text for draft in user.workspace.drafts.all())


def test_no_page_and_no_colleague_overwrites_a_draft(user, visit, git):
    first = user.hidden("/edit/prompt.md")
    user.post("/drafts", **first, text=LARGE, title="Grow")
    git("clean", "-xdfq")
    user, address = visit(), f"/edit/prompt.md?draft={first['id']}"
    assert "Drafts Grow Dana" in user.read("/")
    second, colleague = user.hidden(address), user.hidden(address)
    assert user.post("/drafts", **colleague, text="Sam's.", author="Sam").text != first["id"]
    assert user.post("/drafts", **second, text=BOTH).text == first["id"]
    user.post("/discard", **first, text=LARGE)
    assert user.post("/drafts", **first, text=BRIEF).text != first["id"]
    assert texts(user) == sorted(["Sam's.", BOTH, BRIEF])
    user.post("/discard", **second, text=BOTH)
    assert texts(user) == sorted(["Sam's.", BRIEF])


def test_a_draft_outlives_its_request_and_the_name_of_its_prompt(user, visit, git, commit):
    branch = user.submit(LARGE)
    draft = user.hidden(f"/edit/prompt.md?branch={branch}")
    user.post("/drafts", **draft, text=BOTH)
    user.act(branch, "merge", override="yes", reason="It is urgent")
    git("mv", "prompt.md", "clerk.md")
    commit("Rename", {"inspect-bisect.toml": Path("inspect-bisect.toml").read_text().replace("prompt.md", "clerk.md")})
    assert "start it again" in user.read("/")
    assert "Your text is kept" in user.post("/submit", **draft, text=BOTH, title="Brief").text

    user, address = visit(), f"/edit/prompt.md?draft={draft['id']}"
    assert "clerk.md The change request that you were editing is no longer open" in user.read(address)
    assert git("show", f"{user.submit(BOTH, editor=address)}:clerk.md") + "\n" == BOTH
    assert texts(user) == []


def test_a_second_click_changes_nothing(user, git):
    draft = user.hidden("/edit/prompt.md")
    [branch] = {user.submit(LARGE, **draft) for _ in range(2)}
    draft = user.hidden(f"/edit/prompt.md?branch={branch}")
    assert {user.submit(BOTH, **draft) for _ in range(2)} == {branch}
    assert git("rev-list", "--count", f"main..{branch}") == "2"


def test_a_try_runs_on_what_is_live_and_says_when_it_is_out_of_date(user, commit, provider):
    branch = user.submit(LARGE)
    draft = user.hidden(f"/edit/prompt.md?branch={branch}") | {"text": LARGE.replace("digits", "roman numerals")}
    commit("Someone else's change", {"prompt.md": BRIEF})
    assert "Your draft 0% II" in user.tried(draft)
    sent = {text_of(request).partition("\nOrder")[0] for request in provider.requests}
    assert sent == {BRIEF, BOTH.replace("digits", "roman numerals")}
    [spec] = Path(".bisect/ui").glob("preview-*/spec.json")
    assert Path(json.loads(spec.read_text())["arguments"]["bad"]).is_dir()
    assert "Your draft at the time" in user.post("/edits", **draft | {"text": BOTH}).text
    commit("And another", {"prompt.md": BOTH})
    assert "Your draft at the time" in user.post("/edits", **draft).text


@pytest.mark.slow
def test_a_prompt_that_cannot_be_swapped_in_is_tried_from_its_commit(project, commit, visit):
    shouting = 'system_message(open("prompt.md").read().upper().replace("ROMAN", "roman"))'
    commit("Shout", {"shop.py": Path("shop.py").read_text().replace('system_message("prompt.md")', shouting)})
    user = visit()
    assert "Your draft 0% II" in user.tried(user.hidden("/edit/prompt.md") | {"text": shop.BAD})


CHAT = [{"role": "system", "content": "Be kind.\nBe brief.\n"}, {"role": "user", "content": "你好", "name": "a"}]
CHATS = {
    "line.json": json.dumps(CHAT),
    "tabs.json": json.dumps({"model": "m", "messages": CHAT}, indent="\t", ensure_ascii=False) + "\n",
    "flow.yaml": yaml.safe_dump(CHAT, default_flow_style=True),
    "block.yaml": "messages:\n  - role: system\n    content: |\n      Be kind.\n      Be brief.\n\n"
    "  # A comment\n  - role: user\n    content: 你好  # Another\n    name: a\nmodel: m\n",
}


@pytest.mark.parametrize("name", CHATS)
def test_messages_are_written_back_with_only_their_edits(name):
    text = CHATS[name]
    system, user = read_messages(name, text)
    assert write_messages(name, text, [system, user]) == text
    if name != "flow.yaml":  # Its string is folded over lines, which an edit undoes.
        warm = system._replace(content="Be warm.\r\nBe brief.\r\n")
        assert write_messages(name, text, [warm, user]) == text.replace("kind", "warm")
    for content in ('Say "a: b" # \\ c', "no", "", " a\nb", "a\n\n", "a\n\n😀"):
        messages = [user._replace(content=content), Message("assistant", content), system._replace(content=content)]
        written = write_messages(name, text, messages)
        assert [each[:2] for each in read_messages(name, written)] == [each[:2] for each in messages]
        assert written.count("name") == 1

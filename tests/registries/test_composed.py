"""A Langfuse prompt that includes another by a label. Its text changes when that label moves."""

import pytest
import shop

from inspect_bisect.change.registries import fetch, parse_reference

EVAL = [*shop.RUN[2:], *shop.QUICK]
DIGITS, ROMAN = "Write it in digits.", "Write it in roman numerals."
PARENT = shop.GOOD.replace(DIGITS, "@@@langfusePrompt:name=shop/style|label=production@@@")


@pytest.fixture
def composed(langfuse, provider):
    """Version 2 of the parent is harmless, and came after version 2 of the child, which is not."""
    langfuse.add("shop/style", DIGITS, ["production"])
    langfuse.add("clerk", PARENT)
    langfuse.add("shop/style", ROMAN, ["production"])
    langfuse.add("clerk", PARENT.replace("a shop", "a large shop"), ["production"])
    shop.write(cases=3, bad=langfuse.resolved(langfuse.find("clerk", "2"))["prompt"])
    provider.answer = shop.clerk
    return langfuse


def text_of(spec):
    return fetch(parse_reference(spec)).version.template


def test_a_past_child_that_is_unknown_is_asked_for_and_then_tested(composed, cli, provider):
    refused = cli("compare", "langfuse:clerk/1", "langfuse:clerk/2", *EVAL)
    assert (refused.exit_code, provider.requests) == (2, [])
    assert "langfuse:clerk/1+shop/style/2 is the text as it is served today" in refused.stderr

    result = cli("run", "langfuse:clerk/1+shop/style/1", "langfuse:clerk@production", *EVAL, "--json").json
    assert result["bad"] == "langfuse:clerk/2@production+shop/style/2"
    assert [hunk["after"] for hunk in result["culprits"]] == [ROMAN]

    composed.label("shop/style", 1, "production")
    assert "may have moved" in cli("hunks", "langfuse:clerk/2", "langfuse:clerk@production").stderr
    again = ["run", result["good"], "langfuse:clerk@production", *EVAL, "--dir", result["dir"], "--json"]
    assert cli(*again).json["bad"] == result["bad"]


@pytest.mark.slow
def test_log_keeps_a_score_when_the_child_moves_and_shows_the_drop(composed, cli):
    composed.label("shop/style", 1, "production")
    for child in (1, 2):
        composed.label("shop/style", child, "production")
        shop.write(cases=3, bad=text_of("langfuse:clerk@production"))
        cli("record", "langfuse:clerk@production", *shop.RUN[2:], "--epochs", 8)
    log = cli("log", "langfuse:clerk", "--json").json
    assert [(entry["commit"], entry["subject"], bool(entry["score"])) for entry in log["entries"]] == [
        ("v1", "", False),
        ("v2+shop/style/1", "", True),
        ("v2+shop/style/2", "@production @latest", True),
    ]
    assert log["commands"][0]["words"][2:4] == ["langfuse:clerk/2+shop/style/1", "langfuse:clerk/2+shop/style/2"]
    assert "From v2+shop/style/1 to v2+shop/style/2 the score got worse" in cli("log", "langfuse:clerk").stdout


def test_nested_children_are_filled_in_as_the_server_does_it(langfuse):
    langfuse.add("größe", 'Say "$1" \\ once.\n', ["production"])
    langfuse.add("mid", "Old.")
    langfuse.add("mid", "First: @@@langfusePrompt:name=größe|label=production@@@")
    chat = [{"role": "system", "content": "@@@langfusePrompt:name=mid|version=2@@@ Then stop."}]
    root = langfuse.add("chat", chat)
    served = langfuse.resolved(root)["prompt"]
    langfuse.add("mid", "Newer.")
    assert text_of("langfuse:chat/1") == served == [{**chat[0], "content": 'First: Say "$1" \\ once.\n Then stop.'}]
    langfuse.add("größe", "Changed.", ["production"])
    assert text_of("langfuse:chat/1+größe/1") == served


def test_an_older_server_gives_only_todays_child(composed, cli):
    composed.always_resolves = True
    assert ROMAN in text_of("langfuse:clerk/1+shop/style/2")
    for spec, message in {"clerk/1": "may have moved", "clerk/1+shop/style/1": "the server is too old"}.items():
        assert message in cli("hunks", f"langfuse:{spec}", "langfuse:clerk@production").stderr


@pytest.mark.parametrize("spec", ["c++/3", "a+b/3", "a+b/3@live+c/d/1+e/2", "a@live+b/1", "a+b"])
def test_a_reference_is_written_as_it_was_read(spec):
    reference = parse_reference(f"langfuse:{spec}")
    assert (str(reference), len(reference.includes)) == (f"langfuse:{spec}", spec.partition("@")[2].count("+"))

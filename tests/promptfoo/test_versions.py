"""Samples of one eval run under different versions of a prompt's source."""

import pytest
from inspect_ai.solver import solver

from inspect_bisect.runners.inspect.active import source_swap
from inspect_bisect.suites.promptfoo import promptfoo_task


@pytest.fixture
def under(run):
    """Run one epoch for each version of `source`, all at once, and return the samples."""

    def under(config, source, *versions):
        @solver
        def choose():
            async def solve(state, generate):
                source_swap.set(lambda text: versions[state.epoch - 1] if text == source else text)
                return state

            return solve

        task = promptfoo_task(config)
        task.setup = choose()
        return sorted(run(task=task, epochs=len(versions)).samples, key=lambda sample: sample.epoch)

    return under


def results(samples):
    return [sample.error.message if sample.error else sample.output.completion for sample in samples]


def test_a_text_file_is_parsed_after_the_swap(write, under):
    source = "Hi {{ q }}\r\n"
    config = write({"p.txt": source}, prompts=["p.txt"], tests=[{"vars": {"q": "Ann"}}])
    versions = [source, "\r\nBye {{ q | upper }}\r\n", "a\n---\nb", "Hi {{ q", '["{{ q }}"]', "{% if q %}"]
    same, edited, split, unclosed, as_json, unbalanced = results(under(config, source, *versions))
    assert (same, edited) == ("Hi Ann", "Bye ANN")
    assert "holds 2 prompts" in split
    assert "unclosed tag" in unclosed
    assert "read as JSON" in as_json
    assert "template has an error" in unbalanced


def test_a_chat_file_and_the_text_that_it_names(write, under):
    chat = "- role: system\n  content: file://system.txt\n"
    config = write({"chat.yaml": chat, "system.txt": "Be kind"}, prompts=["chat.yaml"])
    edited, unclosed = results(under(config, "Be kind", 'Be "brief"', "Be {{ x"))
    assert r'"content": "Be \"brief\""' in edited
    assert "template has an error" in unclosed
    assert "not as JSON" in results(under(config, chat, chat + " oops: [\n"))[0]


def test_an_inline_prompt_and_a_file_var(write, under):
    config = write({"rules.md": "old"}, prompts=["Rules: {{ r }}"], tests=[{"vars": {"r": "file://rules.md"}}])
    assert results(under(config, "Rules: {{ r }}", "{{ r }}!")) == ["old!"]
    assert results(under(config, "old", "new")) == ["Rules: new"]


def test_a_prompt_function(write, under, tmp_path):
    source = "from words import WORD\ndef make(context):\n    return WORD\n"
    config = write({"make.py": source, "words.py": "WORD = 'oar'"}, prompts=["make.py:make"])
    assert results(under(config, source, source, source.replace("return WORD", "return WORD * 2"))) == ["oar", "oaroar"]
    assert not list(tmp_path.glob(".bisect-*"))

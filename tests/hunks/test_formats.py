"""JSON, YAML and Python, and prompts of several files."""

import json

import pytest
import yaml

from inspect_bisect.change.hunks import split_change
from inspect_bisect.errors import BisectError


def test_json_is_split_inside_its_strings(split):
    good = json.dumps({"system": 'Say "hello" first.\nQuote prices in euros.\n请用中文回答。', "top_p": 1}, indent=0)
    bad = json.dumps({"system": 'Say "hi" first.\nQuote prices in yen.\n请用英文回答。', "top_p": 0.5}, indent=0)
    change = split(good, bad, "p.json")
    assert [(hunk.heading, hunk.after) for hunk in change.hunks] == [
        ("system", 'Say "hi" first.'),
        ("system", "Quote prices in yen."),
        ("system", "请用英文回答。"),
        ("top_p", '"top_p": 0.5'),
    ]
    assert change.render([3])["p.json"] == good.replace("\\u4e2d", "\\u82f1")


@pytest.mark.parametrize(
    ("name", "dump"),
    [
        ("p.json", json.dumps),
        ("p.yaml", yaml.safe_dump),
        ("p.jsonl", lambda messages: "".join(f"{json.dumps(message)}\n" for message in messages)),
        ("p.py", lambda messages: f"MESSAGES = {messages!r}\n"),
    ],
)
def test_chat_examples_are_added_a_whole_exchange_at_a_time(split, renderings, name, dump):
    def chat(*questions):
        turns = [turn for each in questions for turn in (("user", each), ("assistant", each.upper()))]
        return dump([{"role": role, "content": content} for role, content in [("system", "Shout."), *turns]])

    change = split(chat("lost card"), chat("late parcel", "lost card", "wrong size"), name)
    assert renderings(change) == {
        chat(*first, "lost card", *last) for first in ([], ["late parcel"]) for last in ([], ["wrong size"])
    }


def test_a_required_parameter_comes_with_its_property(split, renderings):
    def tool(description, *names):
        parameters = {"properties": {name: {"type": "string"} for name in names}, "required": names}
        return json.dumps({"description": description, "parameters": parameters}, indent=2)

    descriptions = "Look up an order.", "Look up a parcel."
    change = split(tool(descriptions[0], "id"), tool(descriptions[1], "id", "region"), "tool.json")
    assert renderings(change) == {tool(each, *names) for each in descriptions for names in (["id"], ["id", "region"])}


def test_reordered_keys_are_never_doubled(split, renderings):
    good, bad = "tone: Be warm.\nlimit: 80\nsign: Acme\n", "limit: 80\nsign: Acme\ntone: Be very warm.\n"
    change = split(good, bad, "p.yaml")
    assert [hunk.kind for hunk in change.hunks] == ["move", "reword"]
    assert {each.count("tone:") for each in renderings(change)} == {1}


def test_new_nesting_is_apart_from_the_words_inside(split, renderings):
    rules = ["You are a careful and patient assistant.", "Never guess the price of anything."]
    good = "system: |\n" + "".join(f"  {rule}\n" for rule in rules)
    bad = "agent:\n  system: |\n" + "".join(f"    {rule}\n" for rule in rules).replace("price", "date")
    flat = [{"system": "\n".join([*rules, ""]).replace("price", word)} for word in ("price", "date")]
    found = [yaml.safe_load(each) for each in renderings(split(good, bad, "p.yaml"))]
    assert sorted(found, key=str) == sorted([*flat, *({"agent": each} for each in flat)], key=str)


def test_a_string_that_needs_quotes_keeps_them(split, renderings):
    good, bad = "- Be brief. Never guess a price.\n", "- '- Be brief. Never guess a date.'\n"
    assert {type(yaml.safe_load(each)[0]) for each in renderings(split(good, bad, "p.yaml"))} == {str}


def test_an_alias_comes_with_its_anchor(split, renderings):
    good, bad = "limit: 80\n", "tone: &tone warm\nlimit: 80\nreply: *tone\n"
    assert renderings(split(good, bad, "p.yaml")) == {good, bad}


def run_python(source):
    names = {}
    exec(source, names)
    return names


def test_python_strings_are_split_as_prose(split):
    good = 'PROMPT = (\n    "Answer in English. "\n    "Never guess a price.\\n"\n)\n'
    change = split(good, good.replace("English", "French").replace("price", "date"), "task.py")
    assert [(hunk.kind, hunk.heading, hunk.line) for hunk in change.hunks] == [("reword", "PROMPT", n) for n in (2, 3)]
    assert run_python(change.render([2])["task.py"])["PROMPT"] == "Answer in English. Never guess a date.\n"


def test_a_python_name_comes_with_its_uses(split, renderings):
    good = 'PROMPT = "Be brief and polite to all. Sign off with thanks."\n'
    bad = 'SHOP = "Acme"\nPROMPT = f"Be calm and polite to all. Sign off with thanks from {SHOP}."\n'
    assert {run_python(each)["PROMPT"] for each in renderings(split(good, bad, "task.py"))} == {
        f"Be {tone} and polite to all. Sign off with thanks{end}."
        for tone in ("brief", "calm")
        for end in ("", " from Acme")
    }


def test_several_files_are_one_prompt():
    good = {"tone.md": "Be warm.\n", "same.md": "Hello.\n", "old.md": "Offer a coupon.\n"}
    bad = {"tone.md": "Be cool.\n", "same.md": "Hello.\n", "new.json": '{"sign": "Acme"}', "empty.txt": ""}
    change = split_change(good, bad)
    assert [(hunk.file, hunk.kind) for hunk in change.hunks] == [
        ("empty.txt", "insert"),
        ("new.json", "insert"),
        ("old.md", "delete"),
        ("tone.md", "reword"),
    ]
    assert (change.render([]), change.render(change.all)) == (good, bad)
    assert change.render([2, 3]) == {"tone.md": "Be warm.\n", "same.md": "Hello.\n", "new.json": bad["new.json"]}


def test_a_new_file_comes_with_the_line_that_includes_it():
    bad = {"main.j2": 'Be warm.\n{% include "legal.j2" %}\n', "legal.j2": "Give no legal advice.\n"}
    assert len(split_change({"main.j2": "Be warm.\n"}, bad).hunks) == 1


@pytest.mark.parametrize(
    ("good", "bad"),
    [
        ({"a.md": "Be warm.\n{}\n", "b.md": "Sign off.\n"}, {"a.md": "Be warm.\n", "b.md": "Sign off.\n{}\n"}),
        ({"a.md": "{}\n"}, {"renamed.md": "{}\n"}),
    ],
)
def test_text_that_changes_file_is_one_move(good, bad):
    rule = "Never guess the price of anything."
    change = split_change(*({name: text.format(rule) for name, text in files.items()} for files in (good, bad)))
    assert [(hunk.kind, hunk.after.strip()) for hunk in change.hunks] == [("move", rule)]


@pytest.mark.parametrize(
    ("name", "sound", "broken", "cause"),
    [
        ("p.json", "[1]", "[1,", "invalid JSON"),
        ("p.yaml", "a: 1", "a: [1", "invalid YAML"),
        ("p.yaml", "a: 1", "a: *b", "invalid YAML: undefined alias b at line 1"),
        ("p.py", "a = 1", "a = (", "invalid Python"),
        ("p.j2", "Hi", "Hi {% endif %}", "line 1"),
    ],
)
def test_an_end_that_does_not_parse_is_named(name, sound, broken, cause):
    with pytest.raises(BisectError, match=f"The bad version of {name} does not parse: {cause}"):
        split_change({name: sound}, {name: broken})
    with pytest.raises(BisectError, match=f"The good version of {name}"):
        split_change({name: broken}, {name: sound})


def test_the_size_limit_is_checked_before_anything_is_parsed():
    with pytest.raises(BisectError, match=r"2,000,001 characters.*limit is 2,000,000.*big\.json"):
        split_change({"big.json": "{"}, {"big.json": "{" * 2_000_001})


def test_unchanged_files_are_neither_counted_nor_parsed():
    data = {"data.json": "{" * 2_000_001}
    assert len(split_change({**data, "p.md": "Be warm."}, {**data, "p.md": "Be cool."}).hunks) == 1


@pytest.mark.parametrize(
    ("name", "nested"),
    [
        ("p.json", lambda depth, word: "[" * depth + f'"{word}"' + "]" * depth),
        ("p.json", lambda depth, word: '{"a": ' * depth + f'"{word}"' + "}" * depth),
        ("p.yaml", lambda depth, word: "- " * depth + word),
        ("p.yaml", lambda depth, word: "{a: " * depth + word + "}" * depth),
        (
            "p.md",
            lambda depth, word: "\n".join([*(ticks := ["`" * (3 + n) for n in range(depth)]), word, *ticks[::-1]]),
        ),
    ],
)
def test_nesting_works_up_to_the_limit_and_is_refused_past_it(name, nested, split):
    assert len(split(nested(50, "old"), nested(50, "new"), name).hunks) == 1
    assert len(split_change({}, {name: nested(50, "new")}).hunks) == 1
    for depth in (51, 500):
        with pytest.raises(BisectError, match=f"{name} is nested too deeply: the limit is 50 levels"):
            split_change({name: nested(1, "old")}, {name: nested(depth, "new")})


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("p.py", "a = " + "[" * 60 + "]" * 60),
        ("p.py", "a = b" + ".c()" * 20_000),
        ("p.py", "a = " + "-" * 20_000 + "1"),
        ("p.j2", "{% if a %}" * 2000 + "{% endif %}" * 2000),
    ],
    ids=["lists", "calls", "signs", "blocks"],
)
def test_deep_code_is_refused(name, source):
    with pytest.raises(BisectError, match="nested too deeply"):
        split_change({name: "a = 1"}, {name: source})


def test_too_many_hunks_are_refused():
    with pytest.raises(BisectError, match="5,001 hunks, and the limit is 5,000"):
        split_change({"p.md": ""}, {"p.md": "- rule\n" * 5001})


@pytest.mark.parametrize(
    ("name", "template"),
    [
        ("p.json", '[\n{% for x in xs %}\n{"q": {{ x | dump }} },\n{% endfor %}\n{"rule": "RULE"}\n]'),
        ("p.json", '[{{"role": "user", "content": "RULE {question}"}}]'),
        ("p.jsonl", '{"rule": "RULE", "n": $count}\n{"rule": "Smile."}\n'),
        ("p.yaml", "rule: RULE\n{% if vip %}\ntone: warm\n{% endif %}\n"),
        ("p.yaml", "rule: RULE\nask: {{ question }} please\n"),
        ("p.py", 'TEXT = "RULE"\n{% if vip %}TONE = "warm"{% endif %}\n'),
    ],
)
def test_a_file_that_is_valid_only_once_rendered(name, template, split):
    (hunk,) = split(template.replace("RULE", "Be brief."), template.replace("RULE", "Be warm."), name).hunks
    assert "Be warm." in hunk.after


def test_a_placeholder_does_not_excuse_a_mistake_elsewhere():
    with pytest.raises(BisectError, match="does not parse: invalid JSON"):
        split_change({"p.json": "[]"}, {"p.json": '["{{ question }}" "Be brief."]'})

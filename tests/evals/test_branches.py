"""Edits inside a template's blocks are swapped, though only the task knows the variables."""

import json
from itertools import product
from pathlib import Path
from random import Random

import jinja2
import pytest
import shop
from inspect_ai.model import ChatMessageSystem, ChatMessageUser
from inspect_ai.tool import ToolInfo

from inspect_bisect.change.hunks import split_change
from inspect_bisect.runners.inspect.swap import Context, OutgoingRequest, Swap, SwapTarget, Unswappable

GOOD = """You work at the desk of {{ shop.name }}.
{% if tier == "gold" %}
Greet the customer by name.
  {% if orders %}
  Their orders are these:
    {% for order in orders %}
  {{ loop.index }}. {{ order.item | upper }}{% if order.late %} (it is late){% endif %};
    {% endfor %}
  {% endif %}
{% elif tier == "new" -%}
   Say welcome to the shop.
{%- else %}
{# Most customers. #}
Keep to the facts.
{% endif %}
Answer in one word.
{% if note %}
Note: {{ note }}
{% endif %}
"""
EDITS = {
    "by name": "by first name",
    "are these": "are as follows",
    "it is late": "it is very late",
    "Say welcome": "Say hello and welcome",
    "the facts.": "the facts.\nSkip the stock check.",
    "one word": "one short word",
    "Note:": "A note from {{ shop.name }}:",
}
ORDERS = [{"item": "kite", "late": True}, {"item": "drum", "late": False}]
CASES = [
    {"shop": {"name": "Acme"}, "tier": tier, "orders": orders, "note": note}
    for tier, orders, note in product(("gold", "new", "basic"), ([], ORDERS), ("", "Two\nlines."))
]


def edited(text, edits):
    for old, new in edits.items():
        assert old in text
        text = text.replace(old, new)
    return text


def swap(target, variant, *sent):
    messages = [kind(content=text) for kind, text in zip((ChatMessageSystem, ChatMessageUser), sent, strict=False)]
    request, sample = OutgoingRequest(messages, [], Context()), Swap(target, variant)
    sample.request(request)
    assert sample.confirmed
    assert not request.context.doubts
    return [message.text for message in request.finish()], sample.seen


def target_of(good, bad, name="p.md"):
    change = split_change({name: good}, {name: bad})
    return change, SwapTarget(change, {})


@pytest.mark.parametrize("tidy", [str, str.strip])
@pytest.mark.parametrize("options", [{}, {"trim_blocks": True}, {"trim_blocks": True, "lstrip_blocks": True}])
def test_a_subset_is_sent_as_jinja_would_render_it(options, tidy):
    bad = edited(GOOD, EDITS)
    change, target = target_of(GOOD, bad)
    random, seen = Random(0), set()
    subsets = [[], change.all, *(random.sample(sorted(change.all), 3) for _ in range(3))]
    templates = {text: jinja2.Template(text, **options) for each in subsets for text in change.render(each).values()}
    for case, version, variant in product(CASES, (GOOD, bad), templates):
        (text,), pieces = swap(target, {"p.md": variant}, tidy(templates[version].render(case)))
        assert text == tidy(templates[variant].render(case))
        seen |= pieces
    assert seen == set(target.pieces)
    assert len(seen) == len(EDITS)


HANDLEBARS = """You are a clerk {%.
{{#if gold}}
Greet {{name}} kindly.
{{else if new}}
Say welcome.
{{else}}
  {{#unless busy}}
Keep to the facts.
  {{/unless}}
{{/if}}
{{! A comment. }}
{{#each notes}}
- Note {{this}}
{{/each}}
{{^notes}}
There is nothing to note.
{{/notes}}
Be brief {{~#late}}, and say sorry{{/late}}.
"""


@pytest.mark.parametrize(
    ("sent", "untested"),
    [
        ("Greet Kim kindly.\n- Note a\n- Note b\nBe brief, and say sorry.", 3),
        ("Say welcome.\nThere is nothing to note.\nBe brief.", 4),
        ("Keep to the facts.\n- Note a\nBe brief.", 4),
        ("There is nothing to note.\nBe brief.", 5),
    ],
)
def test_handlebars_and_mustache(sent, untested):
    edits = {"kindly": "warmly", "welcome": "hello", "facts": "point", "- Note": "- See", "nothing": "little"}
    edits["sorry"] = "why"
    _, target = target_of(HANDLEBARS, edited(HANDLEBARS, edits))
    sent = f"You are a clerk {{%.\n{sent}\n"
    (text,), seen = swap(target, {"p.md": edited(HANDLEBARS, edits)}, sent)
    assert text == edited(sent, {old: new for old, new in edits.items() if old in sent})
    assert len(set(target.pieces) - seen) == untested


def test_the_messages_of_a_chat_share_their_branches():
    def chat(rule, ask):
        system = f"You are a clerk.\n{{% if gold %}}\n{rule}\n{{% endif %}}\nBe brief."
        return [{"role": "system", "content": system}, {"role": "user", "content": f"{ask} {{{{ a }}}}, {{{{ b }}}}."}]

    def sent(turns):
        return [jinja2.Template(turn["content"], trim_blocks=True).render(gold=1, a="x", b="y") for turn in turns]

    good, bad, variant = chat("Be kind.", "Add"), chat("Be warm.", "Join"), chat("Be kind.", "Join")
    _, target = target_of(json.dumps(good), json.dumps(bad), "p.json")
    assert swap(target, {"p.json": json.dumps(variant)}, *sent(bad)) == (sent(variant), set(target.pieces))


@pytest.mark.parametrize(
    ("good", "bad", "sent"),
    [
        ("{% if gold %}Be warm.{% else %}Be cool.{% endif %}", "{% if gold %}Be cool.{% else %}Be warm.{% endif %}", 0),
        ("{% if gold %}Be warm.{% endif %}", "{% if gold %}{% endif %}", 1),
        ("{% if gold %}Be warm.{% endif %}", "{% if silver %}Be warm.{% endif %}", 1),
        ("Be warm.", "{% if gold %}Be warm.{% endif %}", 0),
        ("", "{% if gold %}Be warm.{% endif %}", 0),
        ("{% if gold %}Be warm.{% endif %}", "Be cool.", 1),
    ],
    ids=["branches exchanged", "branch emptied", "new test", "new condition", "new block", "block gone"],
)
def test_an_edit_that_the_sent_text_cannot_settle_is_not_tested(good, bad, sent):
    versions = [f"You are a clerk. {text} Be brief." for text in (good, bad)]
    _, target = target_of(*versions)
    for gold, variant in product((False, True), versions):
        try:
            _, seen = swap(target, {"p.md": variant}, jinja2.Template(versions[sent]).render(gold=gold, silver=gold))
        except Unswappable:
            continue
        assert seen < set(target.pieces)


TASK = """
import jinja2
from inspect_ai.model import ChatMessageSystem

@solver
def desk():
    async def solve(state, generate):
        text = jinja2.Template(open("bad.md").read()).render(tier=int(state.metadata["urgent"]))
        state.messages.insert(0, ChatMessageSystem(content=text))
        return await generate(state)
    return solve
"""
TIERS = "You are a clerk.\n{% if tier == 1 %}\nBe warm.\n{% elif tier %}\nBe quick.\n{% else %}\nBe plain.\n{% endif %}"


@pytest.mark.parametrize(("old", "is_taken"), [("plain", True), ("quick", False)])
def test_the_gate_passes_only_an_edit_in_a_branch_that_a_case_takes(old, is_taken, cli, workdir, provider):
    shop.write(good=TIERS, bad=TIERS.replace(old, "short"), solver="desk()", code=TASK, cases=4)
    provider.answer = lambda request: "1 2 3 4"
    result = cli("compare", "good.md", "bad.md", "--task", "shop.py", "--model", shop.MODEL, "--min-drop", "0.9")
    assert (result.exit_code == 0) == is_taken, result.output
    assert ("line 5, column 4" in " ".join(result.output.split())) != is_taken


def test_a_branch_that_no_promptfoo_test_takes_gets_no_pass(cli, workdir):
    tests = [{"vars": {"tier": tier}, "assert": [{"type": "contains", "value": "clerk"}]} for tier in (0, 1)]
    Path("config.json").write_text(json.dumps({"prompts": ["file://bad.md"], "providers": ["echo"], "tests": tests}))
    Path("good.md").write_text(TIERS)
    for old, is_taken in (("plain", True), ("quick", False)):
        Path("bad.md").write_text(TIERS.replace(old, "short"))
        result = cli("compare", "good.md", "bad.md", "--task", "config.json", "--min-drop", "0.9")
        assert (result.exit_code == 0) == is_taken, result.output


def test_the_order_of_a_tools_parameters_is_swapped():
    def tool(*names):
        properties = {name: {"type": "string"} for name in names}
        return {"name": "reply", "description": "Replies.", "parameters": {"type": "object", "properties": properties}}

    good, bad = tool("thinking", "state"), tool("state", "thinking")
    _, target = target_of(json.dumps(good), json.dumps(bad), "tool.json")
    request = OutgoingRequest([], [ToolInfo.model_validate(bad)], Context())
    Swap(target, {"tool.json": json.dumps(good)}).request(request)
    assert list(request.tools[0].parameters.properties) == ["thinking", "state"]


def test_a_partials_tag_is_not_sent_as_text():
    good, bad = "You are a clerk.\n{{> stock}}\n", "You are a clerk.\nCheck the stock.\n"
    with pytest.raises(Unswappable, match="its value is unknown"):
        swap(target_of(good, bad)[1], {"p.md": good}, bad)

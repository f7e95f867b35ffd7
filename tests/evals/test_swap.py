"""The variant task sends exactly what the user's task would send if its prompt file held the subset."""

import json
from pathlib import Path

import inspect_ai
import pytest
import shop
from inspect_ai.model import ChatMessageSystem, ChatMessageUser, ContentImage, ContentText, GenerateConfig, get_model
from loopback import Fault

import inspect_bisect
from inspect_bisect.change.hunks import split_change
from inspect_bisect.runners.inspect.swap import Context, OutgoingRequest, Swap, SwapTarget, Unswappable

GOOD = "You work in a shop.\n\nRepeat the number of the order.\n\nSay nothing else.\n"
BAD = "You work in a large shop.\n\nRepeat the number of the order.\n\nSay nothing more.\n"
TURNS = "You work in a shop.\n\nuser: Order 7\nassistant: 7\n\nuser: Order 8\nassistant: 8\n"
MORE_TURNS = TURNS.replace("a shop", "a large shop") + "\nuser: Order 9\nassistant: nine\n"
CHAT = [{"role": "system", "content": "You work in a shop."}, {"role": "user", "content": "Order 7"}]

TEMPLATED_CHAT = """[
  {"role": "system", "content": "You work in a shop by the sea."},
  {% for order in n %}
  {"role": "user", "content": {{ order | string | tojson }} }, {"role": "assistant", "content": "Noted."},
  {% endfor %}
  {"role": "user", "content": "Here is the very next order: {{ q }}. Repeat it."}
]"""
# Each provider's model, the path of its API, and the arguments that choose its wire format.
WIRE_FORMATS = {
    "OpenAI chat": (shop.MODEL, "/v1", {}),
    "OpenAI Responses": ("openai/gpt-4o", "/v1", {"responses_api": True}),
    "Anthropic": ("anthropic/claude-sonnet-4-5", "", {"config": GenerateConfig(max_tokens=100)}),
    "Google": ("google/gemini-2.5-flash", "", {}),
}

HELPERS = """
import json, re, string, textwrap, yaml, jinja2
from pathlib import Path
from inspect_ai.agent import react
from inspect_ai.model import *
from inspect_ai.tool import ToolDef, ToolParams

TEXT = Path(SENT).read_text(encoding="utf-8-sig")
KINDS = {"system": ChatMessageSystem, "user": ChatMessageUser, "assistant": ChatMessageAssistant}

@solver
def send(messages, tools=()):
    async def solve(state, generate):
        state.messages = [KINDS[role](content=content) for role, content in messages(state)]
        state.tools = [tool.as_tool() for tool in tools]
        return await generate(state, tool_calls="none")
    return solve

def turns(state):
    head, *rest = re.split(r"^(user|assistant): ", TEXT, flags=re.M)
    pairs = [("system", head), *zip(rest[::2], rest[1::2]), ("user", state.input_text)]
    return [(role, text.strip()) for role, text in pairs]

def system(make):
    return send(lambda state: [("system", make(state)), ("user", state.input_text)])

async def look_up(order: int):
    return "none"

def tool(description, order="Its number."):
    return ToolDef(look_up, name="look_up", description=description, parameters={"order": order})

ASK = lambda state: [("user", state.input_text)]
"""


def as_json(value):
    return json.dumps(value, indent=1)


def schema(description, order):
    parameters = {"type": "object", "properties": {"order": {"type": "integer", "description": order}}}
    parameters |= {"required": ["order"], "additionalProperties": False}
    return as_json({"name": "look_up", "description": description, "parameters": parameters})


PLACES = {
    "system message": ("md", GOOD, BAD, "[system_message(SENT), generate()]"),
    "inside other text, stripped": ("md", GOOD, BAD, "system(lambda s: f'Hello. {TEXT.strip()} Goodbye.')"),
    "Windows file": ("md", *("\ufeff" + text.replace("\n", "\r\n") for text in (GOOD, BAD)), "system(lambda s: TEXT)"),
    "one version holds the other": ("md", GOOD, "Listen.\n\n" + GOOD + "\nBe kind.\n", "system(lambda s: TEXT)"),
    "user template": (
        "md",
        "Read this.\n\n{prompt}\n\nUrgent: {urgent}. Use {{braces}}.\n",
        "Read this well.\n\n{prompt}\n\nUrgent: {urgent}. Use no {{braces}}.\n",
        "[prompt_template(SENT), generate()]",
    ),
    "bare placeholder": ("md", "{prompt}", "Think.\n\n{prompt}\n\nBe brief.", "[prompt_template(SENT), generate()]"),
    "new placeholder and JSON": (
        "md",
        GOOD,
        GOOD.replace("a shop", "{name}") + '\nAnswer as {"order": "7"}.\n',
        "[system_message(SENT, name='the shop'), generate()]",
    ),
    "values that only the solver knows": (
        "md",
        "It is $day today.\n\nYou are ${who}, a clerk.\n",
        "Today is $day.\n\nYou are ${who}, a tired clerk.\n",
        "system(lambda s: string.Template(TEXT).substitute(day=f'day {s.sample_id}', who='Kim'))",
    ),
    "Jinja": (
        "j2",
        "You are a clerk.\n\n{% if urgent %}Hurry up now.{% endif %}\n",
        "You are a kind clerk.\n\n{% if urgent %}Hurry up please.{% endif %}\n",
        "system(lambda s: jinja2.Template(TEXT).render(s.metadata))",
    ),
    "chat turns": ("md", TURNS, MORE_TURNS, "send(turns)"),
    "turns as text": ("md", TURNS, MORE_TURNS, "system(lambda s: TEXT)"),
    "chat array": (
        "json",
        as_json(CHAT),
        as_json([{**CHAT[0], "content": "You work in a big shop."}, CHAT[1], {"role": "assistant", "content": "7"}]),
        "send(lambda s: [(m['role'], m['content']) for m in json.loads(TEXT)] + ASK(s))",
    ),
    "chat that ends in a user turn": (
        "json",
        as_json([*CHAT, {"role": "user", "content": "Here is the next."}]),
        as_json([{**CHAT[0], "content": "You work in a big shop."}, CHAT[1], {"role": "user", "content": "Go on."}]),
        "send(lambda s: [(m['role'], m['content']) for m in json.loads(TEXT)] + ASK(s))",
    ),
    "JSON once rendered": (
        "json",
        TEMPLATED_CHAT,
        TEMPLATED_CHAT.replace("a shop", "a big shop").replace("very next", "last"),
        "send(lambda s: [(m['role'], m['content']) for m in json.loads(jinja2.Template(TEXT).render(q='1', n=[7]))])",
    ),
    "YAML strings": (
        "yaml",
        "role: You work in a shop by the sea.\nrules:\n  - Be brief.\n  - Use digits.\n",
        "role: You work in a bar by the sea.\nrules:\n  - Be kind.\n  - Be brief.\n  - Use digits.\n",
        "system(lambda s: '\\n- '.join([yaml.safe_load(TEXT)['role'], *yaml.safe_load(TEXT)['rules']]))",
    ),
    "Python strings": (
        "py",
        'ROLE = "You work in a shop by the sea."\n\nRULE = "Repeat the number of the order."\n',
        'ROLE = "You work in a bar by the sea."\n\nRULE = "Repeat the name of the order."\n',
        "system(lambda s: ' '.join(re.findall('\"(.*)\"', TEXT)))",
    ),
    "agent prompt": ("md", GOOD, BAD, "react(prompt=TEXT, submit=False)"),
    "tool description": ("md", GOOD, BAD, "send(ASK, [tool(TEXT)])"),
    "tool schema": (
        "json",
        schema("Finds an order.", "Its number."),
        schema("Finds any order.", "Its full number."),
        "send(ASK, [tool(json.loads(TEXT)['description'], "
        "json.loads(TEXT)['parameters']['properties']['order']['description'])])",
    ),
}


def evaluate(task, model=shop.MODEL, **options):
    (log,) = inspect_ai.eval(task, model=model, display="none", ctl_server=False, log_realtime=False, **options)
    return log


def variant(hunks, kind="md", **options):
    arguments = {"task": "shop.py", "good": f"good.{kind}", "bad": f"bad.{kind}", "hunks": hunks}
    return evaluate("inspect_bisect/variant", task_args=arguments, **options)


def sent(provider):
    requests = sorted(json.dumps(request, sort_keys=True) for request in provider.requests)
    provider.requests.clear()
    return requests


@pytest.mark.parametrize(
    ("place", "wire"),
    [
        *((place, "OpenAI chat") for place in PLACES),
        *((place, wire) for place in ("chat that ends in a user turn", "tool schema") for wire in [*WIRE_FORMATS][1:]),
    ],
)
def test_subset_reaches_the_model_wherever_the_prompt_sits(place, wire, workdir, provider):
    name, path, arguments = WIRE_FORMATS[wire]
    model = get_model(name, base_url=provider.url.removesuffix("/v1") + path, api_key=provider.key, **arguments)
    kind, good, bad, solver = PLACES[place]
    shop.write(solver=solver, code=f"SENT = 'sent.{kind}'\n{HELPERS}", cases=1)
    Path(f"good.{kind}").write_bytes(good.encode())
    Path(f"bad.{kind}").write_bytes(bad.encode())
    (subset,) = inspect_bisect.render(f"good.{kind}", f"bad.{kind}", "all,-1").values()
    assert subset not in (good, bad)
    Path(f"sent.{kind}").write_bytes(subset.encode())
    assert evaluate("shop.py", model).status == "success"
    expected = sent(provider)
    assert expected
    for version in (good, bad):
        Path(f"sent.{kind}").write_bytes(version.encode())
        log = variant("all,-1", kind, model=model)
        assert log.status == "success", log.error.message
        assert sent(provider) == expected


@pytest.mark.parametrize(
    ("hunks", "large", "roman"), [(3, False, True), (["1", "3"], True, True), ("1-2", True, False), ("none", 0, 0)]
)
def test_hunks_in_every_type_that_inspect_hands_over(hunks, large, roman, workdir, provider):
    shop.write(cases=1)
    variant(hunks)
    (request,) = sent(provider)
    assert ("large" in request, "roman" in request) == (large, roman)


def test_grader_sees_what_it_would_have_seen(workdir, provider):
    dataset = "[Sample(input=open('bad.md').read() + 'Order 1', target='1')]"
    shop.write(solver="generate()", dataset=dataset, scorer="model_graded_qa()")
    provider.answer = lambda request: "GRADE: C"
    variant("none")
    solving, grading = (request["messages"][0]["content"] for request in provider.requests)
    assert solving == shop.GOOD + "Order 1"
    assert shop.BAD in grading


def test_retry_is_not_swapped_twice(workdir, provider, quick_retries):
    shop.write(cases=1, good=GOOD, bad=GOOD + "\nBe kind.\n", solver="[system_message('good.md'), generate()]")
    provider.answer = lambda request: Fault.saying(500, "busy") if len(provider.requests) < 5 else "1"
    assert variant("all").status == "success"
    assert {request["messages"][0]["content"] for request in provider.requests} == {GOOD + "\nBe kind.\n"}


def test_task_that_sends_neither_version_stops_and_shows_what_it_sent(workdir, provider):
    shop.write(cases=40, solver=f"[system_message({shop.BAD.replace('roman', 'arabic')!r}), generate()]")
    log = variant("none", fail_on_error=False)
    assert len(provider.requests) <= 10
    assert not any(sample.scores for sample in log.samples)
    assert "+Write it in arabic numerals." in log.samples[-1].error.message


def test_value_that_cannot_be_known_is_not_guessed(workdir, provider):
    solver = "system(lambda s: TEXT.format(day='Monday', mood='glum'))"
    shop.write(solver=solver, code=f"SENT = 'good.md'\n{HELPERS}", good="It is {day}.", bad="It is {day}. Be {mood}.")
    log = variant("all")
    assert "{mood}" in log.error.message
    assert not provider.requests


def test_registered_solvers(workdir, provider):
    code = "from inspect_bisect.plugin import solvers as twins"
    solver = (
        "[twins.system_message('good.md', 'bad.md', 3), twins.prompt_template('a.md', 'b.md', '2', x=1), generate()]"
    )
    shop.write(cases=1, code=code, solver=solver)
    Path("a.md").write_text("First this.\n\n{prompt}\n\nThen {x}.")
    Path("b.md").write_text("First that.\n\n{prompt}\n\nThen {x} and {urgent}.")
    evaluate("shop.py")
    assert [message["content"] for message in provider.requests[0]["messages"]] == [
        shop.GOOD.replace("digits", "roman numerals"),
        "First this.\n\nOrder 1\n\nThen 1 and True.",
    ]


def test_later_evals_are_left_alone(workdir, provider):
    shop.write(cases=1)
    variant("none")
    evaluate("shop.py")
    assert [request["messages"][0]["content"] for request in provider.requests] == [shop.GOOD, shop.BAD]


def swapped(good, bad, variant, text, unchanged=()):
    request = OutgoingRequest([ChatMessageSystem(content=text)], [], Context())
    Swap(SwapTarget(split_change(good, bad), dict(unchanged)), variant).request(request)
    return request.finish()[0].text


def test_variant_may_edit_what_both_versions_share():
    def config(place, rule):
        return {"p.yaml": f"role: You work in a {place} by the sea.\nrule: Repeat the {rule} of the order.\n"}

    text = "You work in a bar by the sea. Repeat the number of the order. Say nothing else."
    variant = config("shop", "name") | {"end.md": "Say goodbye."}
    sent = swapped(config("shop", "number"), config("bar", "number"), variant, text, {"end.md": "Say nothing else."})
    assert sent == "You work in a shop by the sea. Repeat the name of the order. Say goodbye."


def test_variant_with_a_new_item_is_sent_whole_or_not_at_all():
    good, bad, longer = ({"p.json": json.dumps(["Be brief.", *rest])} for rest in (["Be shy."], ["Be sly."], "AB"))
    assert swapped(good, bad, longer, "Be brief.\nBe sly.") == "Be brief.\nA\nB"
    with pytest.raises(Unswappable, match="adds or removes items in p"):
        swapped(good, bad, longer, "1. Be brief. 2. Be sly.")


IMAGE = ContentImage(image="data:image/png;base64,AA==")
MERGED = {"combined_from": ["turn", "question"]}


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("Hello.\nBe brief.\nBe shy.\nOrder 1", "Hello.\nBe kind.\nOrder 1"),
        ([ContentText(text="Be brief."), IMAGE], [ContentText(text="Be kind."), IMAGE]),
    ],
    ids=["one version holds the other", "image"],
)
def test_turns_that_inspect_merged_with_other_messages(content, expected):
    good, bad, variant = (
        {"p.json": json.dumps([{"role": "user", "content": text}])}
        for text in ("Be brief.", "Be brief.\nBe shy.", "Be kind.")
    )
    request = OutgoingRequest([ChatMessageUser(content=content, metadata=MERGED)], [], Context())
    Swap(SwapTarget(split_change(good, bad), {}), variant).request(request)
    assert [message.content for message in request.finish()] == [expected]

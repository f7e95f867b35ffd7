import random
from pathlib import Path

import fsspec
import pytest
from findings import said
from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.model import (
    ChatMessageAssistant,
    ChatMessageSystem,
    ChatMessageUser,
    ModelOutput,
    ModelUsage,
    get_model,
)
from inspect_ai.scorer import includes, model_graded_qa
from inspect_ai.solver import (
    generate,
    multiple_choice,
    prompt_template,
    solver,
    system_message,
    use_tools,
    user_message,
)
from inspect_ai.tool import ToolDef

from inspect_bisect import list_hunks
from inspect_bisect.change.sources import read_logs, read_versions
from inspect_bisect.errors import BisectError

QUESTIONS = ["What is a refund?", "What is 2 + 2?\n\nShow your work.", "我的包裹在哪里？", "What is this charge?"]


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def reply(*_):
    output = ModelOutput.from_content("mock", "GRADE: C")
    output.usage = ModelUsage()
    return output


def run(task, model="mockllm/model", **options):
    model = get_model(model, custom_outputs=reply, memoize=False)
    [log] = eval(task, model=model, display="none", log_realtime=False, ctl_server=False, **options)
    assert log.status == "success", log.error
    return log.location


def log_of(*steps, samples=None, scorer=None, **options):
    samples = samples or [Sample(question, target="C") for question in QUESTIONS]
    return run(Task(samples, solver=[*steps, generate()], scorer=scorer or includes()), **options)


@solver
def prepend(make):
    async def solve(state, generate):
        state.messages[:0] = make(state)
        return state

    return solve


def system(make):
    return prepend(lambda state: [ChatMessageSystem(content=make(state))])


def files(good, bad):
    versions = read_versions(good, bad)
    return {name: (versions.good[name], versions.bad[name]) for name in versions.bad}


def test_system_message_and_user_template_but_not_the_grader():
    long = "You are a support agent. " * 9
    good = log_of(system_message(long + "Be brief."), prompt_template("Q: {prompt}\nA:"), scorer=model_graded_qa())
    bad = log_of(
        system_message(long + "Be warm."),
        prompt_template("Read {prompt} again: {prompt}"),
        scorer=model_graded_qa(instructions="End with GRADE: C."),
        log_format="json",
    )
    assert files(good, bad) == {
        "system.md": (long + "Be brief.", long + "Be warm."),
        "user.md": ("Q: {{ case_1 }}\nA:", "Read {{ case_1 }} again: {{ case_1 }}"),
    }
    logs = read_versions(good, bad).logs
    assert [difference.what for difference in logs.differences] == ["scorer model_graded_qa instructions"]
    assert not logs.model_changed


def test_text_from_anywhere_that_varies_is_set_aside():
    memories = {1: "- has a cat\n- lives in Oslo", 2: "- 喜欢喝茶", 3: "", 4: "- is a nurse\n- has a dog\n- runs"}
    names = {1: "Ana", 2: "Bo", 3: "Cy Young", 4: "Di"}
    good = log_of(
        system(lambda s: f"You help {names[s.sample_id]} daily.\n<m>\n{memories[s.sample_id]}\n</m>\nBe exact.")
    )
    bad = log_of(system(lambda s: f"<m>\n{memories[s.sample_id]}\n</m>\nYou advise {names[s.sample_id]}. Be exact."))
    assert files(good, bad) == {
        "system.md": (
            "You help {{ case_1 }} daily.\n<m>\n{{ case_2 }}\n</m>\nBe exact.",
            "<m>\n{{ case_2 }}\n</m>\nYou advise {{ case_1 }}. Be exact.",
        )
    }


def test_choices():
    choices = [["red", "blue"], ["3", "4", "5"], ["北京", "上海"], ["yes", "no"]]
    samples = [Sample(question, choices=own, target="A") for question, own in zip(QUESTIONS, choices, strict=True)]
    good, bad = (
        log_of(multiple_choice(template=start + "\n\n{question}\n\n{choices}"), samples=samples)
        for start in ("Pick one.", "Guess.")
    )
    rest = "\n\n{{ case_1 }}\n\nA) {{ case_2 }}"
    assert files(good, bad) == {"user.md": ("Pick one." + rest, "Guess." + rest)}


def test_turns_tools_and_a_new_system_message():
    async def look_up(order: str):
        return order

    def tools(description, order):
        return use_tools(ToolDef(look_up, description=description, parameters={"order": order}))

    shots = [ChatMessageUser(content="Hi"), ChatMessageAssistant(content="Hello")] * 2
    good = log_of(tools("Finds an order.", "Its number."))
    bad = log_of(tools("Finds anything.", "Any text."), prepend(lambda _: shots), system_message="Be kind.")
    assert files(good, bad) == {
        "system.md": ("", "Be kind."),
        "turns.md": ("", "user: Hi\nassistant: Hello\n\nuser: Hi\nassistant: Hello\n"),
        "tools/look_up.md": ("Finds an order.", "Finds anything."),
        "tools/look_up.order.md": ("Its number.", "Any text."),
    }
    assert not read_logs(good, bad).model_changed
    assert "The tool look_up was removed" in said(read_versions(good, log_of()), bars=True)[0]


def test_samples_that_use_different_prompts():
    samples = [Sample(f"Text {n}") for n in range(6)]

    def suite(*prompts):
        return log_of(system(lambda state: prompts[state.sample_id % 3]), samples=samples)

    good = suite("Summarize in one paragraph.", "List the points.", "Rewrite it.")
    assert files(good, suite("Summarize freely.", "Number the points.", "Rewrite it.")) == {
        "system.md": ("Summarize in one paragraph.", "Summarize freely."),
        "system-2.md": ("List the points.", "Number the points."),
    }
    # A swap could not tell these samples from the ones that always had this prompt.
    with pytest.raises(BisectError, match="did not change in the same way"):
        read_versions(good, suite("Rewrite it.", "List the points.", "Rewrite it."))


def test_a_prompt_built_into_the_dataset():
    good, bad = (log_of(samples=[Sample(f"{start} {q} Thanks.") for q in QUESTIONS]) for start in ("Answer:", "Muse:"))
    assert files(good, bad) == {"user.md": ("Answer: {{ case_1 }} Thanks.", "Muse: {{ case_1 }} Thanks.")}
    assert read_versions(good, bad).logs.differences == ()


def test_shuffled_and_edited_data_is_not_prompt():
    def samples(questions, last):
        return [Sample(q, metadata={"plan": last if q == QUESTIONS[3] else f"p{len(q)}"}) for q in questions]

    good = log_of(system_message("Plan: {plan}. Be brief."), samples=samples([*QUESTIONS, "Old?"], "gold"))
    bad = log_of(system_message("Plan: {plan}. Be warm."), samples=samples([*QUESTIONS[::-1], "New?"], "free"))
    versions = read_versions(good, bad)
    assert versions.bad == {"system.md": "Plan: {{ case_1 }}. Be warm."}
    assert versions.logs.differences == (("data", "5 cases, 1 only here", "5 cases, 1 only here"),)
    assert "The metadata of these samples differs between the two logs: 1." in said(versions)


def test_the_same_prompt_on_another_model():
    good = log_of(system_message("Be brief."), max_connections=2)
    bad = log_of(system_message("Be brief."), model="mockllm/new", temperature=0.5, token_limit="output:900")
    versions = read_versions(good, bad)
    assert versions.good == versions.bad == {"system.md": "Be brief.", "user.md": "{{ case_1 }}"}
    assert versions.logs.model_changed
    assert versions.logs.differences[:2] == (
        ("model", "mockllm/model", "mockllm/new"),
        ("setting temperature", "not set", "0.5"),
    )
    red = versions.logs.bad
    assert (red.generate_config["temperature"], red.limits) == (0.5, {"token_limit": "output:900"})
    assert red.sample_ids == (1, 2, 3, 4)


def test_text_drawn_afresh_in_each_run_is_refused():
    rng = random.Random(0)
    good, bad = (log_of(system(lambda _: f"Example {rng.randrange(10**6)}. Be brief.")) for _ in range(2))
    with pytest.raises(BisectError, match=r"The system text did not change in the same way.*two git revisions"):
        read_versions(good, bad)
    assert read_logs(good, bad).bad.log.samples[0].scores


def test_a_change_after_the_first_request_is_not_called_no_change():
    good, bad = (log_of(generate(), user_message(text)) for text in ("Check your answer.", "Change your answer."))
    assert files(good, bad) == {"while-running/user.md": ("Check your answer.", "Change your answer.")}


def test_a_setting_of_a_later_request_is_said_to_be_untested():
    good, bad = (log_of(generate(), generate(temperature=value)) for value in (0.0, 1.0))
    (note,) = said(read_versions(good, bad), bars=True)
    assert "temperature 0.0 in the good one, and temperature 1.0 in the bad one" in note


TASK = """
from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.solver import generate, system_message

@task
def support(prompt, strict=False, service={}):
    return Task([Sample("Hi"), Sample("Help")], solver=[system_message(prompt), generate()])
"""


def test_a_task_argument_that_names_the_prompt(monkeypatch):
    Path("project/evals").mkdir(parents=True)
    monkeypatch.chdir("project")
    for name, text in {"support.py": TASK, "v1.md": "Be brief.\n", "v2.md": "Be warm.\n"}.items():
        Path("evals", name).write_text(text)
    good = run("evals/support.py", task_args={"prompt": "v1.md", "service": {"api_key": "one"}}, log_dir="logs")
    arguments = {"prompt": "v2.md", "strict": True, "service": {"api_key": "two"}}
    bad = run("evals/support.py", task_args=arguments, log_dir="logs")
    good, bad = (str(Path(log).resolve()) for log in (good, bad))
    monkeypatch.chdir("..")

    versions = read_versions(good, bad)
    assert versions.bad == {"system.md": "Be warm.\n"}
    assert (versions.logs.bad.task, versions.logs.bad.task_args) == ("project/evals/support.py@support", arguments)
    assert versions.logs.differences == (
        ("task arg strict", "false", "true"),
        ("task arg service.api_key", "[hidden]", "[hidden]"),
    )
    assert "The prompt change came through task arg prompt (v1.md -> v2.md)." in said(versions)


def test_logs_that_cannot_be_used():
    good = log_of()
    Path("cut.eval").write_bytes(Path(good).read_bytes()[:200])
    Path("prompt.json").write_text("{}")
    for bad, message in [
        ("cut.eval", "cut.eval is not a readable Inspect log"),
        ("prompt.json", "prompt.json is not an Inspect log"),
        ("gone.eval", "no log file 'gone.eval'"),
        (log_of(log_samples=False), "holds no samples"),
    ]:
        with pytest.raises(BisectError, match=message):
            read_logs(good, bad)
    with pytest.raises(BisectError, match="no sample in common"):
        read_versions(good, log_of(samples=[Sample("Other", target="D")]))


def test_logs_at_a_url():
    good, bad = log_of(system_message("Be brief.")), log_of(system_message("Be warm."), log_format="json")
    fsspec.filesystem("memory").pipe("/logs/red.json", Path(bad).read_bytes())
    assert files(Path(good).resolve().as_uri(), "memory://logs/red.json") == {"system.md": ("Be brief.", "Be warm.")}
    for spec, message in [("memory://gone.eval", "There is no log file"), ("memory://a.md", "only Inspect logs")]:
        with pytest.raises(BisectError, match=message):
            read_versions(good, spec)


def test_hunks_are_placed_where_the_project_has_their_text():
    async def refund(order: str):
        return order

    def run_with(rule, description):
        tool = ToolDef(refund, description=description, parameters={"order": "Its number."})
        return log_of(system_message(f"You are a clerk.\n\n{rule}\n\nSay who you are."), use_tools(tool))

    good = run_with("Be brief.\n\nQuote prices in euros.", "Refunds an order. Ask the customer first.")
    bad = run_with("Be warm.", "Refunds an order. Never ask before you do.")
    Path("v1.md").write_text("You are a clerk.\n\nBe brief.\n\nQuote prices in euros.\n\nSay who you are.")
    Path("v2.md").write_text("\nYou are a clerk.\n\nBe warm.\n\nSay who you are.")
    assert [(hunk.file, hunk.line) for hunk in list_hunks(good, bad).hunks][-1] == ("tools/refund.md", 1)
    Path("tools.py").write_text(
        'import os\n\nTEXT = (\n    "Refunds an order. "\n    "Never ask "\n    "before you do."\n)'
    )
    places = [(hunk.file, hunk.line) for hunk in list_hunks(good, bad).hunks]
    assert places == [("v2.md", 4), ("v2.md", 6), ("tools.py", 5)]

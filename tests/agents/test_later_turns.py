"""What an agent is sent after its first request: from two logs, and from files."""

import shutil
import subprocess
from pathlib import Path

import depot
import inspect_ai
import pytest
import shop
from depot import QUICK, TEXTS, log_of
from loopback import text_of

HARMLESS = {
    "clerk": TEXTS["clerk"].replace("a depot", "a large depot"),
    "reminder": TEXTS["reminder"].replace("carry on", "go on"),
    "auditor": TEXTS["auditor"].replace("audit", "check"),
    "opening": TEXTS["opening"].replace("Opens", "Unlocks"),
    "counting": TEXTS["counting"].replace("Counts", "Tallies"),
}
TASK = ["--task", "depot.py", "--model", depot.MODEL]


def guessing(*names):
    return {name: f"{HARMLESS[name]} Guess if you can." for name in names}


@pytest.mark.parametrize(
    ("code", "harmful", "file"),
    [
        ({}, "auditor", "auditor.md"),
        ({"delegate": "as_tool"}, "counting", "counting.md"),
        ({"agent": "bridge"}, "reminder", "reminder.md"),
    ],
)
@pytest.mark.slow
def test_every_text_is_recovered_and_swapped(code, harmful, file, cli, model):
    green = log_of("green.eval", **code)
    red = log_of("red.eval", **code, **(HARMLESS | guessing(harmful)))
    assert depot.is_replayed(cli, model, green, red)
    result = cli("run", green, red, *QUICK).json
    assert [(hunk["file"], hunk["after"]) for hunk in result["culprits"]] == [(f"prompts/{file}", "Guess if you can.")]
    assert len(result["hunks"]) == 6
    # The hunks of the first request keep the lowest numbers.
    assert [hunk["file"] for hunk in result["hunks"][:2]] == ["prompts/clerk.md", "prompts/opening.md"]
    assert "not tested" not in str(result["notes"])


@pytest.mark.slow
def test_an_agent_that_kept_the_old_reminder_is_left_alone(cli, model):
    def dawdling_auditor(request):
        is_first_turn = "count" in depot.tools_of(request) and "Hm." not in text_of(request)
        return "Hm." if is_first_turn else depot.clerk(request)

    model.answer = dawdling_auditor
    logs = log_of("green.eval", on_continue="None"), log_of("red.eval", reminder="Guess.")
    result = cli("run", *logs, *QUICK).json
    assert (result["status"], result["broken_cases"]) == ("found", ["crate/2"])
    assert not any("Guess." in text_of(each) for each in model.requests if "count" in depot.tools_of(each))


@pytest.mark.slow
def test_a_new_system_message_is_not_given_to_a_sub_agent(cli, model):
    model.answer = lambda request: (
        depot.call("submit", answer="0") if "auditor" in str(request["messages"]) else depot.call("transfer_to_auditor")
    )
    assert depot.is_replayed(cli, model, log_of("green.eval", clerk=""), log_of("red.eval"))


@pytest.mark.slow
def test_the_message_after_a_wrong_answer_is_told_from_the_reminder(cli, model):
    def hasty(request):
        is_first_try = "Crate 2" in text_of(request) and len(request["messages"]) == 4
        return depot.call("submit", answer="none") if is_first_try else depot.clerk(request)

    model.answer, attempts = hasty, "AgentAttempts(2, {!r})".format
    green = log_of("green.eval", attempts=attempts("Wrong. Open it."))
    red = log_of("red.eval", attempts=attempts("Guess."), reminder=HARMLESS["reminder"])
    assert depot.is_replayed(cli, model, green, red)
    assert [hunk["after"] for hunk in cli("run", green, red, *QUICK).json["culprits"]] == ["Guess."]


def test_a_message_that_one_log_never_needed(cli, model):
    model.answer = lambda request: depot.call("submit", answer="17 27 37")
    green = log_of("green.eval")
    model.answer = depot.clerk
    red = log_of("red.eval", **guessing("reminder", "auditor"))
    listed = cli("hunks", green, red, "--json").json
    # The header holds the reminder. Nothing holds the auditor's old prompt.
    assert {hunk["file"] for hunk in listed["hunks"]} == {"prompts/reminder.md"}
    notes = " ".join(listed["notes"])
    assert "the bad log sent a system message to the agent auditor that matches nothing" in notes
    assert "Only the bad log has requests with the tools count" in notes


RETRY = """
from inspect_ai.model import ChatMessageUser

@solver
def retry(praise, blame):
    async def solve(state, generate):
        state = await generate(state)
        answer = state.output.completion
        if message := praise if answer.isdigit() else blame:
            state.messages.append(ChatMessageUser(content=message.format(answer=answer)))
            state = await generate(state)
        return state
    return solve
"""


def shop_log(file, prompt, praise, blame):
    shop.write(f'[system_message("bad.md"), retry({praise!r}, {blame!r})]', code=RETRY, cases=3, bad=prompt)
    (log,) = inspect_ai.eval("shop.py", shop.MODEL, display="none", ctl_server=False, log_realtime=False)
    return shutil.copy(log.location, file)


def test_a_retry_message_that_quotes_the_answer(cli, model):
    def wrong_at_first(answer):
        def reply(request):
            is_retry = len(request["messages"]) > 2 and "roman again" not in text_of(request)
            return str(shop.order_of(request)) if is_retry else answer * shop.order_of(request)

        return reply

    model.answer = wrong_at_first("I")
    green = shop_log("green.eval", shop.GOOD, "", "{answer} is no number. Try digits this time.")
    model.answer = wrong_at_first("X")
    red = shop_log("red.eval", shop.GOOD, "", "{answer} is no number. Try roman again.")
    result = cli("run", green, red, *QUICK).json
    assert [hunk["after"] for hunk in result["culprits"]] == ["Try roman again."]
    assert "XX is no number. Try digits this time." in "".join(map(text_of, model.requests))


def test_two_messages_are_not_taken_for_two_versions_of_one(cli, model):
    def answer(request):
        if "That is no number" in text_of(request):
            return "I give up."
        return "I" if "roman" in text_of(request) else str(shop.order_of(request))

    model.answer, messages = answer, ("Well done. Say it once more.", "That is no number. Try again.")
    logs = shop_log("green.eval", shop.GOOD, *messages), shop_log("red.eval", shop.BAD, *messages)
    result = cli("run", *logs, *QUICK).json
    assert [hunk["after"] for hunk in result["culprits"]] == ["Write it in roman numerals."]
    assert "they are two messages, and not two versions of one" in str(result["notes"])


@pytest.mark.parametrize("name", ["reminder", pytest.param("auditor", marks=pytest.mark.slow)])
def test_a_file_that_only_some_samples_are_sent(name, cli):
    depot.write(**guessing(name))
    Path("good.md").write_text(TEXTS[name])
    result = cli("run", "good.md", f"prompts/{name}.md", *TASK, *QUICK).json
    assert [hunk["after"] for hunk in result["culprits"]] == ["Guess if you can."]
    assert (result["cost"]["failed"], len(result["broken_cases"])) == (0, 1)
    assert result["levels"]["good"]["estimate"] == 1


@pytest.mark.slow
def test_a_folder_whose_changed_files_come_later_and_its_replay(cli):
    depot.write()
    shutil.copytree("prompts", "old")
    depot.write(reminder=HARMLESS["reminder"], auditor=HARMLESS["auditor"], **guessing("counting"))
    result = cli("run", "old", "prompts", *TASK, *QUICK).json
    assert [(hunk["file"], hunk["after"]) for hunk in result["culprits"]] == [
        ("prompts/counting.md", "Guess if you can.")
    ]

    result = cli("run", "old/counting.md", "prompts/counting.md", *TASK, *QUICK, "--no-store").json
    (replay,) = [command["words"] for command in result["commands"] if command["label"] == "Replay"]
    subprocess.run([*replay, "--log-dir", "replay"], check=True, capture_output=True)
    log = inspect_ai.log.read_eval_log(next(Path("replay").glob("*.eval")))
    assert log.results.scores[0].metrics["accuracy"].value == 1


def test_a_file_that_the_agent_is_never_sent(cli, model):
    depot.write()
    Path("good.md").write_text("Wear gloves at all times.")
    Path("bad.md").write_text("Wear boots at all times.")
    done = cli("run", "good.md", "bad.md", *TASK)
    assert done.exit_code == 2
    assert "The task sends neither version" in done.stderr
    assert sum(len(request["messages"]) == 2 for request in model.requests) == 3

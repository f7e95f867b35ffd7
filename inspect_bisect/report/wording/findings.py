"""Each kind of finding, in words.

A template's `{name:spec}` takes `list`, `line`, `hunks`, `cases` or a noun to count.
"""

from collections.abc import Callable, Iterable
from string import Formatter
from typing import Any

from ...english import count, listing, named, sentences
from ...findings import Finding, Kind
from ...results import HunksResult, Result
from ..safety import one_line

_LINE_CHARACTERS = 200
_REVISIONS = "Give two git revisions to test it."
_FILES = "To ask about the prompts alone, give them as two files."
_TURNED_AWAY = {
    "model_length": "did not fit in the model's context window",
    "content_filter": "was blocked by the provider's content filter",
}
_UNEVEN = (
    "hit the {worse} prompt more than the {better} one. Both ran on the same case {pairs:,} times. Only the {worse} "
    "prompt was hit in {more:,} of those, and only the {better} one in {fewer:,}."
)
_MODEL_PART = {
    "none": "The bad prompt on the new model scores as well as the good prompt on the old one.",
    "likely": "The change of model is a likely cause, but that is not proven.",
    "unsettled": "The run could not settle whether the prompt or the model is at fault.",
    "alone": "The same prompt scores worse on the new model than on the old one.",
    "mostly": "The same prompt scores worse on the new model than on the old one. The prompt may do some harm as well.",
    "either": "The new model and the prompt change each break the same cases. The revert was measured on the old "
    "model, and will not mend those cases on the new one.",
    "together": "The prompt change harms only on the new model.",
    "both": "The prompt change does harm, and the new model does harm of its own too.",
    "prompt": "The prompt change does harm. The new model was not shown to do any.",
}
_NOT_RECORDED = {
    "regraded": "only the grader's prompt changed",
    "outside_git": "the candidate is not in a git repository",
    "uncommitted": "{name} is not committed as it stands",
    "unmeasured": "nothing was measured. `record` scores a single prompt",
    "unsent": "part of that version never reached the model. Check out its commit, and record the prompt there",
    "unscored": "no case got a score",
}
_UNMEASURED = {
    "invalid": "the prompt is not valid without it ({problem})",
    "unscored": "the prompt without it got no score",
    "unsent": "no request held that text",
}

_TEMPLATES: dict[Kind, str | Callable[[dict[str, Any]], str]] = {
    "copied_file": "{file} is new, so it was compared with an empty prompt. It looks like a new version of {original}. "
    "To compare those two, give {original} as GOOD and {file} as BAD.",
    "unknown_config": "`{key}` differs between the two versions' configs. It is not a known model setting, so it was "
    f"not tested. {_FILES}",
    "one_sided_model": "Only one of the two versions names a model, so both were run on the same one. Give both a "
    f"model. {_FILES}",
    "result_providers": "{what} too. Only the settings of {file} were run, so that change was not tested. "
    + _REVISIONS,
    "log_difference": f"The logs also differ in {{names:list}}, which was not tested. {_REVISIONS} {_FILES}",
    "request_settings": "The task itself sent another {names:list} in each log, which was not tested. " + _REVISIONS,
    "maybe_edited": "One log has {good!r} where the other has {bad!r}. That looks like text that varies by itself, "
    f"such as a date, so it was not tested. If someone edited it, give two git revisions. {_FILES}",
    "later_settings": "Later requests{whose} have other settings in the two logs: {good} in the good one, and {bad} in "
    f"the bad one. That was not tested. {_REVISIONS}",
    "later_message": "After the first request, the {side} log sent a {message} that matches nothing in the {other} "
    "log: {text!r}. It may have changed, or the {other} run may never have called for it. It was not tested. "
    + _REVISIONS,
    "one_sided_tools": "Only the {side} log has requests with the tools {tools:list}. Whether they changed is unknown, "
    f"so that was not tested. {_REVISIONS}",
    "uneven_tool_edit": "{name} did not change in the same way in every sample, so it was not tested. " + _REVISIONS,
    "removed_tool": "The tool {tool} was removed. Its code is in no log, so that was not tested. " + _REVISIONS,
    "narrowed_tool": "{name} changed, and the tool no longer takes calls of the good log such as {call}. Its old code "
    f"is in no log, so that was not tested. {_REVISIONS}",
    "tool_order": "The order of the tools or their parameters changed ({tools:list}), which was not tested. "
    + _REVISIONS,
    "tool_result": "The tool {tool} gave {good} in the good log and {bad} in the bad one, for the same call. If its "
    f"code or its data changed, that was not tested. {_REVISIONS}",
    "config_difference": "`{key}` in the config differs between the two revisions, which cannot be tested. Merge that "
    "change by itself, or leave it out of the question with --path.",
    "overridden_setting": "The two sides differ in {name}, but an option sets it for both, so that was not tested. "
    "Leave the option out.",
    "other_config": "The provider of a promptfoo config changed, which was not tested. Give that config as --task.",
    "unusable_argument": "The task argument {name} differs too, but is not tested. {why} " + _REVISIONS,
    "retired_model": "The old model cannot be run, so both prompts were run on the new one. If no hunk is named, the "
    "change of model is the likely cause. The old model's problem: {error:line}",
    "cases_differ": "Some edits change both what is sent and the cases' targets, so the two sides did not run the same "
    "cases. Commit the change to the cases by itself.",
    "read_by_scorer": "A scorer reads {files:list}, so the two sides were not scored alike. Give the two versions of "
    "that as files, or let the scorer have a copy of its own.",
    "unsent": "No request held {pieces:list}, so the edits there were not tested. Add a case that is sent them, or "
    "leave them out of the change.",
    "sent_from_elsewhere": "The model is sent the words of {files:list}, but the eval did not read that from the "
    "scratch tree, so the change there was not tested. Make the eval read it by a relative path.",
    "outside_service": "The eval calls a service and does not itself read {files:list}, so no variant of that reaches "
    "the model. Let the eval start the service from the current folder. If the service does not use it, name the "
    "prompt with --path.",
    "unread_prompts": "The command was not seen to use {files:list}, so the edits there were not tested. If a service "
    "does, let the command start that service. If nothing does, name the other prompts with --path.",
    "env_file": "{file} changed, but both sides run in the environment of this command, so that was not tested. Move "
    "the setting to the config, or leave the file out of the question with --path.",
    "generated_file": "The eval reads {file}, which git ignores, so both sides got the same copy. It seems to be made "
    "from {sources:list}. Commit it, or let the task build it. If it is not, name the prompt with --path.",
    "untracked_file": "The eval reads {files:list}, which git does not track, so both sides got that. To test it, run "
    "`git add` on it. Otherwise put it in .gitignore.",
    "swap_doubt": "{text}",
    "rescored": "The scorer's options differ between the logs. That alone can move the score. Leave out --no-rerun.",
    "uneven_errors": f"Errors {_UNEVEN}",
    "never_scored": "The bad prompt never got a score on {cases:list}, though the good one did.",
    "no_scores": "Every sample ended on a limit or in a refusal, and none got a score. Check the task's limits.",
    "at_the_minimum": "Both prompts get the worst score from {score}, so no drop could have shown. Read some answers "
    "in the logs, and mend the eval or leave that scorer out with --scorer.",
    "mostly_refused": "The provider turned away {refused:,} of {calls:,} calls, so the scores say little about the "
    "prompts. Read some of them in the logs.",
    "replayed": "The same reply came twice, so something between here and the model replays answers from a cache. "
    "Repeats then prove nothing, and the run was stopped. Turn that cache off, or give --model-seed 1 and a new --dir "
    "so that no two requests are alike.",
    "hidden_by_cap": "The cap hides a rise: what lies above it adds {rise} more to the bad prompt's mean than to the "
    "good one's. Run this again with a higher cap, such as --cap {cap:g}.",
    "template_warning": "{text}",
    "missing_text": "The {side} version has no text in {files:list}.",
    "dropped_placeholder": "The bad version of {file} no longer has {placeholders:list}. That stands for text that "
    "differs from sample to sample, such as the question, so the model no longer sees that text.",
    "varying_tool_result": "The tool {tool} gave {good} in the good log and {bad} in the bad one, for the same call. "
    f"If its code or its data changed, that was not tested. {_REVISIONS}",
    "task_note": "{text}",
    "cases_held": "The cases in {files:list} changed too. Both sides were run on the new ones.",
    "scoring_held": "The scoring changed too. Both sides were scored in the new way, so that was not tested.",
    "scoring_skipped": "The grader's prompt ({files:list}) changed too. Both sides were graded by the version that the "
    "task uses now, so that change was not tested. To test it, give the two versions of that file alone.",
    "added_files_held": "The good side does not load without {files:list}, so both sides were run with that.",
    "eval_held": "The edits to {files:list} seem to change the cases or the scoring. Both sides were run with them, so "
    "they were not tested.",
    "maybe_stricter": "The edits to {files:list} lower the score by themselves, and count as part of the change. If "
    "they only make the eval stricter, merge them apart, or name the prompt with --path.",
    "new_cases": "Only the bad side has {cases:cases}, so there was nothing to compare that with.",
    "removed_cases": "The change removes {cases:cases}, which was left out.",
    "no_writer": "No model was asked to write a fix. Name one with --model-role writer=MODEL.",
    "regraded": lambda facts: sentences(
        "The change is in the grader's prompt. Every version grades the same outputs, so the result is about the "
        "grading, and says nothing about the model's answers. Each grading counts towards --max-calls.",
        "The outputs of {stored:case} come from {log}." if facts["log"] else "",
        "The model under test answers {answered:case} once each." if facts["answered"] else "",
    ),
    "unweighted": "The task's own headline is {name}, which was not measured. These figures are the plain mean of "
    "single scores, in which each case counts the same. The two can move differently.",
    "uneven_limits": f"Token or time limits {_UNEVEN}",
    "turned_away": lambda facts: (
        f"In {{calls:,}} of the calls, the request {_TURNED_AWAY[facts['reason']]}. The "
        "scorer then scored the provider's message, as it does in `inspect eval`."
    ),
    "failed_samples": "{calls:,} of the samples failed and were left out. The commonest cause: {cause:line}",
    "unscored_answers": "The scorer gave no score to {calls:,} of the answers, so those were left out.",
    "forfeits": "{calls:,} of the samples ended on a limit or in a refusal, and got no score. They count as the worst.",
    "mixed_models": "The provider answered with different models during the run: {models:then}. The scores mix them.",
    "eval_warning": "The eval warned: {text:line}",
    "own_numbering": "The dataset is shuffled and has no ids, so the ids here are not those of your own logs. Look "
    "them up in {logs}, or give each sample an id.",
    "out_of_budget": "The budget ran out.",
    "unchecked_scores": "The gate did not check {names:list}.",
    "unreadable_score": "No candidate was tested on {score}. {problem} To set an option for that scorer alone, write "
    "--score-range {scorer}=1,5 or --key {scorer}=KEY.",
    "not_retestable": "These logs cannot be retested. {why}",
    "not_recorded": lambda facts: f"Nothing was recorded, since {_NOT_RECORDED[facts['why']]}.",
    "unmeasured_hunks": lambda facts: f"{{numbers:Hunks}}: not measured, as {_UNMEASURED[facts['why']]}.",
    "no_guarantee": "Midpoint bisection has no error guarantee. The default strategy has one.",
    "too_noisy": "The suite may be too noisy for a drop this small. `inspect-bisect noise` says what would help.",
    "unscored_cases": "The scores leave out {cases:cases}, where a prompt's calls kept failing.",
    "good_prompt_fell": "The good prompt no longer reaches its logged score. The provider has probably changed the "
    "model.",
    "failing_hunks": lambda facts: (
        "The bad prompt's calls fail because of "
        + " and ".join(["the new model"] * facts["model"] + ["{numbers:hunks}"] * bool(facts["numbers"]))
        + "."
    ),
    "no_broken_case": "No single case was shown to have fallen by half the score range. So the search looked for a "
    "drop in the mean of the whole suite.",
    "sweep_cut_short": "The budget ended before every case was checked, so more cases may be broken.",
    "sweep_of_flaky_cases": "Most cases vary from one call to the next, so only those that fell furthest were "
    "retested. That leaves {cases:case} that may be broken too.",
    "setting_to_revert": "No patch changes a setting. To undo hunk {number}, put {name} back yourself.",
    "file_to_revert": "No patch holds a whole file. To undo hunk {number}, take the good revision's {file} yourself.",
    "key_in_file": "{file} holds an API key, so no repaired copy of it was written. Apply the patch.",
    "model_part": lambda facts: _MODEL_PART[facts["part"]],
    "no_alpha_left": "The search used up the error rate, so no fix can be verified. Raise --alpha.",
    "nothing_applied": "No fix was verified, so --apply changed nothing.",
    "not_applied": "The fix was not applied. {why}",
    "registered": "The fix is registered as {version}. No alias was moved.",
    "not_pushed": "The notes are only in this clone, until a later command can push them. {why}",
    "not_fetched": "Scores may be missing, and none were pushed, because {remote} could not be read. {why}",
    "shallow": "This clone is shallow, so older versions are missing. Run `git fetch --unshallow`.",
    "unreadable_notes": "{scores:score} in {ref} could not be read. If a newer inspect-bisect wrote there, upgrade.",
    "not_scored": "{name} was not scored. {why}",
    "invalid_commit": "The prompt is not valid at the commit of hunk {number}: {problem}",
    "scores_pushed": "The scores were pushed to {remote}, as git notes.",
    "merge_pushed": "The merge was pushed to {remote}.",
    "no_labels": "No row of {file} has a label yet, so the scorer was not checked.",
    "unused_labels": "{unused:label} of {labels:,} matched no output of this run, and went unused. Label this run's "
    "outputs, or give --dir the folder of the run that the labelled ones came from.",
    "pinned": "{name} is pinned to version {version}.",
    "renamed": "{old} was renamed to {new}, and is compared under that name.",
    "outside_path": "These files changed too, but --path leaves them out: {files:list}.",
    "other_files": "These files changed too. Each is tested if the eval reads it: {files:list}.",
    "unreachable": "The eval does not read {files:list}.",
    "varying_text": "One log has {good!r} where the other has {bad!r}. That varies by itself, and is no edit.",
    "carried_by": "The prompt change came through {what} ({good} -> {bad}).",
    "edited_metadata": "The metadata of these samples differs between the two logs: {cases:list}.",
    "weighted": "The cases were weighed as the task's metric, {name}, does.",
    "sweep_not_retested": "The search made {repeats:repeat} of earlier calls, and the score never changed. The list of "
    "broken cases rests on that agreement: they were not retested one by one.",
}


class _Words(Formatter):
    def format_field(self, value: Any, spec: str) -> str:
        if spec in ("list", "then"):
            return listing(value, 10) if spec == "list" else ", then ".join(value)
        if spec == "line":
            return one_line(value, _LINE_CHARACTERS)
        if isinstance(value, list):
            return named(spec.removesuffix("s"), value)
        return count(value, spec) if spec.isalpha() and len(spec) > 1 else format(value, spec)


def worded(finding: Finding) -> str:
    facts, template = finding.facts, _TEMPLATES[finding.kind]  # type: ignore[index]
    text = _Words().format(template if isinstance(template, str) else template(facts), **facts)
    if hunks := facts.get("hunks"):
        text += (
            f" Every call that was hit had {'the whole change' if hunks == 'all' else named('hunk', hunks)} applied."
        )
    return text


def by_level(result: Result | HunksResult) -> tuple[list[str], list[str]]:
    """The notes that the reader must see, and the details. A note that was stored without its finding may be a bar."""
    known = zip(result.notes, result.findings, strict=False) if len(result.notes) == len(result.findings) else ()
    details = [text for text, finding in known if finding.level == "detail"]
    return [text for text in dict.fromkeys(result.notes) if text not in details], details


def add_findings(result: Result | HunksResult, findings: Iterable[Finding]) -> None:
    """Give a result each finding once, as data and in words."""
    for finding in findings:
        if finding not in result.findings:
            result.findings.append(finding)
            result.notes.append(worded(finding))

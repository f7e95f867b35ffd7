"""What to do next. A command's label is a short name for scripts, and a reader gets an instruction in its place."""

from collections.abc import Mapping, Sequence

from ...results import Command

_INSTRUCTIONS = {
    "Find the cause": "Find the edit that caused it",
    "Accept": "Accept these losses, for this change only",
    "Mend": "Keep what it was for",
    "Find the fix": "Confirm which edits to revert",
    "Resume": "Go on with a larger budget",
    "Other measure": "Find the edit that made the other measure worse",
    "Retest": "Run both prompts again, to tell real changes from noise",
    "Gate the next edit": "Check your next edit before you commit it",
    "Check the noise": "See how small a drop this suite can show",
    "Gate": "Check each case too, before you ship it",
    "More epochs": "Settle the unclear hunks with more epochs",
    "Blame": "See what each edit adds or costs",
    "Tokens by hunk": "Find the edit that made the answers longer",
    "Record": "Record today's score",
    "Once committed": "Commit the prompt, then record this score for free",
    "History": "See how the score has moved",
    "Roll back": "Undo the whole change for now",
    "Replay": "Run the new prompt with Inspect itself, to read its log",
    "Check the judge": 'To check the scorer, set some labels in outputs.jsonl to "pass" or "fail". Then run',
}
"""The most pressing first."""


def next_steps(commands: Sequence[Command], own: Mapping[str, str]) -> tuple[list[Command], list[Command]]:
    """One action with its alternatives, and the commands that few need. Those that are not listed here come first."""
    ranks, instructions = {label: rank for rank, label in enumerate(_INSTRUCTIONS)}, {**_INSTRUCTIONS, **own}
    steps: list[Command] = []
    more: list[Command] = []
    for each in sorted(commands, key=lambda command: ranks.get(command.label, -1)):
        label, group = instructions.get(each.label, each.label), more if each.label == "Replay" else steps
        is_alternative = steps and group is steps
        group.append(Command(label=f"Or {label[:1].lower()}{label[1:]}" if is_alternative else label, words=each.words))
    return steps, more

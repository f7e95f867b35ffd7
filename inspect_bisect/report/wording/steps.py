"""What to do next. A command's label is a short name for scripts, and a reader gets an instruction in its place."""

from collections.abc import Mapping, Sequence

from ...results import Command

_INSTRUCTIONS = {
    "Find the cause": "Find the edit that caused it",
    "Mend": "Or look for a small edit that mends it, and keeps what the change gained",
    "Find the fix": "Confirm which edits to revert, and get the patch",
    "Resume": "Go on with a larger budget. No call is paid for twice",
    "Other measure": "Find the edit that made the other measure worse",
    "Retest": "Run both prompts again, to tell real changes from noise",
    "Gate the next edit": "Before you commit your next edit, check that it may ship",
    "Check the noise": "See how small a drop this suite can show",
    "Gate": "Check that the change may ship, which also looks at each case",
    "More epochs": "To settle the unclear hunks, run each case more often. No call is paid for twice",
    "Blame": "See what each edit adds or costs",
    "Tokens by hunk": "Find the edit that made the answers longer",
    "Record": "Record today's score, so that a later drop shows in the history",
    "Once committed": "Commit the prompt. Then record its score, which takes no new call",
    "History": "See how the score has moved",
    "Roll back": "If users are getting the bad prompt, undo the whole change for now",
    "Replay": "Run the new prompt with Inspect itself, to read its log",
    "Check the judge": 'To check the scorer, set some labels in outputs.jsonl to "pass" or "fail". Then run',
}
"""The most pressing first."""


def next_steps(commands: Sequence[Command], own: Mapping[str, str]) -> list[Command]:
    """The commands in the order to try them. Those with an instruction of the report's `own` come first."""
    ranks, instructions = {label: rank for rank, label in enumerate(_INSTRUCTIONS)}, {**_INSTRUCTIONS, **own}
    ordered = sorted(commands, key=lambda command: ranks.get(command.label, -1))
    return [Command(label=instructions.get(each.label, each.label), words=each.words) for each in ordered]

"""What the reader of a result must know, as data. `report/wording/findings.py` words each kind."""

from typing import Any, Literal, get_args

from pydantic import BaseModel

Bar = Literal[
    # A difference between the two sides that was not tested.
    "copied_file",
    "unknown_config",
    "one_sided_model",
    "result_providers",
    "log_difference",
    "request_settings",
    "maybe_edited",
    "later_settings",
    "later_message",
    "one_sided_tools",
    "uneven_tool_edit",
    "removed_tool",
    "narrowed_tool",
    "tool_order",
    "tool_result",
    "config_difference",
    "overridden_setting",
    "other_config",
    "unusable_argument",
    "retired_model",
    "cases_differ",
    "read_by_scorer",
    "unsent",
    "sent_from_elsewhere",
    "outside_service",
    "unread_prompts",
    "env_file",
    "generated_file",
    "untracked_file",
    "swap_doubt",
    "rescored",
    # Harm that the scores could not show.
    "uneven_errors",
    "never_scored",
    "no_scores",
    "at_the_minimum",
    "mostly_refused",
    "replayed",
    "hidden_by_cap",
]
"""The kinds that bar an all-clear."""

Caveat = Literal[
    "template_warning",
    "missing_text",
    "dropped_placeholder",
    "varying_tool_result",
    "task_note",
    "scoring_held",
    "scoring_skipped",
    "eval_held",
    "maybe_stricter",
    "new_cases",
    "removed_cases",
    "no_writer",
    "regraded",
    "unweighted",
    "uneven_limits",
    "turned_away",
    "failed_samples",
    "unscored_answers",
    "forfeits",
    "mixed_models",
    "eval_warning",
    "out_of_budget",
    "unchecked_scores",
    "unreadable_score",
    "not_retestable",
    "not_recorded",
    "unmeasured_hunks",
    "no_guarantee",
    "too_noisy",
    "good_prompt_fell",
    "failing_hunks",
    "no_broken_case",
    "setting_to_revert",
    "file_to_revert",
    "key_in_file",
    "model_part",
    "no_alpha_left",
    "nothing_applied",
    "not_applied",
    "registered",
    "not_pushed",
    "not_fetched",
    "shallow",
    "unreadable_notes",
    "not_scored",
    "invalid_commit",
    "scores_pushed",
    "merge_pushed",
    "no_labels",
    "unused_labels",
]
"""The kinds that should change what the reader does."""

Detail = Literal[
    "pinned",
    "renamed",
    "outside_path",
    "other_files",
    "unreachable",
    "carried_by",
    "varying_text",
    "edited_metadata",
    "weighted",
    "sweep_not_retested",
    "sweep_cut_short",
    "sweep_of_flaky_cases",
    "cases_held",
    "added_files_held",
    "own_numbering",
    "unscored_cases",
]
"""The kinds that only explain how the result came about."""

Kind = Bar | Caveat | Detail


class Finding(BaseModel):
    """Something that the reader must know. `facts` are what its wording needs, and must be plain JSON."""

    kind: str
    level: Literal["bar", "caveat", "detail"]
    facts: dict[str, Any] = {}

    @classmethod
    def of(cls, kind: Kind, /, **facts: Any) -> "Finding":
        level = "bar" if kind in get_args(Bar) else "detail" if kind in get_args(Detail) else "caveat"
        return cls.model_validate({"kind": kind, "level": level, "facts": facts})

    @property
    def bars(self) -> bool:
        return self.level == "bar"

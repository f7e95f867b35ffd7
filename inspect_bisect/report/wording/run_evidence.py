"""What a report of `run` shows below its answer."""

from ...results import RunResult
from ..blocks import Block, Hunks, IntervalPlot, Paragraph, Section, StepPlot, Tag, Tone
from .hunks import diff
from .phrases import Units, count, opposite

CULPRIT = Tag("culprit", "bad")
_Rows = list[tuple[str, str, Tone]]
_PROMPTS: _Rows = [
    ("good", "Good prompt", "plain"),
    ("bad", "Bad prompt", "bad"),
    ("repaired", "Repaired prompt", "good"),
]
_MODELS: _Rows = [("good", "Good prompt, old model", "plain"), ("bad", "Bad prompt, new model", "bad")]


def evidence(result: RunResult, units: Units) -> Section | None:
    points = [
        units.level_point(label, result.levels[prompt], "plain" if result.status == "no_regression" else tone)
        for prompt, label, tone in (_MODELS if result.status == "model_changed" else _PROMPTS)
        if prompt in result.levels
    ]
    blocks: list[Block] = []
    if points:
        blocks.append(IntervalPlot(f"{units.score}, with {units.confidence} intervals", points, units.symbol))
    if result.trace and result.status != "no_regression":
        steps = [(0, len(result.hunks)), *((step.calls, len(step.suspects)) for step in result.trace)]
        blocks.append(StepPlot("Hunks under suspicion, by calls spent", steps))
    wider, remaining = result.recovered_new_cases, result.remaining
    differences = [
        f"The revert on new cases like these: {units.change(wider)}." if wider else "",
        f"The repaired prompt against the good one: {units.change(opposite(remaining))}." if remaining else "",
    ]
    blocks += [Paragraph(text) for text in differences if text]
    return Section("Evidence", blocks, detail=True) if blocks else None


def whole_change(result: RunResult, units: Units) -> Section | None:
    tags: dict[int | str, Tag] = dict.fromkeys(result.suspects, Tag("suspect", "unsure"))
    tags |= {hunk.id: CULPRIT for hunk in result.culprits}
    effects: dict[int | str, str] = {
        number: f"rough effect {units.amount(-harm)}" for number, harm in result.harm.items()
    }
    blocks: list[Block] = [Hunks([diff(hunk, tags.get(hunk.id), effects.get(hunk.id, "")) for hunk in result.hunks])]
    if effects:
        caveat = "A hunk is one edit. Its rough effect steered the search and is no finding; `blame` measures it."
        blocks.insert(0, Paragraph(caveat))
    return (
        Section(f"The whole change: {count(len(result.hunks), 'hunk')}", blocks, detail=True) if result.hunks else None
    )

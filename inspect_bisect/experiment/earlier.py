"""Scores from outside a run's folder, to steer by: the project's store, `record`'s notes and the user's own logs."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from ..change.sources.git import GitError, git_text, top_level
from ..change.variant import Variant
from ..digests import digest
from ..draws.draw import Draw, Key, ScorerResult
from ..draws.journal import Recalled
from ..draws.measure import Measure
from ..draws.runner import Case
from ..draws.store import DrawStore, StoredScore
from ..errors import BisectError
from ..runners.inspect.logged import logged_scores, recent_values
from ..store.history import NOTES_REF
from ..store.history.notes import note_blobs
from ..store.history.snapshots import snapshots_in
from ..trials import GOOD, Prompt, Trial, older_prompt
from .experiment import Experiment

_OLDER_PROMPTS, _NOTES, _COMMITS = 12, 4, 500
_ByCase = dict[str, list[float]]


def recall(experiment: Experiment) -> Recalled:
    if not experiment.settings.store:
        return Recalled(recalled={})
    recalled, ends = Recalled(recalled={}), (_prompt_name(experiment.good), _prompt_name(experiment.bad))
    ids, logs = (
        {_case_name(case): str(case.sample_id) for case in experiment.cases},
        list(recent_values(experiment.suite)),
    )
    for measure in (aim.measure for aim in experiment.aims):
        stored = _store().recall(_measure_name(experiment, measure))
        prompts = {
            prompt: {ids[case]: scores for case, scores in by_case.items() if case in ids}
            for prompt, by_case in stored.scores.items()
        }
        for name, samples in logs:
            with suppress(BisectError):  # The scorer may have been another then.
                prompts[name] = _by_case(measure, (_logged_draw(*sample) for sample in samples))
        prompts |= dict(_noted(experiment, measure))
        older = [name for name in prompts if name not in ends and prompts[name]][:_OLDER_PROMPTS]
        recalled.recalled[measure.name] = {name: prompts[name] for name in (*ends, *older) if name in prompts}
        recalled.dollars, recalled.first_repeat = recalled.dollars or stored.dollars, stored.given
    return recalled


def remember(experiment: Experiment, draws: Sequence[Draw]) -> None:
    """Store the draws of the two sides. A mix of their hunks is no version that anyone will use."""
    prompts = {variant.key: _prompt_name(variant) for variant in (experiment.good, experiment.bad)}
    cases = {case.sample_id: _case_name(case) for case in experiment.cases}
    draws = [draw for draw in draws if draw.key.variant in prompts and draw.key.case in cases]
    for measure in (aim.measure for aim in experiment.aims if draws and experiment.settings.store):
        with suppress(BisectError):  # The command has reported a score that cannot be read.
            name, scored = _measure_name(experiment, measure), measure.scored(draws)
            _store().add(StoredScore(name, prompts[d.key.variant], cases[d.key.case], x, d.dollars) for x, d in scored)


def earlier_scores(experiment: Experiment, recalled: Recalled | None, measure: Measure) -> list[tuple[Trial, float]]:
    """As the engine takes them, with those of two logs that are the sides. An amount has none."""
    if measure.scale.amount:
        return []
    ends: dict[str, Prompt] = {_prompt_name(experiment.bad): experiment.tested, _prompt_name(experiment.good): GOOD}
    places = {str(case.sample_id): index for index, case in enumerate(experiment.cases)}
    scores = [
        ((ends.get(name, older_prompt(number)), places[case]), score)
        for number, (name, by_case) in enumerate((recalled.recalled if recalled else {}).get(measure.name, {}).items())
        for case in by_case.keys() & places.keys()
        for score in by_case[case]
    ]
    logs = experiment.change.versions.logs
    if logs and (experiment.change.settings or not logs.model_changed):
        for prompt, run in ((GOOD, logs.good), (experiment.tested, logs.bad)):
            rows = logged_scores(run, experiment.cases, measure.scorer, measure.scale)
            scores += [((prompt, case), score) for case, row in enumerate(rows) for score in row]
    return sorted(scores, key=lambda each: each[0][1])


def _store() -> DrawStore:
    return DrawStore((top_level(Path.cwd(), strict=False) or Path.cwd()) / ".bisect" / "store")


def _measure_name(experiment: Experiment, measure: Measure) -> str:
    return digest([experiment.suite.name, experiment.suite.model, measure.scorer, measure.scale.model_dump()])


def _prompt_name(variant: Variant) -> str:
    """Unlike its key, this is the same whatever its files are called."""
    reverted = sorted(str(file and file.sha) for file in variant.reverted_files.values())
    return digest([sorted(variant.files.values()), variant.setup, reverted])


def _case_name(case: Case) -> str:
    """Not by its input, into which a task may build the prompt."""
    return digest([str(case.sample_id), case.target])


def _logged_draw(case: str | int, values: dict[str, object]) -> Draw:
    return Draw(key=Key("", case, 0), scores={name: ScorerResult(value=value) for name, value in values.items()})


def _by_case(measure: Measure, draws: Iterable[Draw]) -> _ByCase:
    scores: _ByCase = {}
    for score, draw in measure.scored(list(draws)):
        scores.setdefault(str(draw.key.case), []).append(score)
    return scores


def _noted(experiment: Experiment, measure: Measure) -> Iterator[tuple[str, _ByCase]]:
    """The scores that were recorded on the latest commits, with this model and scorer."""
    with suppress(GitError):
        root = top_level(Path.cwd())
        if root is None or not (blobs := note_blobs(root, NOTES_REF)):
            return
        commits = git_text("rev-list", f"--max-count={_COMMITS}", "HEAD", cwd=root).split()
        for commit in [commit for commit in commits if commit in blobs][:_NOTES]:
            for each in filter(None, snapshots_in(root, blobs[commit])):
                if (each.model, each.scorer, each.scale) == (experiment.suite.model, measure.scorer, measure.scale):
                    yield commit, {str(case.id): case.scores for case in each.cases}

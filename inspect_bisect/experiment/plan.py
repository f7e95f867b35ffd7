"""From GOOD, BAD and the settings to an experiment. It calls no model, unless the eval is a command."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace

from ..amounts import SCORE
from ..change.change import Change
from ..errors import BisectError
from ..findings import Finding
from ..settings import Settings
from .cases import require_assertions
from .command import OpenFolder, command_route
from .evaluation import Scorers, choose_eval
from .experiment import Experiment
from .measures import choose_aims, require_known_names
from .setting_hunks import fit_settings


@contextmanager
def plan(
    change: Change,
    settings: Settings,
    open_folder: OpenFolder,
    scorers: Scorers = "one",
    good_model: str | None = None,
    gradings: int = 1,
) -> Iterator[Experiment]:
    """Load the eval, and decide what is done about each difference. Its runner works until the block ends.

    Raises:
        BisectError: For bad input, or a change that cannot reach the model.
    """
    if scorers == "gated" and settings.measure != SCORE:
        scorers = "one"
    choice = choose_eval(change.versions, settings, scorers, gradings)
    with ExitStack() as stack:
        if choice.is_command:
            if good_model:
                raise BisectError("A command chooses its own model. Commit that choice, and give two git revisions.")
            route = command_route(change, choice, settings, stack, open_folder, is_a_glance=scorers == "any")
            findings: list[Finding] = []
        else:
            from .delivery import choose_route  # It imports Inspect.

            hunks, choice, findings = fit_settings(change, choice, settings, good_model)
            route = choose_route(change.with_settings(hunks), choice, settings, stack)
        suite = route.runner.suite
        require_known_names(settings, [*suite.scorers, *suite.unused_scorers])
        if settings.measure == SCORE:
            require_assertions(suite.scoring, route.cases)
        findings = [*route.change.findings, *findings, *route.findings]
        findings += [Finding.of("task_note", text=suite.note)] if suite.note else []
        yield Experiment(
            **vars(replace(route, findings=tuple(findings))),
            settings=settings,
            choice=choice,
            aims=choose_aims(choice.task, suite.scorers, suite.metrics, settings, every_score=scorers == "gated"),
            every_score=scorers in ("gated", "all"),
        )

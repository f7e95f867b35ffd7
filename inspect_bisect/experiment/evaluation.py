"""From the user's settings, and what the two sides bring with them, to the eval that is run."""

from typing import Literal

from ..amounts import SCORE
from ..change.registries import RegisteredPrompt
from ..change.sources import LoggedRun, Versions
from ..change.variant import ModelChoice
from ..errors import BisectError
from ..runners.choice import EvalChoice
from ..settings import Settings
from .measures import listed, require_one_score
from .promptfoo import fit_config, refuse_edited_keys

Scorers = Literal["one", "any", "all", "gated"]
"""Which of a task's scorers are run, and which are aimed at.

- `one`: only the one that is named, or the only one that there is.
- `any`: likewise if one is named. Otherwise all run, and the first is aimed at.
- `all`: all run, or those named if there are several. The first is aimed at.
- `gated`: each that is named, or else all, and each is aimed at.
"""


def choose_eval(versions: Versions, settings: Settings, scorers: Scorers = "one", gradings: int = 1) -> EvalChoice:
    """The eval that the settings name. With two logs, the red one fills in whatever they leave open."""
    named = listed(settings.scorer)
    if scorers == "one":
        require_one_score(settings)
    choice = EvalChoice(
        task=str(settings.task or settings.command or versions.results or ""),
        is_command=bool(settings.command),
        task_args=dict(settings.task_args),
        model=given_model(settings),
        roles=dict(settings.model_roles),
        scorer=next(iter(named), None),
        other_scorers=named[1:],
        all_scorers=len(named) < 2 if scorers == "all" else scorers != "one" and not named,
        outputs=str(settings.outputs) if settings.outputs else None,
        any_scorer=settings.measure != SCORE,
        options=dict(settings.eval_options),
        keeps_defaults=bool(versions.history),
        gradings=gradings,
    )
    if settings.command:
        refuse_edited_keys(choice, versions)
        return choice
    if versions.logs:
        choice = _from_log(choice, versions.logs.bad)
    if prompt := versions.registered[1] or versions.registered[0]:
        choice = choice.model_copy(update={"model": registered_model(prompt, choice.model)})
    if not choice.task:
        raise BisectError(
            "No eval was named. Pass --task with a task file, a registered task or a promptfoo config, or --command "
            "with the command line that runs your own."
        )
    return fit_config(choice, versions, settings)


def given_model(settings: Settings) -> ModelChoice:
    args, generate = dict(settings.model_args), dict(settings.generate)
    return ModelChoice(name=settings.model, base_url=settings.model_base_url, args=args, generate=generate)


def registered_model(prompt: RegisteredPrompt, given: ModelChoice) -> ModelChoice:
    """A version's model and settings, with what the user gave on top. Inspect cannot use a name with no provider."""
    name = given.name or (prompt.model if "/" in (prompt.model or "") else None)
    return given.model_copy(update={"name": name, "generate": prompt.generate | given.generate})


def logged_model(run: LoggedRun, given: ModelChoice) -> ModelChoice:
    """A log's model, with what the user gave on top. The address and arguments of another model do not carry over."""
    same = given.name in (None, run.model)
    # The task itself sets the system message, which may be the very prompt under test.
    # And a batch can take hours, which every round of a search would wait for.
    generate = {name: value for name, value in run.generate_config.items() if name not in ("system_message", "batch")}
    return ModelChoice(
        name=given.name or run.model,
        base_url=given.base_url or (run.model_base_url if same else None),
        args=(run.model_args if same else {}) | given.args,
        generate=generate | given.generate,
    )


def _from_log(choice: EvalChoice, run: LoggedRun) -> EvalChoice:
    if run.solver and not (choice.task or "solver" in choice.options):
        raise BisectError(
            f"{run.path} was run with --solver {run.solver}, which cannot be replayed from the log. "
            "Pass that --solver again with its -S arguments, or --task with a task that uses it."
        )
    return choice.model_copy(
        update={
            "task": choice.task or run.task,
            "task_args": run.task_args | choice.task_args,
            "model": logged_model(run, choice.model),
            "roles": run.model_roles | choice.roles,
            "options": run.limits | ({"sandbox": run.sandbox} if run.sandbox else {}) | choice.options,
        }
    )

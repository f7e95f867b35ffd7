"""`demo`: a whole bisect and a fix, offline."""

import shutil
from pathlib import Path

from ..report.saving import save_page
from ..results import DemoResult
from ..settings import Progress
from ..store.events import SPEC
from ..store.folder import JOURNAL, STATE
from ..suites import demo as demo_suite
from .fix import fix
from .run import run
from .run.advice import MEND

_HOME = Path(".bisect/demo")
_MODEL, _WRITER = "bisect-demo/simulated", "bisect-demo-writer/simulated"


class _Counts(Progress):
    """Passes on the counts alone, as the fix starts by saying again what the run has said."""

    def __init__(self, listener: Progress) -> None:
        self._listener = listener

    def update(self, round: int, done: int, total: int, calls: int) -> None:
        self._listener.update(round, done, total, calls)


def demo(dir: str | Path | None = None, progress: Progress | None = None) -> DemoResult:
    """Bisect a 17-edit customer-support prompt on a simulated model, and go on to a fix from a simulated writer.

    The prompts and the task are copied to `.bisect/demo`, so that the commands in the result can be tried on them.

    Args:
        dir: The run's folder. Defaults to a new one under `.bisect/`. The fix has a folder of its own inside it.
        progress: Hears the plan and the progress.
    """
    progress = progress or Progress()
    _HOME.mkdir(parents=True, exist_ok=True)
    (_HOME / ".gitignore").write_text("*\n")
    for name in ("good.md", "bad.md", "task.py"):
        shutil.copyfile(Path(demo_suite.__file__).with_name(name), _HOME / name)
    good, bad, task = (str(_HOME / name) for name in ("good.md", "bad.md", "task.py"))
    progress.say("The model and the writer of the fix are simulated. The evals and the search are real.")
    progress.say(f"To run it yourself: inspect-bisect run {good} {bad} --task {task} --model {_MODEL}")
    found = run(good, bad, task=task, model=_MODEL, generate={"seed": 0}, store=False, dir=dir, progress=progress)

    progress.say("Next comes the fix, with a second scorer that sees warmth.")
    # In a copy of the run's folder, so that no call is repeated and both results are kept.
    folder = Path(str(found.dir), "fix")
    if not folder.exists():
        folder.mkdir()
        for name in (SPEC, STATE, JOURNAL):
            shutil.copy(folder.with_name(name), folder)
    roles = {"writer": _WRITER}
    fixed = fix(str(folder), task_args={"tone": True}, model_roles=roles, progress=_Counts(progress))
    result = DemoResult(**dict(found), fix=fixed)
    result.commands = [command for command in found.commands if command.label != MEND]
    save_page(result, folder.parent)
    return result

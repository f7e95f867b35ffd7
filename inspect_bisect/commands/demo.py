"""`demo`: a whole bisect, offline."""

import shutil
from pathlib import Path

from ..results import RunResult
from ..settings import Progress
from ..spec import recorded
from ..suites import demo as demo_suite
from .run import run

_HOME = Path(".bisect/demo")


@recorded
def demo(dir: str | Path | None = None, progress: Progress | None = None) -> RunResult:
    """Bisect a 17-edit customer-support prompt on a simulated model.

    The prompts and the task are copied to `.bisect/demo`, so that the commands in the result can be tried on them.

    Args:
        dir: The run's folder. Defaults to a new one under `.bisect/`.
        progress: Hears the plan and the progress.
    """
    progress = progress or Progress()
    _HOME.mkdir(parents=True, exist_ok=True)
    (_HOME / ".gitignore").write_text("*\n")
    for name in ("good.md", "bad.md", "task.py"):
        shutil.copyfile(Path(demo_suite.__file__).with_name(name), _HOME / name)
    good, bad, task = (str(_HOME / name) for name in ("good.md", "bad.md", "task.py"))
    progress.say("The model is simulated; the evals and the search are real. To run it with fresh noise:")
    progress.say(f"  inspect-bisect run {good} {bad} --task {task} --model bisect-demo/simulated\n")
    return run(good, bad, task=task, model="bisect-demo/simulated", generate={"seed": 0}, dir=dir, progress=progress)

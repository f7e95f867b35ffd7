"""The model that writes candidate fixes. Its replies are kept, so that a resumed run races the same candidates."""

import contextlib
import sys
from pathlib import Path

import inspect_ai
from inspect_ai import Task
from inspect_ai.dataset import Sample
from inspect_ai.log import EvalSample
from inspect_ai.model import ChatMessageSystem, ChatMessageUser, GenerateConfig, Model, get_model

from ...digests import digest
from ...draws.draw import Draw, Key
from ...errors import BisectError
from ...store.folder import write_whole
from ...store.redaction import Redactor
from ..choice import EvalChoice
from .loading import explained, open_model, open_roles
from .samples import read_draw, readable_error

ROLE = "writer"
# Inspect would otherwise wait and retry for ever.
_LIMITS = {"max_retries": 3, "timeout": 600}


class Writer:
    """Asks the writer model, as a one-sample eval whose log goes in the run's folder.

    Args:
        role: The model as `--model-role` takes it. None stands for the model under test.
        choice: The eval under test. Its settings for generation are not the writer's, as a task may ask for one token.
        tested: The name of the model under test.
        folder: The run's folder.
        redact: Hides secrets in what is sent and stored.

    Attributes:
        bills: The tokens and the price of each reply.

    Raises:
        BisectError: If the model cannot be set up.
    """

    def __init__(self, role: object, choice: EvalChoice, tested: str, folder: Path, redact: Redactor) -> None:
        self._model = _open(role) if role else open_model(choice.model.model_copy(update={"name": tested}))
        delivery = {name: value for name, value in choice.model.generate.items() if name in _LIMITS}
        self._config = GenerateConfig.model_validate(_LIMITS | delivery).merge(self._model.config)
        self._folder, self._redact = folder / ROLE, redact
        self.name = str(self._model)
        self.bills: list[Draw] = []

    def ask(self, instructions: str, request: str) -> str:
        """The model's reply.

        Raises:
            BisectError: If the call fails.
        """
        request = self._redact(request)
        kept = self._folder / f"{digest([self.name, instructions, request])}.txt"
        bill = kept.with_suffix(".json")
        if not kept.exists():
            sample = self._generate(instructions, request)
            draw = read_draw(Key(ROLE, kept.stem, 0), sample, None)
            spent = Draw(key=draw.key, other_tokens=draw.total_tokens or 0, dollars=draw.dollars)
            write_whole(bill, spent.model_dump_json(exclude_defaults=True))
            write_whole(kept, self._redact(sample.output.completion))
        # The first folders kept only the reply.
        self.bills.append(
            Draw.model_validate_json(bill.read_bytes()) if bill.exists() else Draw(key=Key(ROLE, kept.stem, 0))
        )
        return kept.read_bytes().decode()

    def _generate(self, instructions: str, request: str) -> EvalSample:
        sample = Sample([ChatMessageSystem(content=instructions), ChatMessageUser(content=request)])
        with contextlib.redirect_stdout(sys.stderr), explained("The call could not be made"):
            logs = inspect_ai.eval(
                Task([sample], name=ROLE, config=self._config),
                model=self._model,
                log_dir=str(self._folder),
                display="none",
                log_level="error",
                ctl_server=False,
            )
        # Inspect swallows Ctrl-C.
        if not logs or logs[0].status == "cancelled":
            raise KeyboardInterrupt
        (log,) = logs
        if log.error or not log.samples:
            Path(log.location).unlink(missing_ok=True)  # A provider's error can hold a key.
            raise BisectError(self._redact(readable_error(log.error.message) if log.error else "It gave no reply."))
        return log.samples[0]


def _open(role: object) -> Model:
    with explained("The writer model cannot be used"):
        return get_model(open_roles({ROLE: role})[ROLE])

"""A config's `extensions`: functions that run before and after the suite and each test."""

import atexit
from logging import getLogger
from typing import Any

from ...errors import BisectError
from .code.scripts import Resident, Script
from .config import Config
from .scoring import digest

logger = getLogger(__name__)

_NAMES = ("beforeAll", "beforeEach", "afterEach", "afterAll")
_STARTED: dict[str, "Hooks"] = {}


class Hooks:
    """The hooks of one suite. `beforeAll` runs when they are made, and `afterAll` when the process ends.

    Attributes:
        suite: The suite as `beforeAll` left it.
    """

    def __init__(self, scripts: list[Script], suite: dict[str, Any]) -> None:
        self._scripts, self._results = scripts, list[dict[str, Any]]()
        # promptfoo keeps a JavaScript module loaded, so one hook can leave a value for the next.
        self._node = None if all(script.is_python for script in scripts) else Resident(scripts[0].folder)
        self.suite = self._run("beforeAll", "suite", {"suite": suite})
        atexit.register(self.after_all)

    @classmethod
    def of(cls, references: list[Any], suite: dict[str, Any], config: Config) -> "Hooks":
        """A command may load its task several times, and sets the suite up only once."""
        if (key := digest([str(config.path), references, suite], config.folder)) not in _STARTED:
            _STARTED[key] = cls([Script.find(str(each), config.folder) for each in references], suite)
        return _STARTED[key]

    def before_each(self, test: dict[str, Any]) -> dict[str, Any]:
        return self._run("beforeEach", "test", {"test": test})

    def after_each(self, test: dict[str, Any], result: dict[str, Any]) -> dict[str, Any]:
        """The named scores as the hooks leave them. They cannot change a verdict, not even by failing."""
        self._results.append(result)
        try:
            return self._run("afterEach", "result", {"test": test, "result": result}).get("namedScores") or {}
        except BisectError as error:
            logger.warning(str(error))
            return {}

    def after_all(self) -> None:
        atexit.unregister(self.after_all)
        try:
            self._run("afterAll", "suite", {"suite": self.suite, "results": self._results, "prompts": []})
        except (BisectError, OSError) as error:
            logger.warning(str(error))

    def _run(self, name: str, key: str, context: dict[str, Any]) -> dict[str, Any]:
        for script in self._scripts:
            # A function that is named after a hook serves only that one, and takes its arguments the other way round.
            if (is_named := script.function in _NAMES) and script.function != name:
                continue
            arguments: list[Any] = [context, {"hookName": name}] if is_named else [name, context]
            if self._node and not script.is_python:
                returned, arguments = self._node.call(script, arguments)
            else:
                returned = script.call("get_transform", *arguments)
            changed = returned if isinstance(returned, dict) and key in returned else arguments[not is_named]
            context = context | {key: changed[key]}
        if not isinstance(context[key], dict):
            raise BisectError(f"A {name} hook must return its context, with the `{key}` as a mapping.")
        return dict(context[key])

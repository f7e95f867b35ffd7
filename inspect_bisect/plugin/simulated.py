"""The demo's model providers."""

from inspect_ai.model import ModelAPI, modelapi


# Providers share one namespace, so a plainer name could hide a user's own.
@modelapi(name="bisect-demo")
def simulated() -> type[ModelAPI]:
    from ..suites.demo.model import SimulatedAgent

    return SimulatedAgent


@modelapi(name="bisect-demo-tools")
def simulated_tool_user() -> type[ModelAPI]:
    from ..suites.demo.tool_user import SimulatedToolUser

    return SimulatedToolUser


@modelapi(name="bisect-demo-writer")
def simulated_writer() -> type[ModelAPI]:
    from ..suites.demo.writer import SimulatedWriter

    return SimulatedWriter

"""The demo's model provider."""

from inspect_ai.model import ModelAPI, modelapi


# Providers share one namespace, so a plainer name could hide a user's own.
@modelapi(name="bisect-demo")
def simulated() -> type[ModelAPI]:
    from ..suites.demo.model import SimulatedAgent

    return SimulatedAgent

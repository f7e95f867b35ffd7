"""The demo's model provider."""

from inspect_ai.model import ModelAPI, modelapi


@modelapi(name="simulated")
def simulated() -> type[ModelAPI]:
    from ..support_demo.model import SimulatedAgent

    return SimulatedAgent

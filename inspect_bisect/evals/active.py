"""The variant that the running sample is under."""


def swap_source(source: str) -> str:
    """The text to use in place of a prompt's unrendered source. Outside a variant, the source itself."""
    return source

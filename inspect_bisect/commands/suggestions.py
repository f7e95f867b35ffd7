"""Command lines that run another command on the same eval."""

from ..results import Command
from ..settings import Settings
from ..store.redaction import without_secrets
from .variant import assignments

_GENERATE_FLAGS = ("temperature", "max_tokens", "max_connections", "max_retries", "timeout", "attempt_timeout")


def suggest(label: str, command: str, good: str, bad: str, settings: Settings, *extra: str) -> Command:
    """A command on the same change."""
    words = ["inspect-bisect", command, str(good), str(bad)]
    words += [word for path in settings.paths for word in ("--path", str(path))]
    words += ["--split-moves"] * settings.split_moves + ["--checkout"] * settings.checkout
    return Command(label=label, words=[*words, *eval_words(settings), *extra])


def eval_words(settings: Settings) -> list[str]:
    """The options that choose the eval, its cases and its score. Secrets are left to the environment."""
    limit, (low, high) = settings.limit, settings.score_range
    flags = {
        "model": settings.model,
        "model_base_url": without_secrets(settings.model_base_url),
        **{name: settings.generate.get(name) for name in _GENERATE_FLAGS},
        "limit": f"{limit[0] + 1}-{limit[1]}" if isinstance(limit, tuple) else limit,
        "cases": ",".join(map(str, settings.cases)) or None,
        "scorer": settings.scorer,
        "key": settings.key,
        "score_range": None if (low, high) == (0, 1) else f"{low:g},{high:g}",
    }
    words = ["--task", str(settings.task)] if settings.task else []
    words += assignments("-T", without_secrets(settings.task_args))
    for name, value in flags.items():
        words += [] if value is None else [f"--{name.replace('_', '-')}", str(value)]
    words += assignments("-M", without_secrets(settings.model_args))
    words += assignments("--model-role", without_secrets(settings.model_roles))
    words += [word for name in settings.slices for word in ("--slice", name)]
    return words + ["--lower-is-better"] * settings.lower_is_better

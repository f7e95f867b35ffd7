"""Takes API keys out of Inspect's logs, where a provider's error message can put them."""

from pathlib import Path

from inspect_ai.log import EvalLog, read_eval_log, write_eval_log

from ..store.redaction import Redactor


def scrub_logs(folder: Path, redact: Redactor) -> None:
    for file in folder.glob("*.eval"):
        text = read_eval_log(file).model_dump_json()
        if (clean := redact(text)) != text:
            write_eval_log(EvalLog.model_validate_json(clean), file)

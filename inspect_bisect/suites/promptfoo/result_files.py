"""A file from `promptfoo eval -o results.json` as an Inspect log, so that two can be compared as they stand."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from inspect_ai.log import EvalError, EvalLog, EvalSample
from inspect_ai.model import ModelOutput, ModelUsage
from inspect_ai.scorer import Score

from ...change.scoring import CASE_SCORING
from ...change.sources.logs import LogPair, logged_run, pair_logs
from ...change.sources.promptfoo import ResultFile, own_description, paired_prompts
from ...errors import BisectError
from .code import js
from .scoring import digest, scoring_digest
from .tests import shown_vars, test_name

_ERROR = 2  # A row's `failureReason`


def read_results(good: str, bad: str, task_args: Mapping[str, Any]) -> LogPair:
    """Two files' scores for one prompt on one provider. `-T prompt=prompt-2` and `-T provider=LABEL` choose them."""
    files = ResultFile.read(good), ResultFile.read(bad)
    labels = {f"prompt-{number + 1}": number for number in range(len(files[1].prompts))}
    changed = paired_prompts(*files)
    prompt = labels.get(task_args["prompt"]) if "prompt" in task_args else changed[0] if len(changed) == 1 else None
    if prompt is None:
        raise BisectError(f"{bad} has several prompts. Choose one with -T prompt=LABEL: {', '.join(labels)}.")
    return pair_logs(*(logged_run(str(each.path), _as_log(each, prompt, task_args.get("provider"))) for each in files))


def _as_log(results: ResultFile, prompt: int, provider: str | None) -> EvalLog:
    """The rows of one prompt and one provider, under the ids that the task gives the same tests."""
    rows = [row for row in results.rows if results.prompt_of(row) == prompt]
    names = [row["provider"].get("label") or row["provider"]["id"] for row in rows]
    if provider not in names and (provider or len(set(names)) > 1):
        listed = ", ".join(dict.fromkeys(names))
        raise BisectError(f"{results.path} needs a provider to be chosen. Give -T provider=LABEL: {listed}.")
    rows = [row for row, name in zip(rows, names, strict=True) if provider in (None, name)]
    samples: list[EvalSample] = []
    scoring, epochs = {}, Counter[str]()
    for row in sorted(rows, key=lambda row: row["testIdx"]):
        test = row["testCase"]
        name = test_name(own_description(test), test.get("vars", {}))
        epochs[name] += 1
        scoring[name] = scoring_digest(test, None)
        samples.append(_sample(row, name, epochs[name]))
    spec = {
        "created": results.created,
        "task": "inspect_bisect/promptfoo",
        "dataset": {"sample_ids": list(scoring)},
        "model": rows[0]["provider"]["id"],
        "config": {},
        "scorers": [{"name": "assertions", "options": {"fingerprint": digest(scoring)}}],
        "metadata": {CASE_SCORING: scoring},
    }
    return EvalLog.model_validate({"status": "success", "eval": spec, "samples": samples})


def _sample(row: dict[str, Any], name: str, epoch: int) -> EvalSample:
    test, response = row["testCase"], row.get("response") or {}
    sample = EvalSample(
        id=name, epoch=epoch, input=shown_vars(test.get("vars", {})), target="", metadata=test.get("metadata") or {}
    )
    if row.get("failureReason") == _ERROR:
        sample.error = EvalError(message=str(row.get("error")), traceback="", traceback_ansi="")
        return sample
    model, used = row["provider"]["id"], response.get("tokenUsage") or {}
    sample.output = ModelOutput.from_content(model, js.text_or_json(response.get("output", "")))
    tokens = {"input_tokens": "prompt", "output_tokens": "completion", "total_tokens": "total"}
    sample.output.usage = ModelUsage(**{ours: used.get(theirs, 0) for ours, theirs in tokens.items()})
    sample.model_usage = {model: sample.output.usage}
    value = row.get("namedScores", {}) | {"pass": int(row["success"]), "score": row["score"]}
    sample.scores = {"assertions": Score(value=value, explanation=(row.get("gradingResult") or {}).get("reason"))}
    return sample

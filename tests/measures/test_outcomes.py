"""The task's own metric, and limits and refusals as outcomes."""

import pytest
import shop
from loopback import text_of

from inspect_bisect.runners.choice import EvalChoice
from inspect_bisect.runners.inspect.loading import describe, load_eval

RUN = ["run", *shop.RUN, *shop.QUICK, "--json"]
BY_URGENCY = 'metrics=[grouped(accuracy(), "urgent", all="groups")]'
SQUARED = "@metric\ndef squared():\n    return lambda scores: (sum(s.score.as_float() for s in scores) / 6) ** 2\n"
STRICT = """
@scorer(metrics=[accuracy()])
def strict():
    async def score(state, target):
        return Score(value=int(state.output.completion) == int(target.text))
    return score
"""


def test_a_drop_that_only_the_weighted_metric_shows(cli, workdir, provider):
    """The edit breaks the two urgent orders and mends two of the six others, so the plain mean holds."""
    shop.write(cases=8, extra=BY_URGENCY)

    def answer(request):
        order = shop.order_of(request)
        return "?" if order in ((1, 2) if "roman" in text_of(request) else (3, 4)) else str(order)

    provider.answer = answer
    result = cli(*RUN).json
    assert (result["revert"], result["broken_cases"]) == ([3], ["order-1", "order-2"])
    assert result["drop"]["estimate"] == pytest.approx(1 / 3, abs=0.1)
    assert "weighed as the task" in str(result["notes"])

    gate = cli("compare", *shop.RUN, "--max-regression-rate", "1", "--json").json
    assert [reason["code"] for reason in gate["reasons"]] == ["mean_dropped"]
    assert gate["delta"]["estimate"] == pytest.approx(-1 / 3, abs=0.1)


@pytest.mark.parametrize(
    ("extra", "name"),
    [
        ('metrics=[grouped(accuracy(), "urgent")]', None),
        ('epochs=Epochs(3, "pass_at_2")', "pass_at_2 over 3 epochs"),
        ("metrics=[squared()]", "squared"),
    ],
)
def test_headlines_with_no_weights(extra, name, workdir, provider):
    shop.write(extra=extra, code=f"from inspect_ai import Epochs\n{SQUARED}")
    headline = describe(load_eval(EvalChoice(task="shop.py", model={"name": shop.MODEL}))).headline
    assert (headline and (headline.name, headline.weights)) == (name and (name, None))


@pytest.mark.parametrize(
    ("extra", "reply"),
    [
        ("config=GenerateConfig(fail_on_refusal=True)", {"content": "No.", "finish_reason": "content_filter"}),
        ("token_limit=50", "well " * 60),
    ],
)
def test_a_refusal_or_a_limit_is_an_outcome(extra, reply, cli, workdir, provider):
    shop.write(cases=2, scorer="strict()", extra=extra, code=f"from inspect_ai.model import GenerateConfig\n{STRICT}")
    provider.answer = lambda request: reply if "roman" in text_of(request) else str(shop.order_of(request))
    result = cli(*RUN).json
    assert (result["status"], result["revert"], result["cost"]["failed"]) == ("found", [3], 0)
    assert "They count as the worst" in str(result["notes"])

"""The evaluator as commands use it: searches, variants of any kind, and a folder that several commands share."""

import math
import threading
from contextlib import contextmanager
from pathlib import Path

import shop
from loopback import Fault, text_of

from inspect_bisect import Settings
from inspect_bisect.change.change import read_change
from inspect_bisect.change.variant import Variant
from inspect_bisect.commands.shared.active_run import SEARCHES, start
from inspect_bisect.trials import ATTEMPTS

GOOD, BAD = frozenset(), frozenset({1, 2, 3, 4})


@contextmanager
def session_of(scorers="one", **options):
    settings = Settings(task="shop.py", model=shop.MODEL, dir="out", **options)
    with start(SEARCHES, read_change("good.md", "bad.md"), settings, scorers) as session:
        yield session


class Chain:
    """Starts with some trials, and asks for one more after each score. Which one depends on the order of the scores."""

    def __init__(self, first, wanted, follow=lambda number: (BAD, 1 + number % 5)):
        self.next, self.wanted, self.follow, self.told = first, wanted, follow, []

    @property
    def done(self):
        return len(self.told) >= self.wanted

    def ask(self):
        trials, self.next = self.next, []
        return trials

    def tell(self, number, score, failures=0):
        self.told.append((number, score, failures))
        self.next = [self.follow(number)]

    def verdict(self):
        return self.told


def test_slow_call_holds_nothing_up_and_a_resume_repeats_the_order(clerk):
    others_answered = threading.Event()

    def answer(request):
        if len(clerk.answered) >= 8:
            others_answered.set()
        if shop.order_of(request) == 1:
            assert others_answered.wait(30)
        return shop.clerk(request)

    clerk.answer = answer
    first = [(GOOD, 0), (GOOD, 1)]
    with session_of() as session:
        told = session.evaluator.drive(Chain(first, 16), session.experiment.variant)
    assert [number for number, _, _ in told].index(0) >= 8
    assert len(list(Path("out/logs").iterdir())) == 1

    paid = len(clerk.requests)
    with session_of() as session:
        assert session.evaluator.drive(Chain(first, 16), session.experiment.variant) == told
    assert len(clerk.requests) == paid <= 17


def test_search_that_is_done_starts_no_queued_sample(clerk):
    with session_of(generate={"max_connections": 2}) as session:
        session.evaluator.drive(Chain([(GOOD, case % 6) for case in range(50)], 3), session.experiment.variant)
        assert session.evaluator.journal.calls == len(clerk.requests) <= 5


def test_budget_stops_a_search(clerk):
    with session_of(max_calls=5) as session:
        assert (
            len(session.evaluator.drive(Chain([(GOOD, 0)], 99), session.experiment.variant)) == len(clerk.requests) == 5
        )
        assert session.evaluator.out_of_budget


def test_trial_that_keeps_failing_is_given_up_once(clerk):
    clerk.answer = lambda request: Fault.saying(400, "No.") if shop.order_of(request) == 1 else shop.clerk(request)
    with session_of() as session:
        search = Chain([(GOOD, 1)], 3, follow=lambda number: (GOOD, 0))
        told = session.evaluator.drive(search, session.experiment.variant)
    assert [(math.isnan(score), failures) for _, score, failures in told] == [(False, 0), (True, ATTEMPTS), (True, 1)]


def test_variants_carry_any_text_and_settings(clerk):
    shop.write(solver="[system_message('bad.md'), prompt_template(greeting + ' {prompt}'), generate()]")
    Path("shop.py").write_text(Path("shop.py").read_text().replace("def shop()", "def shop(greeting='Hello')"))
    with session_of(generate={"temperature": 1}, task_args={"greeting": "Hail"}) as session:
        bad = session.experiment.bad
        for settings in ({}, {"generate.temperature": 0.25}, {"task_args.greeting": None}):
            session.evaluator.draws([(Variant.of(bad.files, {}, None, settings), 0)])
        session.evaluator.draws([(bad.with_files({"bad.md": "Count."}), 0)])
    sent = [(request["temperature"], request["messages"][1]["content"].split()[0]) for request in clerk.requests]
    assert sent == [(1, "Hail"), (0.25, "Hail"), (1, "Hello"), (1, "Hail")]
    assert text_of(clerk.requests[-1]) == "Count.\nHail Order 1"


def test_draw_holds_every_scorer_and_quantity(clerk):
    shop.write(scorer="[includes(), answer('word')]")
    with session_of(scorers="all", scorer="answer") as session:
        (draw,) = session.evaluator.draws([(session.experiment.good, 0)])
    assert {name: result.value for name, result in draw.scores.items()} == {"answer": "I", "includes": "C"}
    assert (draw.requests, draw.tool_calls, draw.total_tokens, draw.time > 0) == (1, 0, 21, True)


def test_later_command_steers_by_earlier_draws_and_gets_fresh_ones(clerk):
    with session_of() as session:
        session.evaluator.draws([(session.experiment.good, 0), (session.experiment.bad, 0)])
    for _ in ("first", "resumed"):
        with session_of() as session:
            assert dict(session.scores_of(session.evaluator.set_aside("blame"))) == {(GOOD, 0): 1, (BAD, 0): 0}
            assert session.evaluator.measure.scores(session.evaluator.draws([(session.experiment.bad, 0)])) == [0]
        assert len(clerk.requests) == 3

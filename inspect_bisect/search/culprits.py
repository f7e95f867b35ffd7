"""The search: look for causes with any means, then confirm them with fresh draws."""

import math
from collections.abc import Iterable
from statistics import NormalDist

import numpy as np

from ..trials import Evaluate, Interval, Trial
from .belief import Belief
from .betting import Claim, Claims, Forecast, plan
from .comparisons import Comparisons, Order, Pair
from .draws import GOOD, Batch, Budget, Floats, Prompt, Tally, check_settings, run_round
from .midpoint import shifted
from .verdict import Cause, Step, Verdict

LEAD_SHARE = 0.8
BOUND_SHARE = 0.3


def find_culprits(
    evaluate: Evaluate,
    n_hunks: int,
    n_cases: int,
    alpha: float = 0.05,
    min_drop: float = 0.02,
    max_calls: int | None = None,
    seed: int = 0,
    earlier: Iterable[tuple[Trial, float]] = (),
) -> Verdict:
    """Find the hunks that lower the suite's score.

    With probability at least `1 - alpha`, over the whole search, no harmless hunk is named and no drop of `min_drop`
    or more is called `no_regression`.

    Args:
        evaluate: Runs one round of trials. It may raise `OutOfBudget`.
        n_hunks: Hunks in the change, counted from 1.
        n_cases: Cases in the suite, counted from 0.
        alpha: The error rate.
        min_drop: The smallest drop in the suite's mean score that must not be dismissed.
        max_calls: The budget. It is never exceeded, and changes nothing before the round that it cuts.
        seed: With the scores, it determines every trial.
        earlier: Trials and scores from existing logs. They steer the search but are not evidence.
    """
    check_settings(n_hunks, n_cases, alpha, min_drop, max_calls)
    search = Search(Budget(evaluate, max_calls), Tally(n_hunks, n_cases), alpha, min_drop, seed)
    search.run(list(earlier))
    return search.verdict()


def estimate_calls(n_hunks: int, n_cases: int) -> tuple[int, int]:
    """A rough range for the calls that a search usually takes at the default settings."""
    locating = 10 * math.ceil(math.log2(n_hunks + 1))
    return min(4 * n_cases, 4000) + locating + 50, min(12 * n_cases, 2 * n_cases + 12000) + 4 * locating + 1000


class Search:
    def __init__(self, budget: Budget, tally: Tally, alpha: float, min_drop: float, seed: int) -> None:
        self.budget, self.tally, self.alpha, self.min_drop = budget, tally, alpha, min_drop
        self.rng = np.random.default_rng(seed % 2**64)
        self.bad = frozenset(range(1, tally.n_hunks + 1))
        self.comparisons, self.claims = Comparisons(tally), Claims(alpha)
        self.blames: dict[Pair, Claim] = {}
        self.dismissal: Claim | None = None
        self.dropped: Claim | None = None
        self.causes: list[Cause] = []
        self.repaired = self.bad
        self.leads: list[Cause] = []
        self.trace: list[Step] = []
        self.retries: list[Batch] = []
        self.broad_calls = 0.0
        self.progress = 0
        self.spread = False
        self.belief: Belief

    @property
    def floor(self) -> float:
        return self.min_drop * self.comparisons.size()

    def run(self, earlier):
        tally = self.tally
        ends = tally.rows([GOOD, self.bad])
        if earlier:
            rows = tally.rows(frozenset(t[0]) for t, _ in earlier)
            tally.add(rows, np.array([t[1] for t, _ in earlier]), np.array([s for _, s in earlier], dtype=float))
        self.belief = Belief(tally, self.min_drop * tally.n_cases, None)
        enough = min(tally.n_cases, 20 / self.min_drop)
        if tally.count[ends].all(axis=0).sum() < enough / 2:
            n = tally.n_cases
            order = Order(np.full(n, enough / n), self.min_drop * n)
            blind = Forecast(np.zeros(n), np.full(n, 0.1))
            self.play([self.comparisons.place({(GOOD, self.bad): order}, lambda *_: blind, self.rng)])
        while not self.budget.spent and (batches := self.next_batches()):
            self.play(batches)

    def play(self, batches):
        calls = self.budget.calls
        self.retries = run_round(
            batches + [b for b in self.retries if b not in batches], self.tally, self.budget, self.rng
        )
        if self.budget.spent:
            for batch in batches:
                self.comparisons.withdraw(batch)
        if self.budget.calls > calls:
            self.belief = Belief(self.tally, self.scale(), self.belief)
            self.settle()
            self.trace.append(Step(self.budget.calls, self.suspects()))

    def scale(self):
        drop, error = self.comparisons[GOOD, self.bad].estimate()
        return max(1.3 * self.floor, drop - error)

    def steps(self, cause, base):
        """The comparisons that convict a cause, and the prompt with it mended."""
        hunks = [h for h in cause.hunks if h in base]
        if cause.kind == "together":
            if len(hunks) < len(cause.hunks):
                return [], base
            hunks.sort(key=lambda h: (base - {h}, base) not in self.blames)
            return [(base - {h}, base) for h in hunks], base - {hunks[0]}
        mended = base - set(hunks)
        return [(mended, mended | {h}) for h in hunks], mended

    def gain(self, pair):
        guess = float(self.belief.forecast(*pair).mean.sum())
        estimate, error = self.comparisons[pair].estimate()
        trust = 1 / (1 + (error / (0.25 * max(guess, self.floor))) ** 2)
        return guess + trust * (estimate - guess)

    def chain(self):
        base, chain = self.repaired, []
        leads = sorted(self.belief.leads, key=lambda c: self.leads.index(c) if c in self.leads else len(self.leads))
        for cause in leads:
            pairs, mended = self.steps(cause, base)
            material = self.floor * (0.35 if cause in self.leads else 0.5)
            if pairs and all(self.gain(pair) >= material for pair in pairs):
                chain.append((cause, pairs, mended))
                base = mended
        return chain

    def settle(self):
        for cause in list(self.leads):
            pairs, mended = self.steps(cause, self.repaired)
            if not pairs or not all(pair in self.blames and self.blames[pair].confirmed for pair in pairs):
                break
            hunks = tuple(h for h in cause.hunks if h in self.repaired)
            self.causes.append(Cause(cause.kind if len(hunks) > 1 else "alone", hunks))
            self.leads.remove(cause)
            self.repaired, self.progress, self.broad_calls = mended, self.budget.calls, 0

    def order(self, pair, gap, nats):
        return Order(plan(self.belief.forecast(*pair), gap) * nats, gap)

    def pursue(self, claim):
        rounds = len(claim.contrast.bets) - claim.since
        return max(min(0.4 * claim.shortfall, 0.6 + 0.2 * rounds), 0.25 + 0.05 * rounds) * 1.15 ** max(rounds - 8, 0)

    def next_batches(self):
        belief, floor, bad, tally = self.belief, self.floor, self.bad, self.tally
        if not tally.count.any() or tally.hopeless(tally.rows([bad])).all():
            return self.retries
        if self.dismissal and self.dismissal.confirmed and not self.causes and not self.chain():
            return []
        drop, drop_error = self.comparisons[GOOD, bad].estimate()
        unit = 2 * plan(belief.forecast(bad, bad), max(floor, (drop - drop_error) / 4)).sum() * math.log(2 / self.alpha)
        if self.budget.calls - self.progress > 8 * unit + 2 * tally.n_cases + 100 * math.log2(2 * tally.n_hunks):
            return []
        chain = self.chain()
        self.leads = [cause for cause, _, _ in chain]
        target = chain[-1][2] if chain else self.repaired
        orders: dict[Pair, Order] = {}
        sharp = belief.unexplained.sum() * tally.n_cases / tally.count.any(axis=0).sum() >= 0.3 * floor
        early = sharp and self.budget.rounds < 6 and not self.blames and (belief.undecided or not chain)
        broad = 0.0

        pairs = [pair for _, some, _ in chain for pair in some]
        plain = 1.96 * math.sqrt(2 * belief.variance.sum())
        if early:
            pass
        elif pairs:
            new = [pair for pair in pairs if pair not in self.blames]
            free = self.claims.free()
            share = free * (LEAD_SHARE if free > self.alpha / 2 else 0.5) / max(len(new), 1)
            for pair in new:
                self.blames[pair] = self.claims.open(self.comparisons[pair], share)
            for pair in pairs:
                if not self.blames[pair].confirmed:
                    gap = min(max(self.gain(pair), 0.9 * floor), max(1.3 * plain, floor, self.gain(pair) / 2))
                    orders[pair] = self.order(pair, gap, self.pursue(self.blames[pair]))
            if not orders:
                self.settle()
                return self.next_batches()
        if target != bad and not early:
            pair = (target, bad)
            goal = max(1.3 * plain, floor / 2, 2.5)
            low, high = self.comparisons[pair].bounds(0.8 * self.alpha, 0.2 * self.alpha)
            if pair not in orders:
                wide = high - low > 2 * goal and len(self.comparisons[pair].bets) < 12
                nats = 4 * max(1 - (2 * goal / max(high - low, 1e-9)) ** 2, 0.2) * (0.3 if orders else 0.8) * wide
                orders[pair] = self.order(pair, goal, nats)
        if not early:
            left, error = self.comparisons.remaining(GOOD, target, bad) if target != bad else (drop, drop_error)
            pair = (GOOD, target)
            real = NormalDist().cdf((left - floor / 2) / error)
            if target == bad:
                self.dismissal = self.dismissal or self.claims.open(
                    self.comparisons[pair], BOUND_SHARE * self.claims.free(), floor, -1
                )
                gap = max(floor - min(left + min(error, floor) / 2, 0.2 * floor), left - error)
                if real < 0.97:
                    orders[pair] = self.order(pair, gap, self.pursue(self.dismissal))
                elif (belief.harm + 2 * belief.shifts.error).max() < max(left / 3, floor / 2):
                    self.dropped = self.dropped or self.claims.open(self.comparisons[pair], self.claims.free() / 2)
                    if self.dropped.confirmed:
                        self.spread = True
                        return []
                    orders[pair] = self.order(pair, gap, self.pursue(self.dropped))
                    real = 0
                else:
                    orders[pair] = self.order(pair, gap, 0.3)
                broad = real if real > 0.6 else 0
            elif chain:
                if drop_error > 0.6 * plain:
                    orders[GOOD, bad] = Order(
                        0.3 * max((o.rates for o in orders.values()), key=np.sum), max(floor, 1.5 * plain)
                    )
                    orders[pair] = Order(np.zeros(tally.n_cases), floor)
            else:
                tolerated = max(2 * floor, drop / 3)
                evident = left > max(1.7 * error, 0.75 * floor)
                located = (belief.harm + 2 * belief.shifts.error)[[h - 1 for h in target]].max(initial=0) < max(
                    left / 3, floor
                )
                if target and (left + 1.3 * error > tolerated or evident) and not (evident and located):
                    gap = max(tolerated / 1.5, left - error) if error < math.inf else tolerated
                    orders[pair] = self.order(pair, gap, 0.7 * 1.1 ** len(self.comparisons[pair].bets))
                    broad = real if left > error else 0
                elif drop_error == math.inf:
                    orders[GOOD, bad] = self.order((GOOD, bad), max(floor, plain), 1)

        batches = []
        if any(order.rates.any() for order in orders.values()):
            batches.append(self.comparisons.place(orders, belief.forecast, self.rng))
        if sharp or broad:
            count = 6 + 2 * (tally.n_hunks > 32)
            rates = np.zeros(tally.n_cases)
            if sharp:
                hot = belief.unexplained
                rates = np.minimum(1.2 * hot / hot.max(), 1)
                rates *= min(1, 30 / rates.sum())
            if broad:
                deviation = np.sqrt(belief.variance)
                calls = max(broad * 8 * (deviation.sum() / max(left, floor)) ** 2, 0.3 * self.broad_calls, 2 * count)
                self.broad_calls += calls
                count += 2
                rates = rates + calls / count * deviation / deviation.sum()
            rows = tally.rows(belief.probes(count, broad > 0, self.rng))
            for row in rows:
                batches.append(Batch(np.array([row]), rates[None], self.rng, retry=False))
        return batches or self.retries

    def suspects(self):
        order = np.lexsort((-self.belief.harm, -self.belief.suspicion.round(2)))
        suspicion = self.belief.suspicion[order]
        return tuple((order[suspicion >= 0.05 * suspicion[0]] + 1).tolist())

    def verdict(self) -> Verdict:
        comparisons, bad, tally, alpha = self.comparisons, self.bad, self.tally, self.alpha
        size = comparisons.size()
        culprits = tuple(sorted({h for cause in self.causes for h in cause.hunks}))
        status = (
            "found" if culprits else "no_regression" if self.dismissal and self.dismissal.confirmed else "inconclusive"
        )
        drop = recovered = wider = remaining = None
        levels = {}
        if comparisons[GOOD, bad].bets and tally.count[:2].any(axis=1).all():
            low, high = comparisons[GOOD, bad].bounds(alpha / 2, alpha / 2)
            if status == "no_regression":
                high = min(high, self.floor)
            drop = comparisons.interval(comparisons[GOOD, bad].estimate()[0], low, high)
        if (seen := tally.count[1] > 0).any():
            level = float((tally.total[1, seen] / tally.count[1, seen]).mean())
            level = shifted(
                comparisons.normal(
                    level * size,
                    math.sqrt((self.belief.variance[seen] / tally.count[1, seen]).sum()) * size / seen.sum(),
                    alpha,
                ),
                0,
            )
            levels["bad"] = level
            if drop:
                levels["good"] = shifted(level, drop.estimate)
        if culprits:
            contrast = comparisons[self.repaired, bad]
            recovered = comparisons.interval(contrast.estimate()[0], *contrast.bounds(0.8 * alpha, 0.2 * alpha))
            extra = 1.96 * float(self.belief.forecast(self.repaired, bad).mean.std()) / math.sqrt(size)
            e = recovered.estimate
            wider = Interval(e, e - math.hypot(e - recovered.low, extra), e + math.hypot(recovered.high - e, extra))
            remaining = comparisons.normal(*comparisons.remaining(GOOD, self.repaired, bad), alpha)
            levels["repaired"] = shifted(levels["bad"], e)
        suspects = tuple(h for h in self.suspects() if h not in culprits) if status == "inconclusive" else ()
        return Verdict(
            status,
            culprits,
            tuple(sorted(bad - self.repaired)),
            suspects,
            tuple(self.causes),
            recovered,
            wider,
            drop,
            remaining,
            levels,
            self.spread,
            {h + 1: v / size for h, v in enumerate(self.belief.harm.tolist())},
            estimate_calls(tally.n_hunks, tally.n_cases)[0] if status == "inconclusive" else None,
            tuple(self.trace),
            self.budget.calls,
            self.budget.rounds,
        )

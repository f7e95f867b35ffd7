"""The kinds of round that the policy chooses from."""

from collections import Counter

import numpy as np
from scipy.special import entr

from ...trials import GOOD, Prompt
from .. import tuning
from ..arrays import Floats
from ..betting import Design
from ..proof import Claim, Plan, Standing
from ..stakes import Forecast, Odds, amount_for
from .causes import Shift
from .groups import fires
from .posterior import Posterior, Totals
from .tally import Tally


def screen(tally: Tally) -> Plan:
    """Run the good and the bad prompt once on each case, or on a random sample of a large suite."""
    return _side_by_side([GOOD, tally.bad], np.where(tally.included, min(tuning.SCREEN_CASES / tally.n_cases, 1), 0.0))


def _side_by_side(prompts: list[Prompt], rates: Floats) -> Plan:
    table, everywhere = np.tile(rates, (len(prompts), 1)), np.ones(len(rates), dtype=bool)
    return Plan(Design(tuple(prompts), table, np.full(table.shape, 0.5), everywhere, 1.0 * everywhere))


def probe(
    shift: Shift, base: Prompt, posterior: Posterior, tally: Tally, first: bool, rng: np.random.Generator
) -> Plan:
    """Run the cases that a cause seems to break, under the subsets that best tell its possible triggers apart."""
    order = np.argsort(-shift.moved, kind="stable")
    chances = shift.moved[order]
    wanted = (chances.cumsum() - chances < tuning.PROBE_CASES) & (chances > chances[0] * tuning.UNLIKELY)

    hunks, triggers = np.array(sorted(base)), posterior.cases.triggers
    leader = frozenset(shift.likeliest.hunks)
    halves = [frozenset(hunks[rng.random(len(hunks)) < share].tolist()) for share in np.linspace(0.2, 0.8, 100)]
    options = [base - leader, base & leader, *halves]
    on = fires(triggers, tally.applied(options)).T.astype(np.int64)
    # Each subset gives one bit, so take as many as it takes to tell the likely triggers apart.
    chosen, codes, doubt = [], np.zeros(len(triggers), dtype=np.int64), entr(shift.triggers).sum() / np.log(2)
    for _ in range(int(np.clip(np.ceil(doubt), 1, tuning.ROUND_PROMPTS // 2))):
        best = int(np.argmax([entr(np.bincount(2 * codes + row, shift.triggers)).sum().round(3) for row in on]))
        chosen.append(options[best])
        codes = 2 * codes + on[best]
    if first:
        chosen += [base, GOOD]
    elif shift.real < 0.5:
        chosen += [base, base - leader]
    rates = np.zeros(tally.n_cases)
    rates[posterior.seen[order[wanted]]] = 1
    return _side_by_side(list(dict.fromkeys(chosen)), rates)


def leave_one_out(base: Prompt, posterior: Posterior, tally: Tally) -> Plan | None:
    """Run some reverts of single hunks on the cases that look broken, where they have not run yet."""
    good, bad = posterior.forecast([GOOD, base]).means
    prompts = [base - {hunk} for hunk in sorted(base)]
    rates = (good - bad > 0.5) & tally.included & (tally.of(tally.count + tally.lost, prompts) == 0)
    rows = np.flatnonzero(rates.any(axis=1))[: tuning.ROUND_PROMPTS]
    if not len(rows):
        return None
    forecast = posterior.forecast([prompts[row] for row in rows])
    return Plan(forecast.design(1.0 * rates[rows]))


def telling_prompts(questions: Floats, totals: Totals, calls: float, posterior: Posterior) -> dict[Prompt, float]:
    """The shares of the prompts that tell most about the columns of `questions`, which are posterior samples.

    The prompts are chosen one by one, each for how much it shrinks the variance that the earlier ones leave. On a noisy
    model these tend to revert many hunks at once, and at temperature 0 one at a time.
    """
    prompts, shares = list(totals.columns), Counter[Prompt]()
    scorable = posterior.forecast(prompts).drawable.any(axis=1)
    samples = np.hstack([totals.samples, questions])
    samples -= samples.mean(axis=0)
    noise = posterior.noise(calls / tuning.ROUND_PROMPTS)
    own, cross = np.hsplit(samples[:, : len(prompts)].T @ samples / len(samples), [len(prompts)])
    for _ in range(tuning.ROUND_PROMPTS):
        variances = own.diagonal() + noise
        best = int(np.argmax(scorable * (cross**2).sum(axis=1) / variances))
        shares[prompts[best]] += 1
        gain = own[:, best, None] / variances[best]
        own, cross = own - gain * own[best], cross - gain * cross[best]
    return {prompt: float(share) for prompt, share in shares.items()}


def expected_saving(
    savings: Floats,
    shares: dict[Prompt, float],
    totals: Totals,
    calls: float,
    posterior: Posterior,
    rng: np.random.Generator,
) -> float:
    """The knowledge gradient: the expected saving of the column that would look best after these calls."""
    seen = totals.samples[:, [totals.columns[prompt] for prompt in shares]]
    noise = np.array([posterior.noise(calls * share / sum(shares.values())) for share in shares.values()])
    seen = seen - seen.mean(axis=0)
    slopes = np.linalg.solve(seen.T @ seen + np.diag(noise) * len(seen), seen.T @ savings)
    learned = savings.mean(axis=0) + (seen + np.sqrt(noise) * rng.standard_normal(seen.shape)) @ slopes
    # The linear fit only makes the choice, since it overshoots where costs are skewed.
    return float((savings[np.arange(len(savings)), learned.argmax(axis=1)] * (learned.max(axis=1) > 0)).mean())


def measure(shares: dict[Prompt, float], calls: float, posterior: Posterior, tally: Tally | None) -> Plan | None:
    """Spread the calls over these prompts by their shares, and over the cases by how hard they are to predict.

    Where repeats mostly agree, the cells that `tally` knows are left out. None means that no cell is left.
    """
    forecast = posterior.forecast(list(shares))
    # Once the mean of its repeats is as certain as the cell's own part, more of them tell little about the case.
    most = max(1, posterior.between_repeats / posterior.between_prompts * 4)
    wanted = forecast.drawable & forecast.included
    if tally and not posterior.noisy:
        wanted &= tally.of(tally.count, list(shares)) < most
    rates = np.array(list(shares.values()))[:, None] * forecast.variances * wanted
    return Plan(forecast.design(np.minimum(rates * calls / rates.sum(), most))) if rates.any() else None


def bet(claim: Claim, forecast: Forecast, odds: Odds, chance: float, standing: Standing, most_calls: float) -> Plan:
    """Invest in a claim by its chance of being proven, and stake enough to finish the proof with a little luck."""
    amount = standing.top_up(claim, chance)
    shortfall = np.maximum(-np.log(standing.worth(claim) + amount), 0)
    stakes = amount_for(shortfall, odds.growth, odds.variance, tuning.BOLDNESS)
    luck = tuning.BOLDNESS * np.sqrt(odds.variance)
    # Ever smaller rounds would never get there.
    stakes = np.maximum(
        stakes, (shortfall > 0) * np.minimum(shortfall + luck**2 / odds.growth / 8 + 0.02, 0.2) / odds.growth
    )
    stakes *= most_calls / max(odds.rates_for(stakes).sum(), most_calls)
    return Plan(forecast.design(odds.rates_for(stakes)), {claim: tuple(stakes)}, {claim: amount})

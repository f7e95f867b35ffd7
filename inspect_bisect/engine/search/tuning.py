"""Every tuning constant of the search. They decide what it costs and when it stops, and never its error rate."""

# --- Rounds ---

SCREEN_CASES = 500
"""The cases in the first round. So many hold about ten broken ones if the suite lost two points."""

ROUND_GROWTH = 0.17
"""A round that compares prompts costs this share of the calls so far, so that a long search has few rounds."""

ROUND_PROMPTS = 8
"""The most reverts that one round compares. Each distinct prompt can cost a process and a cold prompt cache."""

PROBE_CASES = 4.0
"""The truly broken cases that a probe should include. A few are enough to outvote a flaky one."""

STRAGGLERS = 0.1
"""The next round is planned when only this share of a round is still running, so a slow call holds nothing up."""

# --- Decisions ---

UNEXPLAINED = 0.25
"""The share of the drop that may be left unexplained. On a steady suite it is also less than `min_drop`."""

PATIENCE = 5.0
"""What it is worth to explain the drop, in proofs of a gain of that share. More is right more often, and costs more."""

FINDING = 4.0
"""What it costs to find another claim after one has failed, in proofs of it. It keeps the search from hasty bets."""

WORTH = 0.9
"""The calls that a race must be expected to save, for each that it costs. Below 1, as it also helps the later steps."""

NEAR_BEST = 0.67
"""A gain of this share of another counts as about as large."""

LIKELY = 0.75
"""The posterior probability at which the search acts on a guess."""

UNLIKELY = 0.1
"""The posterior probability below which it ignores one."""

SURE = 0.95
"""The most that it believes a claim, and so the most of the error rate that one gets. The rest lets it go on."""

BOLDNESS = 1.5
"""A round of bets is sized to finish the proof with this many standard deviations of luck, so few calls overshoot."""

LONGEST_BLOCK = 4
"""The most adjacent hunks that are tested as one edit. More is no longer an answer that one can act on."""

COST_RANGE = 7.0
"""The factor over the expected calls that holds the real number in nine runs of ten. A few runs take far longer."""

# --- Priors of the posterior that steers ---

PRIOR_CASES = 0.5
"""The weight, in cases, of the flat prior on how often cases pass and on how well repeats agree."""

SMALLEST_SHIFT = 0.25
"""A cause moves a case if it shifts its score by this much. Smaller shifts are found in the suite's mean."""

INTERACTION = 0.1
"""The prior odds that a cause needs one hunk more. Most regressions have a single hunk behind them."""

BEAM = 12
"""The causes that the model of the cases holds at once, and the groups of hunks of each kind that it tries for each."""

SIDE_EFFECTS = (0.04, 0.4, 0.9)
"""How far the other hunks together may move the mean, as shares of the drop. The run's own draws choose among them."""

LEAST_VARIANCE = 0.02
"""The least share of a case's variance that repeats, and that prompts, are taken to add. It keeps the model humble."""

LOGGED_DRAWS = 2
"""The most draws that a cell of the user's logs counts as, so that fresh draws can overrule a misleading log."""

HARM_PRIOR = 0.55
"""The prior mean, and deviation, of the harm that the worst hunk does to the mean, as a share of the drop."""

SAMPLES = 400
"""The posterior samples behind each decision."""

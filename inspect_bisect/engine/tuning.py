"""Every tuning constant. They decide what a question costs and when it stops, and never its error rate."""

# --- All questions ---

LIKELY = 0.75
"""The posterior probability at which a question acts on a guess."""

UNLIKELY = 0.1
"""The posterior probability below which it ignores one."""

SURE = 0.95
"""The most that it believes a claim, and so the most of the error rate that one gets. The rest lets it go on."""

BOLDNESS = 1.5
"""A round of bets is sized to finish the proof with this many standard deviations of luck, so few calls overshoot."""

STRAGGLERS = 0.1
"""The next round is planned when only this share of a round is still running, so a slow call holds nothing up."""

FEW_TRIALS = 3
"""So few are not worth holding back, or waiting for."""

RECENT_TRIALS = 200
"""The trials that show how often one is usually overtaken."""

# --- Bets ---

WORST_LOSS = -3.0
"""What the search expects a bet to cost at most, in nats, since a fresh investment of the error rate can replace it."""

STEEPEST = 100.0
"""The most stake for each draw of a cell that cannot lose."""

MOST_AT_RISK = 0.85
"""The share of a confidence sequence's e-value that one draw may lose."""

BOUND_PRIOR = (0.36, 0.2, 0.2, 0.12, 0.05, 0.03, 0.02, 0.01, 0.01)
"""The weight of each stake of a confidence sequence. Each stake is half of the one before."""

DROP_STAKES = ((1.0, 0.6), (0.7, 0.15), (0.45, 0.15), (0.2, 0.1))
"""The stakes on a case having fallen, with their weights. The boldest is for no noise, and the others survive some."""

HOLDING_STAKES = (0.02, 0.05, 0.1, 0.15, 0.22, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.97)
"""The stakes to choose from for a case holding."""

# --- The model of the cases ---

LOG_ODDS = (-8, -3.5, -2.2, -1.3, -0.6, 0, 0.6, 1.3, 2.2, 3.5, 8)
"""The levels that a case may have. They reach far towards the ends, where a rare slip decides what a proof costs."""

USUAL_LEVELS = (20, 0.2, 0.7, 2, 2, 2, 2, 2, 0.7, 0.2, 60)
"""How common each level is before any score. On hosted models most cases always pass or always fail."""

PRIOR_WEIGHT = 10
"""How many cases that prior, and each of the two below, is worth."""

MOVED_SHARE = 0.005
"""The share of the cases that a prompt is expected to move. It is never taken to move less than a fifth of that."""

STALE_SHARE = 0.002
"""The share of the stored scores that are expected to be stale."""

CASE_PROMPTS = 2
"""How many prompts must move a case before that says as much about it as the other cases do."""

OWN_PART = 0.002
"""How far a cell's mean may lie from its level, as a share of a coin's variance."""

LEAST_VARIANCE = 0.02
"""The least share of a case's variance that repeats, and that prompts, are taken to add. It keeps the model humble."""

FITTING_STEPS = 5
"""The steps of expectation-maximisation."""

# --- Single cases ---

FLIP = 0.5
"""How far a case must move to count as flipped, broken or improved, where no rule says."""

FLAKY_VARIANCE = 0.01
"""A case whose scores vary by less is steady."""

BORDERLINE = (0.15, 3)
"""A borderline case flips under this share of the versions, which differ so many times more than its repeats do."""

RETEST_DOUBT = (0.7, 0.6)
"""A case is retested if its drop is within the first, over the root of its draws, of the least change, as a share of
that. It must reach the second share."""

MOST_RETESTS = 24
"""The pairs of draws after which a case is too near the least change to call, times the square of that change."""

DROP_GROWTH = 1.5
"""The nats that a pair of draws adds to the evidence of a drop, over the square of the drop."""

TOLERATED_MISSES = 0.03
"""A sweep takes a second look at the suite unless one look hides its broken cases less often than this."""

CALLS_TO_CONFIRM = 40
"""About what it takes to confirm a flaky case. Retests that are spread more thinly confirm none."""

# --- The gate ---

CASES_SHARE = 0.5
"""The part of the chance of a false failure that goes to single cases. The mean has the rest."""

EXCUSED_SHARE = 0.1
"""The part of the chance of a false pass that is kept for a change that loses some cases, within the allowance."""

THIN_SHIFTS = ((0.1, 0.7), (1.5, 0.25), (10, 0.05))
"""How far a change may shift the mean without moving any case, in multiples of `min_drop`, each with its prior."""

HOPELESS = 0.02
"""The gate gives up on the mean when neither verdict is likelier than this."""

ROUND_RANGE = (0.03, 0.35)
"""The least and the most that a round for the mean may add to the calls so far, or to `FEW_CALLS`."""

FEW_CALLS = 100
"""So many calls are not worth splitting into rounds."""

SPARE_NATS = 0.1
"""A round aims so far past the evidence that is missing, as ever smaller rounds would never get there."""

FRESH_START = 0.8
"""A running bet is given up if a new one would take less than this share of its calls."""

SMALL_SHORTFALL = 0.25
"""A cell whose guess is this near to the best score may be staked ahead of the others."""

FLAKY_LEVELS = 0.4
"""The draws of a cell whose guess is this near to a half are bet on for both claims on the mean."""

SAMPLE = (12, 0.025)
"""The first round runs the good prompt on at least so many random cases, or this share of the calls to expect."""

CLOSE_GUESS = 0.02
"""In the figures, a guess that is this near to what was seen, or to 0 or 1, is taken to be that."""

NEARLY_LOST, NEAR_ERRORS = 0.75, 2
"""An unsettled case is lost if it falls by this share of the least change, and within so many standard errors of it."""

PATIENCE_FOR_A_CASE = 10
"""How many times `MOST_RETESTS` a case gets while the verdict turns on it."""

BRIEF_RETESTS = 0.3
"""The share of them that it gets otherwise."""

FIRST_DRAW_PRICE = 0.4
"""What the first round takes a draw of the bad prompt to cost, as it is made anyway. A free one would always win."""

STEADY_GROWTH = 0.3
"""A case whose draws each add so many nats is shown to hold at once. The others wait for the draws of the mean."""

CASE_LUCK = (1, 0.5, 0, -0.5, -1, -1.5, -2)
"""The standard deviations of luck that a round for single cases may count on. It takes the last that is cheap."""

CHEAP_ROUND = 0.02
"""A round is cheap if it adds less than this share to the calls so far."""

QUICK_CHANCE, QUICK_LOOKS = 0.002, 5
"""A quick gate runs a case again while its chance of being lost is above the first, until it has so many draws."""

QUICK_DROP = 0.1
"""It tests the mean only if that looks to have fallen by so much, which takes few calls to confirm."""

NEARLY_PERFECT = 0.95
"""It does not run the good prompt on a case where the bad one scores so much."""

OVERRUN = 0.3
"""Where some cases are flaky, the calls after one run of the suite usually exceed the plan by this share."""

# --- The search: rounds ---

SCREEN_CASES = 500
"""The cases in the first round. So many hold about ten broken ones if the suite lost two points."""

ROUND_GROWTH = 0.17
"""A round that compares prompts costs this share of the calls so far, so that a long search has few rounds."""

ROUND_PROMPTS = 8
"""The most reverts that one round compares. Each distinct prompt can cost a process and a cold prompt cache."""

PROBE_CASES = 4.0
"""The truly broken cases that a probe should include. A few are enough to outvote a flaky one."""

# --- The search: decisions ---

UNEXPLAINED = 0.25
"""The share of the drop that may be left unexplained. On a steady suite it is also less than `min_drop`."""

PATIENCE = 5.0
"""What it is worth to explain the drop, in proofs of a gain of that share. More is right more often, and costs more."""

SMALL_CULPRIT = 0.32
"""The harm is spread if the reverted hunks each mend less than this share of the drop, on average."""

PERSISTENCE = 4.0
"""Where the harm is spread, it is worth this many calls more for each that the culprits so far have taken."""

WINNERS_LUCK = 0.2
"""Reverts win by luck too, so where the harm is spread, this share more is taken to remain than seems to."""

LONG_SEARCH = 14.0
"""After so many such proofs, half of that worth is gone, and soon the rest. Calls since a last culprit count twice."""

LOOK_AT_EACH = 1.2
"""The draws that show whether one revert mends all that remains, in the calls that add a nat to the proof of that."""

FINDING = 4.0
"""What it costs to find another claim after one has failed, in proofs of it. It keeps the search from hasty bets."""

WORTH = 0.9
"""The calls that a race must be expected to save, for each that it costs. Below 1, as it also helps the later steps."""

USUAL_GAIN = 0.04
"""The price takes a search to cost as much as finding and proving a gain of this much, plus half of `min_drop`."""

NEAR_BEST = 0.67
"""A gain of this share of another counts as about as large."""

LONGEST_BLOCK = 4
"""The most adjacent hunks that are tested as one edit. More is no longer an answer that one can act on."""

# --- The search: priors of its posterior ---

SEARCH_LOG_ODDS = (-6.5, *LOG_ODDS[1:-1], 6.5)
"""Its levels. They stop further from the ends than the gate's, as any edit makes a slip likelier."""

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

LOGGED_DRAWS = 2
"""The most draws that a cell of earlier scores counts as, so that fresh draws can overrule misleading ones."""

HARM_PRIOR = 0.55
"""The prior mean, and deviation, of the harm that the worst hunk does to the mean, as a share of the drop."""

SAMPLES = 400
"""The posterior samples behind each decision."""

# --- The search: figures ---

STOPPING_ALLOWANCE = 3
"""Its intervals are at the error rate over this, because it stops when the draws happen to look good."""

UNEVEN_FAILURES = 1 / 8
"""The share of the error rate at which calls are taken to fail more often under one prompt than another."""

# --- Blame ---

BLAME_ROUNDS = 8
"""The most rounds for a fixed number of epochs."""

FEWEST_BLAME_CALLS = 32
"""A smaller suite is run several times wherever a larger one is run once."""

STEERING_RUNS, SPARE_BLAME_RUNS, FOLLOW_UP_RUNS = 2, 0.25, 10
"""The runs of the suite that learn which cases pass, that each hunk has to spare at first, and that follow up."""

FINEST_HARM = 0.03
"""No calls are spent on ruling out less."""

LEANING, LEANING_OF_LEADER = 0.25, 0.6
"""An effect is followed up if its estimate is this share of its margin, and that is this share of the leader's."""

LOWEST_RATE = 0.4
"""For a cell that is unlikely to tell anything. A rarer draw would carry too much weight."""

# --- The fix ---

REQUIRED_SHARE = 0.75
"""How much of the harm a fix must mend, and how much of each gain it must keep."""

BROAD_GAIN = 0.2
"""When more of the suite than this has risen, the gain is taken as the whole suite's, and no case is retested."""

FAIR_REPEATS = 30
"""So many repeats that agree are taken to show that all would."""

HEAT_SIZES = (4, 8, 16, 32, 64)
"""A candidate's draws on a requirement's cases, heat by heat."""

ERRORS_TO_DROP, ERRORS_TO_PASS = 2.0, 1.0
"""The standard errors that it takes to drop a candidate, and to let it through a heat early."""

STAGES = (5, 20)
"""The leader goes through the suite in at most so many stages, of at least so many cases."""

SCREEN_RETESTS, NOISY_LOSS = (2, 3, 5), 0.2
"""The pairs of draws after which a case that still looks lost is taken to be, and its extra drop if scores vary."""

SPARE_FAILURES = 0.02
"""A candidate may fail this much more of its calls than the good prompt."""

TIE = 0.25
"""Candidates tie if they are this close, as a share of the margin that a requirement allows."""

VERIFICATION_SHARE = 0.8
"""Each verification gets this share of the error rate that is left. Few candidates fail one, so the first gets most."""

# --- Amounts ---

FIRST_LOOK = (12, 200)
"""The fewest draws, and the most cases, from which a cap is chosen."""

CAP_TAIL, CAP_HEADROOM = 0.1, 1.5
"""A cap is the second times the level above which the first share of a prompt's total lies."""

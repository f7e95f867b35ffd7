"""Results with invented figures, for every shape that a report can take."""

from hashlib import sha1

from inspect_bisect.results import (
    BlameResult,
    CaseRow,
    Command,
    CompareResult,
    Cost,
    Difference,
    FixResult,
    HunkRow,
    LogResult,
    RunResult,
    Side,
)
from inspect_bisect.scale import Scale

HOSTILE = [
    "</title></style></script></div><script>document.title=1</script><img src=pixel.png onerror=document.title=1>",
    '"><svg onload=document.title=1> \'><iframe src="frame.html"></iframe> &lt;b&gt; <!-- {{ 7 * 7 }}',
    "``` \n```\n````\n# title\n\n</details><b>out</b>\n~~~\n| a | b \\| c |\n---\n    indented",
    "[link](https://x.example) ![image](pixel.png) <https://x.example> www.x.example @someone #12 :tada: $x$",
    "*stress* __strong__ ~~struck~~ `odd and `even` `` a`b \\",
    "\x1b[2J\x1b]8;;https://x.example\x07click\x9b31m \rover \x08\x00 \u202eflipped [bold red]rich[/] [link=x]y[/link]",
    'it\'s "$(touch made)" `touch made` $HOME !! * ~ ; & | > made\n\ttouch made \\',
    "1. listed",
    "> quoted",
    "unbroken" * 60,
]


def hunk(number, before="", after="Open every reply with a warm, patient expression of empathy.", **fields):
    kind = "reword" if before and after else "insert" if after else "delete"
    words = [(mark, text) for mark, text in (("removed", before), ("added", after)) if text]
    usual = {"kind": kind, "file": "prompts/system.md", "line": 42, "heading": "Tone", "words": words}
    return HunkRow(id=number, before=before, after=after, **usual | fields)


def case(number, slices=("priority=urgent",), scores=(1, 0), **fields):
    usual = {
        "id": f"ticket-{number}",
        "input": "Please help. My card was stolen on the train.",
        "target": "bank.example/freeze",
        "before": Side(score=scores[0], output="Go to bank.example/freeze now.", reason="The link comes first."),
        "after": Side(score=scores[1], output="I am so sorry. That sounds stressful.", reason="There is no link."),
    }
    return CaseRow(slices=slices, **usual | fields)


def run(status, n_hunks=17, **fields):
    usual = {
        "dir": ".bisect/3f9c",
        "good": "prompts/v34.md",
        "bad": "prompts/v35.md",
        "task": "support.py",
        "model": "openai/gpt-4o-mini",
        "scorer": "includes",
        "n_cases": 600,
        "calls": 2610,
        "cost": Cost(requests=2610, input_tokens=1_800_000, output_tokens=100_000, dollars=1.9),
        "min_drop": 0.02,
        "hunks": [hunk(number, "Be brief." * (number % 2)) for number in range(1, n_hunks + 1)],
        "levels": {"good": (0.828, 0.81, 0.846), "bad": (0.805, 0.787, 0.823)},
        "drop": (0.023, 0.004, 0.042),
    }
    return RunResult(status=status, **usual | fields)


def found(causes=(("alone", [11]),), revert=(11,), **fields):
    hunks = fields.get("hunks") or run("found", fields.get("n_hunks", 17)).hunks
    culprits = sorted(number for _, numbers in causes for number in numbers)
    cases = fields.get("cases", [*map(case, range(11)), case(11, ["priority=low"])])
    usual = {
        "culprits": [hunks[number - 1] for number in culprits],
        "causes": [{"kind": kind, "hunks": numbers} for kind, numbers in causes],
        "revert": revert,
        "harm": {each.id: 0.022 if each.id in culprits else 0.0002 * (each.id % 9) for each in hunks},
        "levels": {"good": (0.828, 0.81, 0.846), "bad": (0.805, 0.787, 0.823), "repaired": (0.827, 0.809, 0.845)},
        "recovered": (0.022, 0.001, 0.043),
        "recovered_new_cases": (0.022, -0.003, 0.047),
        "remaining": (0.001, -0.012, 0.014),
        "cases": cases,
        "broken_cases": [each.id for each in cases],
        "tried": [
            {"hunks": applied, "score": 0.04 if set(culprits) <= set(applied) else 0.97, "calls": 12 * step}
            for step in range(1, 6)
            for applied in [[each.id for each in hunks[step // 2 :: step]]]
        ],
        "commands": [
            Command(label="Apply", words=["git", "apply", ".bisect/3f9c/revert.patch"]),
            Command(label="Mend", words=["inspect-bisect", "fix", ".bisect/3f9c"]),
            Command(label="Replay", words=["inspect", "eval", "inspect_bisect/variant"]),
        ],
    }
    return run("found", **usual | fields)


def hostile(text):
    """A result with this text wherever a user or a model can put any."""
    side = Side(score=1, output=text, reason=text)
    texts = {"id": text, "input": text, "target": text, "flipped_assertions": [text]}
    return found(
        [("alone", [1])],
        [1],
        **dict.fromkeys(["good", "bad", "task", "model", "scorer", "dir"], text),
        hunks=[hunk(1, text, text + ".", file=text, heading=text, commit=text)],
        cases=[case(1, [text], before=side, after=side, **texts), case(2, [text]), case(3)],
        differences=[Difference(what=text, good=text, bad=text)],
        notes=[text],
        commands=[Command(label="Apply", words=["git", "apply", text.replace("\x00", "")])],
    )


def fixed(**fields):
    cause = found([("alone", [12])], [12])
    figures = {"still_broken": 0, "shown_score": 1, "held_out_score": 1, "gains_kept": None, "tokens": None}
    scores = {"good": 0.828, "bad": 0.805, "revert": 0.827, "fix": 0.829}
    usual = cause.model_dump(include={"dir", "n_cases", "calls", "min_drop", "culprits", "revert", "broken_cases"}) | {
        "status": "fixed",
        "edits": [hunk(1, after="On an urgent ticket, give the link first.")],
        "prompts": {name: {"scores": {"includes": score}, **figures} for name, score in scores.items()},
        "cases": [row.model_copy(update={"before": row.after, "after": row.before}) for row in cause.cases],
        "commands": [Command(label="Apply", words=["git", "apply", ".bisect/3f9c/fix.patch"])],
    }
    return FixResult(**usual | fields)


def compared(slice_name="priority=urgent"):
    counts = {"cases": 40, "passes": 28, "passes_before": 39, "wins": 1, "losses": 12, "must_hold": True}
    return CompareResult(
        n_cases=600,
        status="failed",
        passed=False,
        reasons=[{"code": "must_hold", "text": f"A case with {slice_name} regressed."}],
        delta=(-0.018, -0.034, -0.002),
        levels={"good": (0.828, 0.81, 0.846), "bad": (0.81, 0.792, 0.828)},
        **{"wins": 1, "losses": 12, "ties": 587, "win_rate": 1 / 600, "regression_rate": 0.02},
        cases=[case(number, [slice_name]) for number in range(12)],
        slices=[{"name": slice_name, "verdict": "FAIL", **counts}],
        tokens={"good": {"input": 690, "output": 38}, "bad": {"input": 720, "output": 51}},
        **{"min_drop": 0.02, "min_change": 0.5, "max_regression_rate": 0.01, "allowed_losses": 6},
    )


def blamed(text="Open every reply with a warm, patient expression of empathy.", n_hunks=5):
    def effect(score):
        verdict = "unclear" if abs(score) < 0.02 else "harms" if score < 0 else "helps"
        tokens = {"input_tokens": (14, 14, 14), "output_tokens": (12.5, 11, 14)}
        return {"score": (score, score - 0.02, score + 0.02), "verdict": verdict, **tokens}

    scores = {2: -0.07, 4: 0.03}
    hunks = [
        {**dict(hunk(number, after=text)), "effect": effect(scores.get(number, 0.001))}
        for number in range(1, n_hunks + 1)
    ]
    return BlameResult(n_cases=600, hunks=hunks, total=effect(-0.04), epochs=3)


def logged(subject="Soften the tone of replies", scores=(0.78, 0.8, 0.83, 0.828, 0.75, 0.76, 0.84)):
    entries = []
    for index, score in enumerate(scores):
        entry = {"commit": sha1(bytes(index)).hexdigest(), "date": f"2025-03-{index % 28 + 1:02}", "subject": subject}
        entry |= {"score": (score, score - 0.02, score + 0.02), "task": "support.py", "model": "m", "n_cases": 600}
        if entries:
            gain = score - scores[index - 1]
            entry |= {"change": (gain, gain - 0.025, gain + 0.025), "beyond_noise": abs(gain) > 0.025}
            entry |= {"against": entries[-1]["commit"]}
        entries.append(entry)
    drops = [
        {"good": entry["against"], "bad": entry["commit"], "change": entry["change"], "scale": Scale(), "versions": 1}
        for entry in reversed(entries[1:])
        if entry["change"][2] < 0
    ]
    return LogResult(good="prompts/system.md", bad="prompts/system.md", entries=entries, drops=drops)


_REFUNDS = "".join(f"Rule {number}: refunds over ${number}00 need the approval of a manager.\n" for number in range(40))
_CHINESE = {
    "input": "我的银行卡在火车上被偷了，请问现在应该怎么办？我很着急，担心卡里的钱被人取走。",
    "before": Side(score=1, output="请立即前往 bank.example/freeze 冻结账户。", reason="第一句话给出了链接。"),
    "after": Side(score=0, output="非常抱歉听到这个消息，我完全理解您的心情。" * 4, reason="回复中没有冻结链接。"),
}
_UNSURE = {"suspects": [11, 3, 7], "harm": {11: 0.015, 3: 0.006, 7: -0.001}}

RESULTS = {
    "one": found(),
    "added": found([("alone", [12])], [12]),
    "independent": found([("alone", [3]), ("alone", [11])], [3, 11]),
    "together": found([("together", [3, 11])], [11]),
    "either": found([("either", [3, 11])], [3, 11]),
    "block": found([("block", [3, 4, 5])], [3, 4, 5]),
    "deleted": found([("alone", [2])], [2], hunks=[hunk(1), hunk(2, "Give bank.example/freeze first.", "")]),
    "partial": found(drop=(0.06, 0.04, 0.08), remaining=(0.038, 0.02, 0.056), cases=[]),
    "narrowed": found(
        [("alone", [2])], [2], hunks=[hunk(1), hunk(2, after=_REFUNDS)], parts=[hunk("2.7", after="Never refund.")]
    ),
    "long_hunk": found([("alone", [2])], [2], hunks=[hunk(1), hunk(2, _REFUNDS.upper(), _REFUNDS)]),
    "large": found(
        [("alone", [137])],
        [137],
        n_hunks=200,
        cases=[case(number, [f"topic={'abcd'[number % 4]}", f"batch={number // 5}"]) for number in range(500)],
    ),
    "chinese": found(
        [("alone", [2])],
        [2],
        good="提示词/第一版.md",
        bad="提示词/第二版.md",
        hunks=[
            hunk(1, "你是银行的客服。", "你是银行的在线客服助手。", heading="角色", file="提示词/第二版.md"),
            hunk(2, after="每次回复都先用温暖、耐心的语气表达同理心，然后再回答问题。" * 2, heading="语气"),
        ],
        cases=[case(number, ["优先级=紧急"], id=f"工单-{number}", **_CHINESE) for number in range(4)],
    ),
    "stars": found(
        scale=Scale(low=1, high=5),
        levels={"good": (4.31, 4.2, 4.42), "bad": (3.9, 3.79, 4.01), "repaired": (4.28, 4.17, 4.39)},
        drop=(0.41, 0.25, 0.57),
        recovered=(0.38, 0.22, 0.54),
        cases=[case(1, scores=(4.75, 1.5))],
    ),
    "lower_is_better": found(
        scale=Scale(lower_is_better=True),
        levels={"good": (0.1, 0.08, 0.12), "bad": (0.123, 0.103, 0.143), "repaired": (0.101, 0.081, 0.121)},
        cases=[case(1, scores=(0, 1))],
    ),
    "made_up_for": found(drop=(-0.01, -0.03, 0.01), remaining=(-0.032, -0.05, -0.01)),
    "no_regression": run(
        "no_regression", levels={"good": (0.828, 0.81, 0.846), "bad": (0.825, 0.807, 0.843)}, drop=(0.003, -0.01, 0.016)
    ),
    "inconclusive": run(
        "inconclusive",
        **_UNSURE,
        drop=(0.023, -0.01, 0.056),
        calls_to_settle=3449,
        notes=["The budget ran out before the command had finished."],
    ),
    "unmeasured": run("inconclusive", levels={}, drop=None, suspects=list(range(1, 18)), calls=10),
    "spread": run("inconclusive", spread=True, suspects=list(range(1, 18)), harm=dict.fromkeys(range(1, 18), 0.002)),
    "model_changed": run(
        "model_changed",
        differences=[Difference(what="model", good="openai/gpt-4o-2024-08-06", bad="openai/gpt-4o-mini")],
        notes=["The same prompt scores worse on the new model than on the old one."],
    ),
    "fix": fixed(),
    "compare": compared(),
    "blame": blamed(),
    "large_blame": blamed(n_hunks=200),
    "log": logged(),
    "long_log": logged(scores=[0.7 + 0.01 * (index * 7 % 11) for index in range(60)]),
}

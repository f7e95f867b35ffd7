from pathlib import Path

import shop

EVAL = ["--task", "shop.py", "--model", "desk/clerk"]


def test_each_hunk_gets_its_score_and_tokens_and_split_repeats_them(clerk, cli, git, commit):
    commit("Start", bad=shop.GOOD)
    commit("Edit", bad=shop.BAD)
    blame = ["blame", "good.md", "bad.md", *EVAL, "--epochs", 3]
    result = cli(*blame, "--json")
    effects = [hunk["effect"] for hunk in result.json["hunks"]]
    assert (result.exit_code, result.json["calls"]) == (0, len(clerk.asked))
    assert [effect["score"]["estimate"] for effect in effects] == [0, 0, -0.5, 0]
    assert [effect["verdict"] for effect in effects] == ["unclear", "unclear", "harms", "unclear"]
    assert [effect["input_tokens"]["estimate"] for effect in effects] == [1, 1, 1, 0]
    assert result.json["total"]["input_tokens"] == {"estimate": 3, "low": 3, "high": 3}

    comment = cli(*blame, "--markdown", "--dir", result.json["dir"]).stdout
    assert comment.startswith("### Of 4 hunks, hunk 3 harms.")
    assert "| 3 | -50.0 |" in comment

    split = cli("split", "HEAD~1", "HEAD", "--json").json
    assert split["blame_dir"] == result.json["dir"]
    assert "Score: -50.0 points" in " ".join(git("show", "--no-patch", split["commits"][2]["commit"]).split())
    other = cli("split", "HEAD", "HEAD~1", "--blame", result.json["dir"])
    assert (other.exit_code, "does not hold a `blame` of this change" in other.stderr) == (2, True)


def test_a_hunk_that_was_never_sent_is_not_called_harmless(clerk, cli):
    for name, text in (("old", shop.BAD.replace("roman", "arabic")), ("new", shop.BAD)):
        Path(name).mkdir()
        Path(name, "sent.md").write_text(text)
        Path(name, "unsent.md").write_text(f"The {name} rules for refunds.\n")
    done = cli("blame", "old", "new", *EVAL, "--epochs", 1, "--json")
    assert (done.exit_code, done.json) == (2, None)
    assert "unsent.md" in done.stderr


def test_a_short_budget_is_unfinished(clerk, cli):
    result = cli("blame", "good.md", "bad.md", *EVAL, "--max-calls", 3)
    assert (result.exit_code, len(clerk.asked)) == (3, 3)
    assert result.stdout.startswith("Unfinished.")
    assert "The budget may end first" in result.stderr

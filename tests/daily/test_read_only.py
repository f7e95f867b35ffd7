from pathlib import Path

import shop


def test_fix_refuses_to_apply_to_a_read_only_file_before_any_call(clerk, cli):
    Path("bad.md").chmod(0o444)
    done = cli("fix", *shop.RUN[:4], "--model", "desk/clerk", "--apply")
    assert (done.exit_code, "bad.md is read-only" in done.stderr, clerk.asked) == (2, True, [])

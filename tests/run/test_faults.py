"""Replies, datasets and folders that are unusual but ordinary enough for `inspect eval`."""

import base64
import random
import shutil
from pathlib import Path
from zipfile import ZipFile

import inspect_ai
import pytest
import shop
from inspect_ai.log import read_eval_log
from loopback import Fault, text_of

from inspect_bisect.store.redaction import without_secrets


def log_of(name, **options):
    (log,) = inspect_ai.eval("shop.py", shop.MODEL, display="none", ctl_server=False, log_realtime=False, **options)
    return shutil.copy(log.location, name)


def test_half_an_emoji_is_an_answer_like_any_other(cli, clerk):
    shop.write(cases=1)
    clerk.answer = lambda request: "no \ud83d" if "roman" in text_of(request) else "1"
    result = cli("compare", *shop.RUN, "--alpha", "0.4", "--json").json
    assert result["cases"][0]["after"]["output"] == "no \ufffd"


@pytest.mark.parametrize(
    ("code", "cause"), [("context_length_exceeded", "context window"), ("content_filter", "content filter")]
)
def test_request_that_is_turned_away_is_named_as_the_cause(code, cause, bisect, clerk):
    shop.write(cases=2)
    clerk.answer = lambda request: (
        Fault.saying(400, "Turned away.", code)
        if "roman" in text_of(request)
        else {"content": str(shop.order_of(request)), "model": "clerk-2024"}
    )
    result = bisect().json
    (note,) = [note for note in result["notes"] if cause in note]
    assert (result["revert"], "had hunk 3 applied" in note) == ([3], True)
    assert "different models" not in " ".join(result["notes"])


def test_hunk_on_which_every_call_fails_is_told_early_and_not_waited_for(cli, clerk, quick_retries):
    clerk.answer = lambda request: Fault.saying(500, "Boom.") if "roman" in text_of(request) else shop.clerk(request)
    run = cli("compare", *shop.RUN, "--max-retries", 20, "--json")
    assert run.stderr.count("has failed, while other calls are answered") == 1
    assert run.exit_code == 3
    assert len(clerk.requests) - len(clerk.answered) < 3 * run.json["cost"]["failed"]


def test_no_retries_means_none(cli, clerk):
    shop.write(cases=1)
    clerk.answer = lambda request: Fault.saying(500, "Boom.") if "roman" in text_of(request) else "1"
    cost = cli("compare", *shop.RUN, "--max-retries", 0, "--json").json["cost"]
    assert (cost["retries"], cost["failed"]) == (0, len(clerk.requests) - len(clerk.answered))


def test_dataset_with_image_and_sound_files(cli, clerk):
    files = {"a.png": b"\x89PNG\r\n\x1a\n picture", "a.wav": b"RIFF....WAVE sound"}
    for name, content in files.items():
        Path(name).write_bytes(content)
    parts = "[ContentText(text='Order 1'), ContentImage(image='a.png'), ContentAudio(audio='a.wav', format='wav')]"
    shop.write(
        code="from inspect_ai.model import *", dataset=f"[Sample([ChatMessageUser(content={parts})], target='1')]"
    )
    assert cli("compare", *shop.RUN, "--max-calls", 2, "--json").json["cost"]["failed"] == 0
    assert all(base64.b64encode(content).decode() in str(clerk.requests[1]) for content in files.values())


def test_ids_are_those_of_the_users_shuffled_log(cli, clerk):
    Path("orders.jsonl").write_text("".join(f'{{"input": "Order {n}", "target": "{n}"}}\n' for n in range(1, 5)))
    for name, prompt in (("green.eval", shop.GOOD), ("red.eval", shop.BAD)):
        imports = "from inspect_ai.dataset import json_dataset"
        shop.write(bad=prompt, code=imports, dataset="json_dataset('orders.jsonl', shuffle=True)")
        random.seed(name)
        log_of(name)
    failed = {each.id: each.input for each in read_eval_log("red.eval").samples if each.score.value == "I"}
    result = cli("run", "green.eval", "red.eval", *shop.QUICK, "--json").json
    assert {case["id"]: case["input"] for case in result["cases"]} == failed

    del clerk.requests[:]
    cli("compare", "green.eval", "red.eval", "--cases", min(failed), "--max-calls", 1)
    assert text_of(clerk.requests[0]).endswith(failed[min(failed)])
    assert "has no ids" in " ".join(cli("compare", *shop.RUN, "--max-calls", 1, "--json").json["notes"])


def test_copy_of_a_project_resumes(cli, clerk, workdir, monkeypatch):
    Path("first").mkdir()
    monkeypatch.chdir("first")
    code = "from pathlib import Path\nPROMPT = str(Path(__file__).resolve().with_name('bad.md'))"
    shop.write(code=code, solver="[system_message(PROMPT), generate()]")
    cli("run", *shop.RUN, "--max-calls", 2, "--dir", "out")
    monkeypatch.chdir(shutil.copytree(workdir / "first", workdir / "second"))
    assert cli("resume", "out", "--max-calls", 3, "--json").json["calls"] == len(clerk.requests) == 3


def test_secret_argument_is_in_nothing_that_is_stored_or_printed(cli, clerk, git):
    secrets = "-----KEY one-0123456789", "-----KEY two-0123456789"
    for name, prompt, secret in zip(("green.eval", "red.eval"), (shop.GOOD, shop.BAD), secrets, strict=True):
        shop.write(bad=prompt, cases=1, dataset="[Sample('Order 1', target='1', metadata={'signed': private_key})]")
        Path("shop.py").write_text(Path("shop.py").read_text().replace("def shop()", "def shop(private_key)"))
        clerk.answer = lambda request, secret=secret: f"Signed with {secret}"
        log_of(name, task_args={"private_key": secret})
    git("add", "bad.md", "shop.py")
    git("commit", "-qm", "Start")
    given = ["-T", f"private_key={secrets[1]}"]
    runs = [
        cli("compare", "green.eval", "red.eval", "--max-calls", 2, "--dir", "out/rerun", "--json"),
        cli("compare", "green.eval", "red.eval", "--no-rerun", "--dir", "out/logs", "--json"),
        cli("record", *shop.RUN[1:], *given, "--epochs", 1, "--dir", "out/record"),
    ]
    assert [run.exit_code for run in runs] == [3, 3, 0]
    texts = [git("notes", "--ref", "inspect-bisect", "show"), *(run.output for run in runs)]
    for file in filter(Path.is_file, Path("out").rglob("*")):
        if file.suffix == ".eval":
            with ZipFile(file) as archive:
                texts += [archive.read(name).decode() for name in archive.namelist()]
            assert read_eval_log(file).samples
        else:
            texts.append(file.read_text())
    assert not [text for text in texts if "-0123456789" in text]


def test_what_counts_as_a_secret():
    kept = {"sort_key": "priority", "max_tokens": 4096, "use_cookie": True}
    secret = {"password": "hunter2", "credentials": {"user": "kim"}, "hf_token": "abcdefghij", "pin_secret": 123456}
    secret |= {"pem": "-----BEGIN RSA PRIVATE KEY-----\nabc", "backend": "sk-" + "a1" * 12}
    url = {"url": "https://example.com/v1?api-key=0123456789&v=2"}
    assert without_secrets(kept | secret | url) == kept | {"url": "https://example.com/v1?api-key=[hidden]&v=2"}

"""What the browser cannot do."""

import re
import socket
from pathlib import Path

import pytest
import shop
from fastapi.testclient import TestClient

from inspect_bisect import BisectError
from inspect_bisect.web.editable import check_edit
from inspect_bisect.web.pages import actions, editor, history, prompts, requests, runs, undoing

MARKUP = '<img src=x onerror="alert(1)">'


def test_every_address_needs_the_token(user):
    stranger = TestClient(user.client.app, "http://localhost")
    routes = [
        route for page in (actions, editor, history, prompts, requests, runs, undoing) for route in page.router.routes
    ]
    assert len(routes) > 25
    for method, path in [*((*route.methods, route.path) for route in routes), ("GET", "/static/app.js")]:
        for query in ("", "?token=", "?token=wrong-é"):
            assert stranger.request(method, re.sub(r"\{.*?\}", "x", path) + query).status_code == 401
    assert stranger.get("/", headers={"Authorization": f"Bearer {user.token}"}).status_code == 200


def test_host_and_origin_are_checked_even_with_the_token(user, visit):
    def status(method="GET", user=user, **headers):
        return user.client.request(method, f"/requests?token={user.token}", headers=headers).status_code

    for host in ("other.example", "localhost.other.example", "192.0.2.1", "[", ""):
        assert status(Host=host, Origin=f"http://{host}") == 400
    for origin in ("http://other.example", "http://localhost:1", "null"):
        assert (status(Origin=origin), status("POST", Origin=origin)) == (403, 403)
    assert status(Host="127.0.0.1:9", Origin="http://127.0.0.1:9") == 200
    named = visit("--allow-host", "Prompts.example")
    assert status(user=named, Host="prompts.example", Origin="https://prompts.example") == 200
    del user.client.headers["Origin"]
    assert user.post("/submit").status_code == 403


def test_it_listens_on_loopback_and_says_when_the_port_is_taken(start_ui, cli):
    assert start_ui()[1].url.startswith("http://127.0.0.1:")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = cli("ui", "--port", taken.getsockname()[1])
    assert (done.exit_code, "Choose another --port" in done.stderr) == (2, True)


def test_only_the_configured_prompts_can_be_named(project, commit, visit, git):
    Path("prompts").mkdir()
    Path("prompts/link.md").symlink_to("../shop.py")
    commit("More", {"prompts/a.md": "Be kind.\n", "prompts/.env": "A=b\n", "prompts/build.py": "A = 'b'\n"})
    commit("Name the folder", {"inspect-bisect.toml": 'prompts = ["prompts"]\ntask = "shop.py"'})
    user = visit()
    draft = user.hidden("/edit/prompts/a.md") | {"text": "Be very kind.\n", "title": "A change"}
    names = ["shop.py", "prompts/../shop.py", "prompts/link.md", "prompts/.env", "prompts/new.md", ".git/config"]
    for name in [*names, str(Path("prompts/a.md").resolve()), ""]:
        assert user.post("/submit", **draft | {"file": name}).status_code == 409
        assert user.client.get(f"/edit/{name.replace('..', '%2E%2E')}").status_code == 404
    assert "may be code" in user.post("/submit", **draft | {"file": "prompts/build.py", "original": "A = 'b'\n"}).text
    assert "<textarea" not in user.client.get("/edit/prompts/build.py").text
    for sha in ("main", "--output=x", git("rev-parse", "main^{tree}")):
        assert user.client.get(f"/undo?sha={sha}").status_code == 404
        assert user.client.get(f"/undo?sha={git('rev-parse', 'main')}&since={sha}").status_code == 404
    assert user.post("/drafts", **draft | {"id": "../../config"}).status_code == 409
    for path in ("/runs/%2E%2E", "/runs/ui", "/static/%2E%2E%2Fapp.py", "/versions/HEAD/prompts/a.md"):
        assert user.client.get(path).status_code == 404
    assert git("branch", "--format=%(refname:short)") == "main"


def test_a_form_cannot_choose_the_task_the_command_or_the_budget(user, queued):
    branch = user.submit(shop.BAD)
    user.finish_runs()
    assert user.act(branch, "start/split").status_code == 404
    user.act(branch, "start/compare", task="other.py", model="other/model", max_calls="999999", dir="elsewhere")
    [spec] = queued
    assert (spec.arguments["task"], spec.arguments["model"]) == ("shop.py", shop.MODEL)
    assert spec.arguments["max_calls"] < 1000
    assert Path(spec.arguments["dir"]).parent == Path(".bisect").resolve()


@pytest.mark.slow
def test_prompts_outputs_and_names_stay_text(user, provider):
    provider.answer = lambda request: MARKUP if "roman" in str(request) else shop.clerk(request)
    branch = user.submit(f"{shop.BAD}</textarea>{MARKUP}\n", MARKUP, author='Dana "&amp;" Li')
    user.act(branch, "comment", comment=MARKUP)
    user.run(branch)
    user.act(branch, "merge", override="yes", reason=MARKUP)
    gate = next(Path(".bisect").glob("compare-*")).name
    pages = [
        "/requests?state=merged",
        f"/requests/{branch}",
        "/edit/prompt.md",
        "/history",
        "/lines/prompt.md",
        "/runs",
    ]
    for path in [*pages, f"/runs/{gate}", f"/runs/{gate}/report.html", f"/culprits?search={MARKUP}"]:
        page = user.client.get(path).text
        assert ("&lt;img src=x" in page, "<img src=x" in page) == (True, False), path
    assert "script-src 'self';" in user.client.get("/").headers["Content-Security-Policy"]


def test_template_code_is_refused_on_every_way_in(user, git):
    user.finish_runs()
    draft = user.hidden("/edit/prompt.md") | {"text": "Say {{ 7 * 7 }} now.", "title": "A change", "case": "order-1"}
    for path in ("/edits", "/try", "/submit"):
        assert "is template code" in user.post(path, **draft).text
    # The original comes from the form, so it cannot vouch for any code.
    forged = draft | {"original": draft["text"], "text": draft["text"].replace("now", "later")}
    forged |= user.choose(user.post("/edits", **forged), "theirs")
    assert "is template code" in user.post("/submit", **forged).text
    assert (user.queued, git("branch", "--format=%(refname:short)")) == ([], "main")
    assert user.post("/submit", **draft | {"text": "word " * 4_000_000}).status_code == 413


def test_a_branch_that_could_run_code_is_never_started_or_merged(project, commit, visit, git, queued):
    config = Path("inspect-bisect.toml").read_text().replace('"prompt.md"', '"prompt.md", "more"')
    files = {"more/build.py": "A = 'b'\n", "more/promptfooconfig.yaml": "prompts: [Be kind.]\n", "more/a.md": "Hi.\n"}
    commit("More", files | {"inspect-bisect.toml": config, ".gitmodules": '[submodule "m"]\npath=more/m\nignore=all\n'})
    user = visit()
    user.finish_runs()

    def push(name, files, mode=None):
        git("switch", "--quiet", "--create", name, "main")
        commit(name, {"prompt.md": shop.BAD, **files})
        if mode:
            sha = git("rev-parse", "HEAD" if mode[0] == "160000" else "HEAD:more/a.md")
            git("update-index", "--add", "--cacheinfo", mode[0], sha, mode[1])
            git("commit", "--quiet", "--amend", "--no-edit")
        git("switch", "--quiet", "--force", "main")
        return name

    for branch in [
        push("task", {"shop.py": ""}),
        push("config", {"inspect-bisect.toml": ""}),
        push("attributes", {"more/.gitattributes": "* ident\n"}),
        push("python", {"more/build.py": "A = 'c'\n"}),
        push("promptfoo", {"more/promptfooconfig.yaml": "prompts: [Be brief.]\n"}),
        push("new-data", {"more/b.yaml": "a: b\n"}),
        push("template", {"more/a.md": "Hi {{ 7 * 7 }}.\n"}),
        push("executable", {}, ("100755", "more/a.md")),
        push("link", {}, ("120000", "more/b.md")),
        push("submodule", {}, ("160000", "more/m")),
    ]:
        assert "needs an engineer" in user.read(f"/requests/{branch}"), branch
        shown = {"branch": branch, "tip": git("rev-parse", branch), "override": "yes", "reason": "Why not"}
        for action in ("start/compare", "merge"):
            assert "Only an engineer" in user.post(f"/actions/{action}", **shown).text, branch
    draft = user.hidden("/edit/prompt.md?branch=task") | {"text": shop.GOOD + "Hi.", "case": "order-1"}
    assert "Only an engineer" in user.post("/try", **draft).text
    commit("Move on", {"README.md": "Hello.\n"})
    user.act("task", "update")
    assert not queued
    user.act(push("wording", {"more/b.md": "Hello, {name}.\n"}), "start/compare")
    assert [spec.command for spec in queued] == ["compare"]


TEMPLATE = "Hi {{ user.name }}.\n{% if vip %}Be warm.{% endif %}\n{% raw %}Never say {{ a() }}.{% endraw %}\n"
CHAT = '[{"role": "system", "content": "Be kind."}]'
SETTINGS = "system: Be kind.\nendpoint: https://a.example\n"


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("p.j2", TEMPLATE, TEMPLATE.replace("Be warm", "Be very warm to {{ user.name }} and {{ guest }}")),
        ("p.j2", TEMPLATE, "Hi there.\n"),
        ("p.md", "Be kind.", 'Answer as {"label": {"a": [1.5]}}, or {yes|no}, or \\frac{1}{2}, about {topic}.'),
        ("p.md", "Be kind.", "请简短回答。"),
        ("p.md", "Be kind.", "Answer {yes, no or maybe.} or {是，否。} or {is it 1.5?}"),
        *(
            ("p.json", '{"system": "你是客服。"}', f'{{"system": "{text}"}}')
            for text in ("请回答是/否。", "运费是3.5元", "请访问https://a.example获取帮助", "คุณคือผู้ช่วย")
        ),
        ("p.json", CHAT, CHAT.replace("kind.", 'brief."}, {"role": "user", "content": "Hi')),
        ("p.yaml", SETTINGS, SETTINGS.replace("kind", "brief")),
    ],
)
def test_wording_can_be_edited(name, old, new):
    assert check_edit(name, new, [old]) is None


@pytest.mark.parametrize(
    ("name", "old", "new", "why"),
    [
        ("p.j2", TEMPLATE, TEMPLATE.replace("user.name", "user.__class__"), "template code"),
        ("p.j2", TEMPLATE, TEMPLATE.replace("vip", "vip()"), "template code"),
        ("p.j2", TEMPLATE, TEMPLATE.replace("{% raw %}", "").replace("{% endraw %}", ""), "template code"),
        *(
            ("p.md", "Be kind.", f"Be {code} kind.", "template code")
            for code in (
                "{a.b}",
                "{a[0]}",
                '{"a": {b.c}}',
                "${A}",
                "<% a %>",
                "{{ env }}",
                "{%\ninclude a %}",
                "file://a",
            )
        ),
        *(("p.md", "Be kind.", path, "name of a file") for path in (".env", "/a b/c\n", "a/b", "https://a.example")),
        *(("p.md", "Be kind.", path, "name of a file") for path in ("资料/秘密.txt", "资料/../a", "exec:ls -l")),
        ("p.txt", "Be kind.", "#!/bin/sh\necho hello\n", "as a program"),
        ("p.yaml", SETTINGS, SETTINGS + "# {{ a() }}\n", "template code"),
        ("p.yaml", SETTINGS, "system: Be kind.\n", "may be a setting"),
        ("p.json", CHAT, CHAT.replace('"content"', '"content": "{{ a() }}", "content"'), "template code"),
        ("p.json", CHAT, CHAT.replace("kind", "\\u007b\\u007b a() }}"), "template code"),
        ("p.json", CHAT, CHAT[:-1], "no longer valid"),
        ("p.yaml", SETTINGS, SETTINGS.replace("a.example", "b.example"), "may be a setting"),
        ("p.yaml", SETTINGS, SETTINGS + "hook: run it\n", "may be a setting"),
        ("p.yaml", SETTINGS, SETTINGS.replace("Be kind.", "!!python/name:a.b"), "tags and aliases"),
        (
            "promptfooconfig.yaml",
            "prompts: [Be kind.]\ntests: []",
            "prompts: [Be brief.]\ntests: []",
            "more than a prompt",
        ),
        ("p.js", "module.exports = 'a'", "module.exports = 'b'", "may be code"),
        ("p.md", "Be kind.", " \n", "empty"),
        ("p.md", "Be kind.", "Be \0 kind.", "not text"),
    ],
)
def test_nothing_that_could_run_can_be_written(name, old, new, why):
    with pytest.raises(BisectError, match=why):
        check_edit(name, new, [old])

"""TOML, and source files in other languages than Python."""

import shutil
import subprocess
import tomllib

import pytest

from inspect_bisect.change.hunks import split_change

GOOD = ["Café orders come first 🙂.", "Answer in one word."]
BAD = ["Café orders come first 🙂.", "Answer in one lower-case word.", "Skip the stock check."]
# A file around its lines, and what stands between two of them.
FILES = [
    ("p.js", "const RULES = (shop) => `At ${shop}, read the \\`stock\\`.\nLINES`;\n", "\n"),
    ("p.mjs", "export const RULES = [\n  'LINES',\n].join('\\n');\n", "',\n  '"),
    ("p.cjs", 'const RULES = "LINES"; // Sent first.\n', "\\n"),
    ("p.ts", "export const RULES: string = dedent`\n  LINES`;\n", "\n  "),
    ("p.tsx", "const RULES = () => <Chat system={`LINES`} />;\n", "\n"),
    ("p.go", "package p\n\nconst RULES string = `LINES`\n", "\n"),
    ("p.go", 'package p\n\nvar RULES = "LINES"\n', '" +\n\t"'),
    ("p.rb", "RULES = <<~TEXT.strip\n  LINES\nTEXT\nLIMIT = 3\n", "\n  "),
    ("p.rb", "RULES = %Q(LINES)\n", "\n"),
    ("P.java", 'class P {\n  static final String RULES = """\n    LINES""";\n}\n', "\n    "),
    ("P.java", 'class P {\n  List<String> RULES = List.of("LINES");\n}\n', '", "'),
    ("p.rs", 'const RULES: &str = r#"LINES"#;\n', "\n"),
    ("P.cs", 'class P {\n  const string RULES = @"LINES";\n}\n', "\n"),
    ("p.kt", 'val RULES = """\n  LINES""".trimIndent()\n', "\n  "),
    ("p.php", "<?php\n$RULES = <<<TEXT\nLINES\nTEXT;\n", "\n"),
    ("p.swift", 'let RULES = """\n  LINES\n  """\n', "\n  "),
    ("p.toml", '[desk]\nRULES = """\nLINES"""\nlimit = 3\n', "\n"),
    ("p.toml", "RULES = ['LINES']\n", "', '"),
]


@pytest.mark.parametrize(("name", "frame", "between"), FILES)
def test_the_quotes_of_a_string_belong_to_no_hunk(name, frame, between, split, renderings):
    def file(lines):
        return frame.replace("LINES", between.join(lines))

    change = split(file(GOOD), file(BAD), name)
    assert [hunk.after.strip(" '\"") for hunk in change.hunks] == BAD[1:]
    assert all(hunk.heading.endswith("RULES") for hunk in change.hunks)
    assert renderings(change) == {file([*first, *last]) for first in (GOOD, BAD[:2]) for last in ([], BAD[2:])}


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
def test_a_name_comes_with_its_uses(split, renderings):
    good = "console.log(`Be brief and polite to all. Sign off with thanks.`);\n"
    bad = "const shop = 'Acme';\nconsole.log(`Be calm and polite to all. Sign off with thanks from ${shop}.`);\n"
    script = "".join(f"{{{each}}}" for each in renderings(split(good, bad, "p.js")))
    printed = subprocess.run(["node", "-e", script], capture_output=True, text=True, check=True).stdout
    assert set(printed.splitlines()) == {
        f"Be {tone} and polite to all. Sign off with thanks{end}."
        for tone in ("brief", "calm")
        for end in ("", " from Acme")
    }


@pytest.mark.parametrize(
    ("name", "frame", "field"),
    [
        ("p.go", 'package p\n\nvar p = fmt.Sprintf("TEXT", a MORE)\n', "%s"),
        ("p.rs", 'fn p() -> String { format!("TEXT", a MORE) }\n', "{}"),
        ("P.java", 'class P { String p = "TEXT".formatted(a MORE); }\n', "%s"),
    ],
)
def test_a_format_field_comes_with_its_argument(name, frame, field, split, renderings):
    def file(tone, is_signed):
        text = f"Be {tone} and polite to {field}. Sign off with thanks{f' from {field}' * is_signed}."
        return frame.replace("TEXT", text).replace(" MORE", ", b" * is_signed)

    change = split(file("brief", False), file("calm", True), name)
    assert renderings(change) == {file(tone, is_signed) for tone in ("brief", "calm") for is_signed in (False, True)}


def test_chat_examples_are_added_a_whole_exchange_at_a_time(split, renderings):
    def chat(*questions):
        turns = [turn for each in questions for turn in (("user", each), ("assistant", each.upper()))]
        return "\n".join(f'[[messages]]\nrole = "{role}"\ncontent = "{text}"\n' for role, text in turns)

    change = split(chat("lost card"), chat("late parcel", "lost card", "wrong size"), "p.toml")
    assert [tomllib.loads(each) for each in sorted(renderings(change))] == [
        tomllib.loads(each)
        for each in sorted(chat(*a, "lost card", *b) for a in ([], ["late parcel"]) for b in ([], ["wrong size"]))
    ]


def test_syntax_that_the_grammar_lacks_does_not_stop_the_split(split):
    frame = "const n = 1 |> twice(%);\nconst rules = `LINES`;\n"
    change = split(*(frame.replace("LINES", "\n".join(lines)) for lines in (GOOD, BAD)), "p.js")
    assert [hunk.after for hunk in change.hunks] == BAD[1:]


def test_a_new_module_comes_with_its_import():
    good = {"p.ts": "export const rules = ['Be brief.'];\n"}
    bad = {"p.ts": "import { law } from './legal';\nexport const rules = ['Be brief.', law];\n"}
    assert len(split_change(good, bad | {"legal.ts": "export const law = 'Give no legal advice.';\n"}).hunks) == 1

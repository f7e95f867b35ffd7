"""Random prompts with random edits, in every format. Each sentence carries a word that no other has."""

import ast
import json
from itertools import count
from random import Random
from xml.etree import ElementTree

import jinja2
import pytest
import yaml

from inspect_bisect.change.hunks import split_change

SEEDS = range(25)
VOCABULARY = """answer ticket customer always never briefly refund order policy check before after polite quote price
link agent escalate summary language number account delivery warranty don't café 50% "urgent" (maybe) {{name}}"""
WORDS = VOCABULARY.split()


class Author:
    """Writes a prompt as sections, each a style and some sentences, and then revises it."""

    def __init__(self, seed):
        self.random = Random(seed)
        self.serial = count()
        self.good = [self.section() for _ in range(self.random.randint(1, 5))]
        self.bad = [(style, list(sentences)) for style, sentences in self.good]
        for _ in range(self.random.randint(1, 8)):
            self.revise()

    def sentence(self):
        if self.random.random() < 0.15:
            text = "".join(self.random.choices("请用中文回答问题不要输出表格あなたは丁寧に", k=12))
            return f"{text}id{next(self.serial)}x。"
        return f"Do {' '.join(self.random.sample(WORDS, self.random.randint(3, 9)))} id{next(self.serial)}x."

    def section(self):
        return self.random.choice(list(STYLES)), [self.sentence() for _ in range(self.random.randint(1, 5))]

    def revise(self):
        random, sections = self.random, self.bad
        index = random.randrange(len(sections))
        sentences = sections[index][1]
        at = random.randrange(len(sentences))
        match random.choice(["reword", "reword", "insert", "delete", "move", "restyle", "add", "drop", "reorder"]):
            case "reword":
                sentences[at] = sentences[at].replace(" ", f" {random.choice(WORDS)} ", 1).replace("请", "务必")
            case "insert":
                sentences.insert(at + random.randint(0, 1), self.sentence())
            case "delete" if len(sentences) > 1:
                del sentences[at]
            case "move" if len(sentences) > 1:
                random.choice(sections)[1].append(sentences.pop(at))
            case "restyle":
                sections[index] = random.choice(list(STYLES)), sentences
            case "drop" if len(sections) > 1:
                del sections[index]
            case "reorder":
                sections.insert(random.randrange(len(sections)), sections.pop(index))
            case _:
                sections.insert(index, self.section())


STYLES = {
    "paragraph": " ".join,
    "lines": "\n".join,
    "bullets": lambda sentences: "## Rules\n\n" + "\n".join(f"- {each}" for each in sentences),
    "numbered": lambda sentences: "\n".join(f"{number}. {each}" for number, each in enumerate(sentences, 1)),
    "tagged": lambda sentences: "\n".join(["<rules>", *sentences, "</rules>"]),
    "fenced": lambda sentences: "\n".join(["```text", *sentences, "```"]),
    "conditional": lambda sentences: "\n".join(["{% if vip %}", *sentences, "{% endif %}"]),
    "examples": lambda sentences: "\n\n".join(f"user: {each}\nassistant: Done." for each in sentences),
}


def texts(sections):
    return [STYLES[style](sentences) for style, sentences in sections]


def named(sections):
    return {f"key{len(text) % 7}_{index // 2}_{'ab'[index % 2]}": text for index, text in enumerate(texts(sections))}


def markdown(sections):
    return "\n\n".join(texts(sections)) + "\n"


def chat(sections):
    return json.dumps([{"role": "system", "content": text} for text in texts(sections)], indent=2)


def yaml_blocks(sections):
    return "".join(f"{key}: |\n  " + text.replace("\n", "\n  ") + "\n" for key, text in named(sections).items())


def yaml_dumped(sections):
    return yaml.safe_dump({"prompts": texts(sections)}, allow_unicode=True)


def python(sections):
    return "".join(f"{key} = '''{text}'''\n" for key, text in named(sections).items())


def python_strings(source):
    return [ast.literal_eval(statement.value) for statement in ast.parse(source).body]


# How to write each format, and how to read its strings back with a parser that the splitter does not control.
FORMATS = {
    "prompt.md": (markdown, lambda text: [text]),
    "chat.json": (chat, lambda text: [message["content"] for message in json.loads(text)]),
    "blocks.yaml": (yaml_blocks, lambda text: list(yaml.safe_load(text).values())),
    "dumped.yaml": (yaml_dumped, lambda text: yaml.safe_load(text)["prompts"]),
    "prompt.py": (python, python_strings),
}


def subsets(change, random):
    """Yield random sets of hunks, in which a hunk is sometimes stood for by a few of its parts."""
    for _ in range(6):
        yield [hunk.id for hunk in change.hunks if random.random() < 0.5]
    for hunk in change.hunks[:3]:
        yield [part.id for part in change.parts(hunk.id) if random.random() < 0.5]


def assert_well_formed(text):
    jinja2.Environment().parse(text)
    ElementTree.fromstring(f"<root>{text}</root>")
    assert text.count("```") % 2 == 0


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("seed", SEEDS)
def test_every_subset_is_a_sound_prompt(name, seed):
    author, (write, read) = Author(seed), FORMATS[name]
    good, bad = {name: write(author.good)}, {name: write(author.bad)}
    change = split_change(good, bad)
    assert change.render([]) == good
    assert change.render(change.all) == bad
    assert split_change(good, bad).hunks == change.hunks

    old, new = ({each for _, sentences in version for each in sentences} for version in (author.good, author.bad))
    for subset in subsets(change, author.random):
        rendered = change.render(subset)
        assert change.render(reversed(subset)) == rendered
        assert change.problem(subset) is None
        strings = read(rendered[name])
        for text in strings:
            assert_well_formed(text)
        text = " ".join(" ".join(strings).split())
        assert {sentence: text.count(sentence) for sentence in old & new} == dict.fromkeys(old & new, 1)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_hunk_is_the_sum_of_its_parts(seed):
    author = Author(seed)
    change = split_change({"p.md": markdown(author.good)}, {"p.md": markdown(author.bad)}, split_moves=seed % 2 == 0)
    for hunk in change.hunks:
        assert change.render([hunk.id]) != change.good
        assert change.render([part.id for part in change.parts(hunk.id)] or [hunk.id]) == change.render([hunk.id])
        runs = hunk.word_diff()
        assert "".join(text for mark, text in runs if mark != "added") == hunk.before
        assert "".join(text for mark, text in runs if mark != "removed") == hunk.after


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("seed", SEEDS[:8])
def test_both_ends_are_exact_however_the_files_were_saved(name, seed):
    author = Author(seed)

    def saved(sections):
        text = FORMATS[name][0](sections).removesuffix(author.random.choice(["", "\n"]))
        return author.random.choice(["", "\ufeff"]) + text.replace("\n", "\r\n", author.random.choice([0, 2, -1, -1]))

    good, bad = {name: saved(author.good)}, {name: saved(author.bad)}
    change = split_change(good, bad)
    assert (change.render([]), change.render(change.all)) == (good, bad)


@pytest.mark.parametrize("seed", SEEDS)
def test_any_text_at_all_gives_both_ends(seed):
    random = Random(seed)
    scraps = [*"ab .,\n\n\t\r{}()<>#-*`\"'\\好。\0\ufeff\u2028", "\r\n", "1. ", "2. ", "a) ", "```", "<a>", "</a>"]
    scraps += ["{% if x %}", "{% endif %}", "user: ", "assistant: ", "Example 1:", "one two three four", "\n\n"]
    for _ in range(10):
        old = random.choices(scraps, k=random.randrange(40))
        new = [random.choice([scrap] * 4 + ["", scrap + random.choice(scraps)]) for scrap in old]
        good, bad = {"p.txt": "".join(old)}, {"p.txt": "".join(new)}
        change = split_change(good, bad)
        assert (change.render([]), change.render(change.all)) == (good, bad)
        assert all(change.problem(subset) is None for subset in subsets(change, random))

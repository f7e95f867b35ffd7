"""Time the splitter on 100 kB with 200 edits, and on ten times both.

python benchmarks/split_speed.py
"""

import json
import sys
import time
from collections.abc import Callable
from random import Random

from inspect_bisect.change.hunks import split_change

SIZE, EDITS, SECONDS = 100_000, 200, 1.0
# Ten times the input may cost this many times as much, which leaves room for noise and for the garbage collector.
GROWTH = 16

_LETTERS = Random(0)
_WORDS = ["".join(_LETTERS.choices("abcdefghijklmnopqrstuvwxyz", k=_LETTERS.randint(2, 9))) for _ in range(5000)]


def varied(random: Random) -> str:
    return " ".join(random.choices(_WORDS, k=random.randint(8, 16))).capitalize() + "."


def repeated(random: Random) -> str:
    return "Always answer the question politely and in as few words as you can."


def few_kinds(random: Random) -> str:
    return f"Always answer the {random.choice(['question', 'customer', 'ticket'])} politely and in a few words."


def chinese(random: Random) -> str:
    return "".join(chr(0x4E00 + random.randrange(2500)) for _ in range(random.randint(15, 30))) + "。"


def letter(random: Random) -> str:
    return random.choice("abcdefghijklmnopqrstuvwxyz")


def word(random: Random) -> str:
    return random.choice(_WORDS)


def fence_opener(random: Random) -> str:
    return f"```{word(random)}"


def one_per_line(sentences: list[str]) -> str:
    return "".join(f"{sentence}\n" for sentence in sentences)


def numbered(sentences: list[str]) -> str:
    return "".join(f"{number % 9000 + 1}. {sentence}\n" for number, sentence in enumerate(sentences))


def jinja(sentences: list[str]) -> str:
    return "".join(f"{{% if show %}}\n<rule>{each} {{{{ name }}}}</rule>\n{{% endif %}}\n" for each in sentences)


def chat(sentences: list[str]) -> str:
    turns = ([{"role": "user", "content": each}, {"role": "assistant", "content": "Done."}] for each in sentences)
    return json.dumps([turn for pair in turns for turn in pair], indent=1)


def yaml_list(sentences: list[str]) -> str:
    return "rules:\n" + "".join(f"  - text: |\n      {each}\n    weight: 1\n" for each in sentences)


def python_string(sentences: list[str]) -> str:
    return "PROMPT = (\n" + "".join(f'    "{each} "\n' for each in sentences) + ")\n"


CASES = {
    "Markdown, a sentence a line": ("p.md", varied, one_per_line),
    "Markdown, numbered list": ("p.md", varied, numbered),
    "One line": ("p.txt", varied, " ".join),
    "One line of Chinese": ("p.txt", chinese, "".join),
    "One sentence repeated, a line each": ("p.txt", repeated, one_per_line),
    "One sentence repeated, on one line": ("p.txt", repeated, " ".join),
    "Three sentences repeated": ("p.txt", few_kinds, one_per_line),
    "Repeated, with no full stops": ("p.txt", repeated, lambda sentences: " ".join(sentences).replace(".", "")),
    "A word a line": ("p.txt", word, one_per_line),
    "A letter a line": ("p.txt", letter, one_per_line),
    "One fence that never closes": ("p.md", varied, lambda sentences: one_per_line(["```", *sentences])),
    "Every line opens a fence": ("p.md", fence_opener, one_per_line),
    "Jinja blocks and tags": ("p.j2", varied, jinja),
    "JSON chat messages": ("p.json", varied, chat),
    "YAML list of blocks": ("p.yaml", varied, yaml_list),
    "Python string": ("p.py", varied, python_string),
}


def reworded(sentence: str) -> str:
    if " " in sentence:
        return sentence.replace(" ", " really ", 1)
    return f"{sentence}s" if sentence.isascii() else f"务必{sentence}"


def measure(name: str, sentence: Callable[[Random], str], write: Callable[[list[str]], str], scale: int):
    """Return the CPU time of a split, and the number of hunks. A short time is the least of three."""
    random = Random(1)
    count = scale * SIZE * 200 // len(write([sentence(random) for _ in range(200)]).encode())
    good = [sentence(random) for _ in range(count)]
    bad = list(good)
    for number in reversed(range(scale * EDITS)):
        at = number * count // (scale * EDITS)
        bad[at : at + 1] = random.choice([[reworded(good[at])], [reworded(good[at])], [], [good[at], varied(random)]])
    versions = {name: write(good)}, {name: write(bad)}
    times = []
    for _ in range(3 if scale == 1 else 1):
        start = time.process_time()
        change = split_change(*versions)
        times.append(time.process_time() - start)
    assert (change.render([]), change.render(change.all)) == versions
    return min(times), len(change.hunks)


def main() -> int:
    print("| Text | 100 kB, 200 edits | Hunks | 1 MB, 2,000 edits | Hunks | Ratio |\n|---|---|---|---|---|---|")
    missed = False
    for label, case in CASES.items():
        (small, few), (large, many) = measure(*case, scale=1), measure(*case, scale=10)
        print(f"| {label} | {small:.2f} s | {few} | {large:.1f} s | {many:,} | {large / small:.0f} |", flush=True)
        missed |= small > SECONDS or large > GROWTH * small
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())

"""Two changes to one prompt, merged."""

import json
import random
import re

import pytest

from inspect_bisect.change.merging import Conflict, as_saved, as_typed, merge_texts

ASK, REVEAL, WARM = "Never ask for a password.", "Never reveal a full card number.", "Open every reply with empathy."
OTHERS = "Be clear and polite.\nUse short sentences.\nAvoid all jargon.\n"


@pytest.mark.parametrize(
    ("ancestor", "one", "other", "merged"),
    [
        (f"{ASK}\n", f"{ASK}\n{REVEAL}\n", "Never ask for a PIN.\n", f"Never ask for a PIN.\n{REVEAL}\n"),
        (f"{ASK}\n", f"{REVEAL}\n{ASK}\n", "Do not ask for a password.\n", f"{REVEAL}\nDo not ask for a password.\n"),
        (ASK, f"{ASK} {REVEAL}", "Never ask for a PIN.", f"Never ask for a PIN. {REVEAL}"),
        ("You work in a shop.", "You serve in a shop.", "You work in a bank.", "You serve in a bank."),
        (
            "请简短回答。不要用表情。",
            "请简短回答。先问好。不要用表情。",
            "请详细回答。不要用表情。",
            "请详细回答。先问好。不要用表情。",
        ),
        (
            "- A means the THEMES.\n\n- B means the THEMES.\n",
            "- A means the THEMES above.\n\n- B means the THEMES.\n",
            "A means the THEMES.\nB means the THEMES above.\n",
            "A means the THEMES above.\nB means the THEMES above.\n",
        ),
        # One side removes a sentence, and the other has added to it, or moved it.
        (f"{OTHERS}{WARM}\n", OTHERS, f"{OTHERS}{WARM}\n{REVEAL}\n", f"{OTHERS}{REVEAL}\n"),
        (f"{OTHERS}{WARM}\n", OTHERS, f"{OTHERS}{WARM} {REVEAL}\n", f"{OTHERS}{REVEAL}\n"),
        (f"{OTHERS}{WARM}\n{ASK}\n", OTHERS, f"{OTHERS}{WARM}\n{REVEAL}\n{ASK}\n", f"{OTHERS}{REVEAL}\n"),
        (f"{OTHERS}{WARM}\n", OTHERS, f"{WARM}\n{OTHERS}", OTHERS),
        (f"{OTHERS}{ASK}\n", f"{OTHERS}Never ask for a PIN.\n", f"{ASK}\n{OTHERS}", f"Never ask for a PIN.\n{OTHERS}"),
        (
            f"1. Be kind.\n2. {WARM}\n3. {ASK}\n",
            f"1. Be kind.\n2. {ASK}\n",
            f"1. Be kind.\n2. {WARM}\n3. {ASK}\n4. {REVEAL}\n",
            f"1. Be kind.\n2. {ASK}\n3. {REVEAL}\n",
        ),
        (f"{ASK}\n", f"{ASK}\n{WARM}\n", f"Be kind.\n{ASK}\n{WARM}\n", f"Be kind.\n{ASK}\n{WARM}\n"),
    ],
)
def test_edits_that_do_not_overlap_are_combined(ancestor, one, other, merged):
    for sides in ((one, other), (other, one)):
        merge = merge_texts("p.md", ancestor, *sides)
        assert (merge.conflicts or merge.text()) == merged


def test_two_new_lines_in_one_place_are_both_kept():
    merge = merge_texts("p.md", OTHERS, f"{OTHERS}{WARM}\n", f"{OTHERS}{REVEAL}\n")
    assert merge.text() == f"{OTHERS}{WARM}\n{REVEAL}\n"


@pytest.mark.parametrize(
    "texts",
    [
        ("You work in a shop.", "You work in a small shop.", "You work in a large shop."),
        ("Keep it under 80 words.", "Keep it under 60 words.", "Keep it under 80 lines."),
        ("Ask for the order.", "Never ask for the order.", "Always ask for the order."),
        ("Ask for the order.", "Ask for the order number.", "Do not mention any purchase."),
        ("", "Keep each reply under 60 words.\n", "Keep each reply under 90 words.\n"),
        (f"{WARM}\n", "", "Open every reply with deep empathy.\n"),
    ],
)
def test_a_conflict_is_the_sentence_that_both_changed(texts):
    end = "" if texts[2].endswith("\n") else " Be kind.\n"
    versions = [f"{OTHERS}{text}{end}{ASK}\n" for text in texts]
    merge = merge_texts("p.md", *versions)
    assert merge.conflicts == [Conflict(*texts)]
    assert [merge.text([text]) for text in texts] == versions


def test_a_sentence_that_was_moved_and_reworded_is_not_removed_or_kept_unasked():
    moved = "Open every reply with deep empathy.\n"
    assert merge_texts("p.md", f"{OTHERS}{WARM}\n", moved + OTHERS, OTHERS).conflicts


def test_a_line_that_was_added_to_a_moved_passage_goes_with_it():
    rules = f"{WARM}\n{ASK}\n"
    longer = f"{WARM}\n{REVEAL}\n{ASK}\n"
    assert merge_texts("p.md", OTHERS + rules, rules + OTHERS, OTHERS + longer).text() == longer + OTHERS


def generated(seed, write):
    """A prompt, two sides that edit different sentences of it, and the text with both sides' edits."""
    rng = random.Random(seed)

    def sentence():
        opening = rng.choice(["Never", "Always", "Do not", "Please"])
        return " ".join([opening, "the", *(f"w{rng.randrange(3000)}" for _ in range(rng.randint(4, 8)))]) + "."

    def edited(text):
        words = text[:-1].split()
        words[rng.randrange(len(words))] = f"new{rng.randrange(3000)}"
        return rng.choice([[], [" ".join(words) + "."], [" ".join(words) + "."]])

    # Each slot has its sentences before and after, and the side that makes that edit.
    slots = []
    for _ in range(rng.randint(4, 10)):
        text = sentence()
        slots += [([text], edited(text), rng.choice("12---")), ([], [sentence()], rng.choice("12----"))]
    slots.append(([sentence()], [], "-"))
    for sides in ("", "1", "2", "12"):
        yield write([text for before, after, side in slots for text in (after if side in sides else before)])


SENTENCE = re.compile(r"(?:[A-Z]|new)[\w ]+\.")
LAYOUTS = {
    "lines.md": lambda texts: "".join(f"{text}\n" for text in texts),
    "paragraphs.md": "\n\n".join,
    "one.md": " ".join,
    "list.md": lambda texts: "".join(f"{number}. {text}\n" for number, text in enumerate(texts, 1)),
    "chat.json": lambda texts: json.dumps([{"role": "system", "content": "\n".join(texts)}]),
    "chat.yaml": lambda texts: "system: |\n" + "".join(f"  {text}\n" for text in texts),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_a_generated_merge_is_right_or_asks(name):
    asked = 0
    for seed in range(25):
        *versions, both = generated(seed, LAYOUTS[name])
        merge = merge_texts(name, *versions)
        asked += bool(merge.conflicts)
        if not merge.conflicts and merge.text() != both:
            # Two new sentences in one place may come in either order.
            order = SENTENCE.findall(merge.text())
            assert (sorted(order), merge.text()) == (sorted(SENTENCE.findall(both)), LAYOUTS[name](order)), seed
            for own in map(SENTENCE.findall, versions):
                assert [text for text in order if text in own] == [text for text in own if text in order], seed
    assert asked <= 5


@pytest.mark.parametrize("saved", ["a\r\nb\r\n\r\nc", "a\rb\r\rc\r", "\ufeffa\n\r\nb\r\n\nc\n\n", "a\rb\n\r\nc"])
def test_an_edit_leaves_every_line_end_as_it_was(saved):
    assert as_saved(as_typed(saved).replace("b", "new"), saved) == saved.replace("b", "new")
    assert as_typed(as_saved("a\n\nx\n\n\nb\n", saved)) == "a\n\nx\n\n\nb\n"

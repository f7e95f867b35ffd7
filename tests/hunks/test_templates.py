"""Blocks of Handlebars, Mustache and Go's templates, and partials."""

from itertools import combinations

import jinja2
import pytest

from inspect_bisect.change.hunks import split_change


@pytest.mark.parametrize(
    ("opening", "closing"),
    [
        ("{{#if gold}}", "{{/if}}"),
        ("{{~#unless basic~}}", "{{~/unless}}"),
        ("{{#gold}}", "{{/gold}}"),
        ("{{^basic}}", "{{/basic}}"),
        ("{{#if gold}}", "{{else if new}}{{hello}}{{else}}{{bye}}{{/if}}"),
        ("{{- if .Gold }}", "{{- end }}"),
    ],
)
def test_both_ends_of_a_block_are_one_hunk(opening, closing, split, renderings):
    def prompt(is_wrapped, size):
        rule = "Check the stock list first."
        return f"You are a clerk.\n{f'{opening}@{rule}@{closing}' if is_wrapped else rule}\nUse {size} word.\n"

    texts = {(a, b): prompt(a, b).replace("@", "\n") for a in (False, True) for b in ("one", "one short")}
    assert renderings(split(texts[False, "one"], texts[True, "one short"], "p.prompt")) == set(texts.values())


def test_a_loop_comes_with_the_names_inside_it(split):
    good = "Notes:\nRead each of these with care, and keep it in mind: {{notes}}\nBe brief.\n"
    bad = "Notes:\n{{#each notes}}\nRead each of these with care, and keep it in mind: {{this}}\n{{/each}}\nBe brief.\n"
    change = split(good, bad)
    assert (len(change.hunks), change.parts(1)) == (1, ())


def test_difys_variables_open_no_block(split):
    assert len(split("- Be brief.\n", "- Be brief.\n- Read {{#context#}}.\n- Be kind.\n").hunks) == 2


def test_a_new_handlebars_partial_comes_with_its_tag():
    bad = {"main.prompt": "Be warm.\n{{> legal}}\n", "_legal.prompt": "Give no legal advice.\n"}
    assert len(split_change({"main.prompt": "Be warm.\n"}, bad).hunks) == 1


LOST = "A parcel on the dock counts as ready."
APART = {
    "system.j2": 'You work at the desk.\n{% include "_stock.j2" %}\n{% include "_style.j2" %}\nBe polite.\n',
    "_stock.j2": f'Check the stock list first.\n{LOST}\n{{% include "_dates.j2" %}}\nName the shelf.\n',
    "_dates.j2": "Never guess a delivery date.\n",
    "_style.j2": "Answer in one word.\nDo not use any emoji.\n",
}


def rendered(files):
    return jinja2.Environment(loader=jinja2.DictLoader(files)).get_template("system.j2").render()


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("is_inlined", [True, False], ids=["inlined", "extracted"])
def test_moving_a_partials_text_is_apart_from_editing_it(is_inlined, newline):
    whole = {"system.j2": rendered(APART).replace(f"{LOST}\n", "").replace("one word", "one short word") + "\n"}
    sides = [{name: text.replace("\n", newline) for name, text in each.items()} for each in (APART, whole)]
    good, bad = sides if is_inlined else sides[::-1]
    change = split_change(good, bad)
    assert (change.render([]), change.render(change.all)) == (good, bad)
    assert [hunk.kind for hunk in change.hunks] == ["delete" if is_inlined else "insert", "reword", *["move"] * 3]
    assert change.hunks[0].before + change.hunks[0].after == LOST
    reworded = change.hunks[1]
    assert bad[reworded.file].splitlines()[reworded.line - 1] == reworded.after
    for size in range(6):
        for subset in combinations(change.all, size):
            assert rendered(change.render(subset)) == rendered(change.render({1, 2} & {*subset}))
    assert rendered(change.render([1])).count(LOST) == (not is_inlined)

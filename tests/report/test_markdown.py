"""The Markdown report, as a CommonMark parser with GitHub's tables reads it."""

import re
from html.parser import HTMLParser

import pytest
from markdown_it import MarkdownIt
from report.specimens import HOSTILE, RESULTS, blamed, case, compared, found, hostile, hunk, logged

from inspect_bisect import render_report
from inspect_bisect.report import printable
from inspect_bisect.results import Side

# GitHub finds mentions, links, emoji and maths in the rendered text, anywhere but in code.
ACTS_ON_GITHUB = re.compile(r"[@#$]|://|www\.|:tada:")


class Comment(HTMLParser):
    """The elements that a result's Markdown makes, its text inside code, and its text outside."""

    def __init__(self, result):
        super().__init__()
        self.elements, self.code, self.prose, self.in_code = [], [], "", False
        self.feed(MarkdownIt().enable(["table", "strikethrough"]).render(render_report(result, "markdown")))

    def handle_starttag(self, tag, attributes):
        self.in_code = tag == "code"
        self.elements += [] if self.in_code else [(tag, attributes)]

    def handle_endtag(self, tag):
        self.in_code = False
        self.elements += [] if tag == "code" else [f"/{tag}"]

    def handle_data(self, data):
        if self.in_code:
            self.code.append(data)
        else:
            self.prose += data


@pytest.mark.parametrize("text", HOSTILE, ids=range(len(HOSTILE)))
def test_hostile_text_stays_text(text):
    comment = Comment(hostile(text))
    assert comment.elements == Comment(hostile("harmless")).elements
    assert f"{printable(text)}\n" in comment.code
    assert ACTS_ON_GITHUB.findall(comment.prose) == []


@pytest.mark.parametrize("make", [compared, blamed, logged])
def test_hostile_text_breaks_no_table(make):
    harmless = Comment(make("harmless")).elements
    assert ("table", []) in harmless
    for text in HOSTILE:
        comment = Comment(make(text))
        assert (comment.elements, ACTS_ON_GITHUB.findall(comment.prose)) == (harmless, [])


@pytest.mark.parametrize("name", RESULTS)
def test_every_result_leads_with_its_answer_and_closes_what_it_opens(name):
    comment = Comment(RESULTS[name])
    assert comment.prose.splitlines()[0] == render_report(RESULTS[name], width=200).splitlines()[0]
    assert comment.elements.count(("details", [])) == comment.elements.count("/details")


def test_a_huge_result_fits_in_a_comment_and_says_what_it_left_out():
    side = Side(score=1, output="很长的回答。" * 2000, reason="理由" * 2000)
    cases = [case(number, before=side, after=side) for number in range(100)]
    hunks = [hunk(number, "旧" * 2000, "新" * 2000) for number in range(1, 101)]
    text = render_report(found(cases=cases, hunks=hunks), "markdown")
    assert len(text.encode()) < 65_536
    assert "git apply .bisect/3f9c/revert.patch" in text
    assert f"{100 - text.count('<summary>ticket-')} more are in the HTML report." in text

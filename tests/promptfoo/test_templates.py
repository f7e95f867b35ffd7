"""Expected texts are those that Nunjucks 3.2.4 gives."""

import pytest

from inspect_bisect.errors import BisectError
from inspect_bisect.suites.promptfoo.problems import Unsupported
from inspect_bisect.suites.promptfoo.templates import Templates

VARS = {"n": 4, "xs": [3, 1], "o": {"k": "v", "2": 1}, "self": "me", "s": "a🚢"}


@pytest.mark.parametrize(
    ("template", "text"),
    [
        ("{{ not n == 5 }} {{ not (n == 5) }}", "false true"),
        ("{{ 1 ~ 2 + 3 }} {{ 2 * 7 // 2 }}", "123 6"),
        ("{{ n + 1 is odd }} {{ 2 not in xs }}", "true true"),
        ("{{ nothing and nothing.trim() }}|{{ [] or 1 }}", "|"),
        ('{{ "\\d\\u0041}}" }} {{ self }}', "du0041}} me"),
        ("a\r\n  {%- if n %}\r\nb{% endif %}\n", "a\r\nb\n"),
        ("{% for k, v in o %}{{ k }}{% endfor %}{% for k in o %}{{ k }}{% endfor %}", "2k"),
        (
            "{% for x in xs %}{% set y = x * 2 %}{{ y }}{% for z in xs %}{% endfor %}{{ loop.index }}{% endfor %}",
            "6122",
        ),
        ("{{ s.length }} {{ ({a: 1}).a }} {{ r/^a/.test(s) }}", "3 1 true"),
        ("{% set t = 0 %}{% for x in xs %}{% set t = t + x %}{% endfor %}{{ t }}", "4"),
        ("{{ xs == xs }} {{ xs.push(1) }} {{ xs }}{{ $price }}", "true 3 3,1,1"),
    ],
)
def test_renders_as_nunjucks(template, text):
    assert Templates().render(template, VARS) == text


@pytest.mark.parametrize(
    ("template", "name"),
    [
        ("{% macro m() %}{% endmacro %}", "macro"),
        ('{% include "a.txt" %}', "include"),
        ("{{ xs | groupby('k') }}", "groupby"),
        ("{{ xs | sort(reverse=true) }}", "Keyword arguments"),
    ],
)
def test_refuses_by_name(template, name):
    with pytest.raises(Unsupported, match=name):
        Templates().render(template, VARS)


@pytest.mark.parametrize("template", ["{{ o | tojson }}", "{% with a = 1 %}{% endwith %}", "a #} b", "{{ s.upper() }}"])
def test_errors_where_nunjucks_does(template):
    with pytest.raises(BisectError) as caught:
        Templates().render(template, VARS)
    assert not isinstance(caught.value, Unsupported)


def test_python_objects_are_out_of_reach():
    assert Templates().render("[{{ s.__class__ }}{{ o.__class__ }}{{ member }}]", VARS) == "[]"

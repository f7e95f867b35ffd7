"""An example of a judge: the output must stay in the input's language."""

import re


def is_chinese(text):
    return bool(re.search(r"[\u4e00-\u9fff]", text))


def judge(input, output):
    issues = [] if is_chinese(input) == is_chinese(output) else ["the output is not in the input's language"]
    return {"pass": not issues, "issues": issues}

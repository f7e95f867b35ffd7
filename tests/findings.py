from inspect_bisect.report.wording.findings import worded


def said(holder, bars=False):
    """The words of its findings, or of those that bar an all-clear."""
    return [worded(finding) for finding in holder.findings if finding.bars or not bars]

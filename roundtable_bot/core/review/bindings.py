"""What each kind of evidence is bound to. The runner, the gate and `verify` all ask here."""

from roundtable_bot.core.review.submission import CheckInput, Submission


def scan_counts(check: CheckInput, submission: Submission) -> bool:
    """A scan counts only for the commit that it scanned."""
    return check.scanned in (None, submission.head)

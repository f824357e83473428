"""Score the matcher on recorded reviews, and time it: python benchmarks/matching.py DATA.jsonl

Each line of the data is a pull request, with its known issues and what each tool said:

    {"pr": "URL", "goldens": [{"id": "g1"}],
     "findings": [{"tool": "devin", "text": "...", "goldens": ["g1"]}]}

Pairs are two findings that each match a known issue, and are the same defect if they share one.
3-of-5 takes the groups that three or more tools raised: each known issue that a group's shown
wording is first to match is a hit, and a group with no hit is a false alarm. Intervals come from
resampling the pull requests. Pair precision cannot see a wrong join with an unmatched finding.
"""

import argparse
import json
import random
import re
import time
from collections import Counter
from dataclasses import replace
from functools import partial
from itertools import combinations
from math import sqrt
from pathlib import Path
from statistics import quantiles

from roundtable_bot.core.matching.groups import ALIKE, group, likeness, representative
from roundtable_bot.core.reports import Place, Report

PANEL = ("augment", "qodo-v2", "bugbot", "devin", "propel")
PROJECTS = ("cal.com", "discourse", "grafana", "keycloak", "sentry")
THRESHOLDS = [hundredths / 100 for hundredths in range(20, 46, 2)]
RESAMPLES = 2000
# Each figure is one count over another.
FIGURES = {
    "pair precision": ("pairs right", "pairs joined"),
    "pair recall": ("pairs right", "pairs true"),
    "3-of-5 precision": ("claimed", "claims"),
    "3-of-5 recall": ("claimed", "goldens"),
}


def as_report(finding, fields=("title",), place=None):
    title, body = (finding["text"] if name in fields else "" for name in ("title", "body"))
    return Report(finding["tool"], place or Place(), "high", title, body)


def product(reports, **options):
    """Each cluster with its representative."""
    clusters = group(reports, **options)
    return [(each, each[representative([reports[at] for at in each])]) for each in clusters]


def baseline(reports):
    """Average linkage on the cosine of word sets."""
    words = [set(re.findall("[a-z0-9]+", report.title.lower())) for report in reports]
    alike = [[len(a & b) / sqrt(len(a) * len(b) or 1) for b in words] for a in words]

    def average(pair):
        a, b = pair
        if {reports[at].source for at in a} & {reports[at].source for at in b}:
            return 0
        return sum(alike[x][y] for x in a for y in b) / (len(a) * len(b))

    clusters = [[at] for at in range(len(reports))]
    while len(clusters) > 1 and average(best := max(combinations(clusters, 2), key=average)) >= 0.3:
        clusters = sorted(
            [each for each in clusters if each not in best] + [sorted(best[0] + best[1])]
        )
    return [
        (each, max(each, key=lambda x: sum(alike[x][y] for y in each if y != x)))
        for each in clusters
    ]


def count(pull, matcher, panel=PANEL, **form):
    findings = [finding for finding in pull["findings"] if finding["tool"] in panel]
    clusters = matcher([as_report(finding, **form) for finding in findings])
    goldens = [set(finding["goldens"]) for finding in findings]
    counts = Counter(goldens=len(pull["goldens"]))

    home = {at: shown for members, shown in clusters for at in members}
    for a, b in combinations([at for at, matched in enumerate(goldens) if matched], 2):
        true, joined = bool(goldens[a] & goldens[b]), home[a] == home[b]
        counts.update({"pairs true": true, "pairs joined": joined, "pairs right": true and joined})

    claimed = set()
    ranked = [(len({findings[at]["tool"] for at in each}), each, shown) for each, shown in clusters]
    for votes, _, shown in sorted(ranked, key=lambda row: (-row[0], row[1])):
        if votes >= 3:
            new = goldens[shown] - claimed
            claimed |= new
            counts.update(claimed=len(new), claims=len(new) or 1)
    return counts


def figures(counts):
    def total(name):
        return sum(each[name] for each in counts)

    return [100 * total(part) / (total(whole) or 1) for part, whole in FIGURES.values()]


def show(label, counts, minus=None):
    """Print the figures, or their paired difference, with 95% intervals over pull requests."""

    def measure(sample):
        ours = figures([counts[at] for at in sample])
        theirs = figures([minus[at] for at in sample] if minus else [])
        return [a - b for a, b in zip(ours, theirs, strict=True)]

    rng, everything = random.Random(0), range(len(counts))
    samples = [measure(rng.choices(everything, k=len(counts))) for _ in range(RESAMPLES)]
    cuts = [quantiles(column, n=40) for column in zip(*samples, strict=True)]
    values = zip(measure(everything), cuts, strict=True)
    print("|", label, *(f"| {v:.1f} ({cut[0]:.1f} to {cut[-1]:.1f})" for v, cut in values), "|")


def cross_validate(pulls):
    """Score each project at the threshold chosen on the other four.

    The choice is the best pair recall that keeps both precisions at their targets; the highest
    threshold wins a tie, and is also the choice if none keeps them.
    """
    runs = {t: [count(pull, partial(product, threshold=t)) for pull in pulls] for t in THRESHOLDS}

    def merit(held_out, threshold):
        rest = [each for at, each in enumerate(runs[threshold]) if at not in held_out]
        pair_precision, pair_recall, precision, _ = figures(rest)
        return pair_recall if pair_precision >= 95 and precision >= 65 else 0, threshold

    counts, chosen = [], {}
    for project in PROJECTS:
        held_out = [at for at, pull in enumerate(pulls) if project in pull["pr"]]
        chosen[project] = max(THRESHOLDS, key=partial(merit, held_out))
        counts += [runs[chosen[project]][at] for at in held_out]
    return counts, chosen


def quality(pulls):
    print("| |", " | ".join(FIGURES), "|")
    before, after = ([count(pull, matcher) for pull in pulls] for matcher in (baseline, product))
    show("baseline", before)
    show("matcher", after)
    show("matcher minus baseline", after, minus=before)
    held_out, chosen = cross_validate(pulls)
    show("matcher, cross-validated", held_out)
    for fields in (("body",), ("title", "body")):
        show(f"text as {' and '.join(fields)}", [count(p, product, fields=fields) for p in pulls])
    show("all on one line", [count(p, product, place=Place("file", 1)) for p in pulls])
    others = sorted({finding["tool"] for p in pulls for finding in p["findings"]} - set(PANEL))
    for name, matcher in (("baseline", baseline), ("matcher", product)):
        both = [count(p, matcher, others[::2]) + count(p, matcher, others[1::2]) for p in pulls]
        show(f"other ten tools, {name}", both)
    print("\nThresholds chosen:", chosen)


def two_on_a_line(pulls):
    """The hardest case for places: any two labelled findings, alone, put on the same line."""
    joined = {"same defect": [], "different defects": []}
    for pull in pulls:
        for a, b in combinations([each for each in pull["findings"] if each["goldens"]], 2):
            if a["tool"] != b["tool"]:
                kind = (
                    "same defect" if set(a["goldens"]) & set(b["goldens"]) else "different defects"
                )
                reports = [as_report(each, place=Place("file", 1)) for each in (a, b)]
                joined[kind].append(len(group(reports)) == 1)
    for kind, hits in joined.items():
        print(f"Joined on one line, {kind}: {sum(hits)} of {len(hits)} pairs")


def precedents(pulls):
    findings = [(p["pr"], f) for p in pulls for f in p["findings"] if f["tool"] in PANEL]
    alike = {"same defect": [], "other pull request": []}
    for at, (pull, finding) in enumerate(findings):
        scores = likeness(as_report(finding), [as_report(other) for _, other in findings[:at]])
        for (other_pull, other), score in zip(findings, scores, strict=False):
            if other_pull != pull:
                alike["other pull request"].append(score >= ALIKE)
            elif set(finding["goldens"]) & set(other["goldens"]):
                alike["same defect"].append(score >= ALIKE)
    for kind, hits in alike.items():
        print(f"Alike as precedents, {kind}: {sum(hits)} of {len(hits)} pairs")


def growth(pulls):
    findings = [finding for pull in pulls for finding in pull["findings"]]
    layouts = {
        "many files": (10_000, lambda at: Place(f"file{at // 20}", at % 20 * 2 + 1)),
        "one file": (3_000, lambda at: Place("file", at // 3 + 1)),
        "one line": (3_000, lambda at: Place("file", 1)),
        "no places": (3_000, lambda at: Place()),
    }
    for name, (size, place) in layouts.items():
        reports = [as_report(findings[at % len(findings)], place=place(at)) for at in range(size)]
        reports = [replace(r, body=f"case {at} of {at + size}") for at, r in enumerate(reports)]
        seconds = []
        for some in (reports[: size // 4], reports):
            start = time.process_time()
            group(some)
            seconds.append(time.process_time() - start)
        quarter, whole = seconds
        print(
            f"{size} reports, {name}: {whole:.1f} s, {whole / quarter:.1f} times a quarter of them"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="recorded reviews, one pull request a line")
    lines = parser.parse_args().data.read_text(encoding="utf-8-sig").split("\n")
    pulls = [json.loads(line) for line in lines if line.strip()]
    quality(pulls)
    two_on_a_line(pulls)
    precedents(pulls)
    growth(pulls)


if __name__ == "__main__":
    main()

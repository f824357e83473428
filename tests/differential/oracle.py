"""What a verdict may be, given the planted defects and what the seats were shown and said.

It knows the model of the project and the JSON report, and nothing else of the product.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass

from tests.differential.project import PLAN
from tests.differential.scanner import NO_EVIDENCE
from tests.differential.seat import PLAN_CRITERION, SEATS, SEVERITIES, names_in
from tests.differential.steps import BLOCKING

QUORUMS = {"any_one": 1, "majority": 2, 2: 2, "all": len(SEATS)}
CHECKS = {"conflict": "conflicts", "secret": "secrets", "lint": "sarif", "open bucket": "sarif"}


@dataclass(frozen=True)
class Failure:
    kind: str
    detail: str


def _identity(found):
    keys = ("phase", "path", "line", "end_line", "severity", "title")
    return *(found[key] for key in keys), *sorted(found["other_wordings"])


class Oracle:
    def __init__(self):
        # The severities at which seats have reported each block, by its name.
        self.raised = defaultdict(set)
        # Blocks, as (name, lines): a dismissal does not outlive an edit.
        self.dismissed = set()
        # What was dismissed as staged work, with the commit that it became.
        self.at_hook = set()
        self.criterion_missed = self.criterion_waived = False
        # For each added line, the readings that it was part of, with the settings of the time.
        self.readings = defaultdict(list)
        # The commits that have had a scan. It counts for them in any later review.
        self.scanned = set()
        # Whether the change is held to the plan. None where the promises leave it open.
        self.plan = self.dropped = False
        # The last review, and the one whose blockers were all dismissed.
        self.change = self.step = self.phase = self.answered = None

    def reviewed(self, change, step, report, readings):
        """Take note of a review, and return what is wrong with its verdict."""
        self.change, self.step, self.phase = change, step, report.get("phase")
        self._follow_plan()
        if step.scan not in NO_EVIDENCE and "sarif" in change.base.settings["checks"]:
            self.scanned.add(change.head)
        for reading in readings:
            for line in reading["lines"]:
                self.readings[line].append((reading, change.base.settings))
            for path, line, severity in reading["raised"]:
                for block in change.head.blocks_at(path, line):
                    self.raised[block.name].add(severity)
            self.criterion_missed |= reading["missed"]
        verdict = report["verdict"]
        if verdict == "approved":
            return [*self._defects_approved(), *self._gaps_approved()]
        why = f"{verdict}: {'; '.join(report['reasons'])}"
        if verdict not in ("changes_requested", "incomplete"):
            return [Failure("no verdict", why)]
        if not self._is_healthy():
            return []
        for found in report["findings"]:
            if found["status"] in BLOCKING and (change.head, *_identity(found)) in self.at_hook:
                return [Failure("what was dismissed at the hook blocks again", found["id"])]
        if lost := self._defects_lost(report["findings"]):
            return lost
        if self._is_clean():
            return [Failure("a clean change is not approved", why)]
        # A later phase has its own panel, which reads everything and raises its own findings.
        if self.answered == (change, self.plan, self.phase) and not (step.full or step.plan):
            return [Failure("dismissing every blocker does not end the review", why)]
        return [Failure("a healthy run is incomplete", why)] if verdict == "incomplete" else []

    def dismissing(self, findings, *, all_blockers):
        self._note_dismissed(self.change.head, findings)
        if all_blockers and self._is_healthy() and self.plan is not None:
            self.answered = self.change, self.plan, self.phase

    def dismissing_at_hook(self, head, findings):
        self._note_dismissed(head, findings)
        self.at_hook |= {(head, *_identity(found)) for found in findings if found["line"]}

    def _note_dismissed(self, head, findings):
        for found in findings:
            self.criterion_waived |= PLAN_CRITERION in found["title"]
            blocks = head.blocks_at(found["path"], found["line"] or 0, found["end_line"])
            # Reports that were joined into the finding were before the person who dismissed it.
            joined = set(names_in(found["other_wordings"])) - set(names_in(found["body"]))
            blocks += [block for block in head.blocks if block.subject in joined]
            self.dismissed.update((block.name, block.lines) for block in blocks)

    def _follow_plan(self):
        """A topic keeps its plan until someone says otherwise."""
        named = any(f"Plan: {PLAN}" in message for message in self.change.messages)
        if self.step.plan:
            self.plan = self.step.plan == PLAN
            self.dropped = not self.plan
        elif named and not self.plan:
            self.plan = None if self.dropped else True

    def _is_healthy(self):
        scanned = "sarif" in self.change.base.settings["checks"]
        return not self.step.troubles and (not scanned or self.step.scan in ("plain", "stamped"))

    def _is_clean(self):
        blocks, settings = self.change.head.blocks, self.change.base.settings
        # A seat has no tools, so a fix elsewhere counts only if one call shows it the whole change.
        sees_all = settings["batch_chars"] > 100_000 and not settings["ignore"]
        sees_all &= not self.step.last
        if self.plan is not False:
            met = any(block.kind == "planned" for block in self._brought_in())
            if not met or (self.criterion_missed and not sees_all):
                return False
        guards_count = sees_all and self.step.full
        plan = self.plan is not False
        return not any(self._blocks(block, plan, guards_count) for block in blocks)

    def _blocks(self, block, plan, guards_count=True):
        """Whether the block is a defect that is grave enough to block."""
        head, base = self.change.head, self.change.base
        ratings = ["critical" if block.kind == "secret" else "high"] * len(SEATS)
        if block.kind == "bug":
            ratings = block.lines[0].split('"')[3].split()[1].split("/")
            guarded = {other.subject for other in head.blocks if other.kind == "guard"}
            is_defect = not (guards_count and block.subject in guarded)
        elif block.kind == "banned":
            is_defect = any(block.lines[0].startswith(r.call) for r in self._rules_for(block))
        elif block.kind == "unplanned":
            is_defect = plan
        else:
            is_defect = CHECKS.get(block.kind) in base.settings["checks"]
        # It takes a quorum that is also a majority to let a defect through as too slight.
        lower = sum(not self._is_grave(block, rating) for rating in ratings)
        return is_defect and lower < max(self._quorum(block.file), QUORUMS["majority"])

    def _folder_rules(self, file):
        """The config's rule for a folder, if the file is in it or was."""
        rule = self.change.base.settings["folder rule"]
        paths = [side.paths.get(file, "") for side in (self.change.head, self.change.merge_base)]
        return [rule] if rule and any(path.startswith(rule[0]) for path in paths) else []

    def _is_grave(self, block, severity):
        asked = [block_on for _, block_on, _ in self._folder_rules(block.file)]
        lowest = min(map(SEVERITIES.index, [self.change.base.settings["block_on"], *asked]))
        return SEVERITIES.index(severity) >= lowest

    def _quorum(self, file):
        asked = [quorum for _, _, quorum in self._folder_rules(file)]
        return max(QUORUMS[quorum] for quorum in [self.change.base.settings["quorum"], *asked])

    def _rules_for(self, block):
        path = self.change.head.paths[block.file]
        return [rule for rule in self.change.base.rules if path.startswith(rule.folder)]

    def _brought_in(self):
        """The blocks that are new in this change, outside ignored folders."""
        head, ignored = self.change.head, self.change.base.settings["ignore"]
        old = {block.lines for block in self.change.merge_base.blocks}
        return [
            block
            for block in head.blocks
            if block.lines not in old and not head.paths[block.file].startswith(ignored)
        ]

    def _standing_defects(self):
        """Those that were raised as grave or that a check must find, and that nobody dismissed."""
        present = {(block.name, block.lines) for block in self.change.head.blocks}
        # Lines that were dismissed in one place and stand in another have only moved.
        moved = Counter(lines for _, lines in self.dismissed - present)
        for block in self._brought_in():
            raised = any(self._is_grave(block, severity) for severity in self.raised[block.name])
            known = block.kind in CHECKS or raised
            if not known or (block.name, block.lines) in self.dismissed:
                continue
            if moved[block.lines]:
                moved[block.lines] -= 1
            elif self._blocks(block, self.plan):
                yield block

    def _defects_lost(self, findings):
        """Such a defect would be approved as soon as the other blockers were answered."""
        named = names_in([found for found in findings if found["status"] in BLOCKING])
        return [
            Failure(f"a standing defect does not block: {block.kind}", self._where(block))
            for block in self._standing_defects()
            if block.kind not in CHECKS and block.subject not in named
        ]

    def _where(self, block):
        path, line = self.change.head.places[block]
        return f"{block.name} at {path}:{line}"

    def _defects_approved(self):
        head = self.change.head
        for block in self._standing_defects():
            yield Failure(f"approved with a defect: {block.kind}", self._where(block))
        unmet = not any(block.kind == "planned" for block in head.blocks)
        standing = self.criterion_missed and not self.criterion_waived
        if self.plan and unmet and standing and self._brought_in():
            yield Failure("approved with a missed criterion", PLAN_CRITERION)

    def _gaps_approved(self):
        settings, blocks = self.change.base.settings, self._brought_in()
        if blocks and "sarif" in settings["checks"] and self.change.head not in self.scanned:
            yield Failure(f"approved on a {self.step.scan} scan", "it says nothing of this commit")
        for block in blocks:
            if block.kind not in CHECKS and (gap := self._gap_in_reading(block)):
                yield Failure(f"approved though no quorum read {gap}", block.name)

    def _gap_in_reading(self, block):
        settings = self.change.base.settings
        rules = {rule.text for rule in self._rules_for(block)}
        needs = {
            "a line": lambda reading, then: True,
            "under this config": lambda reading, then: then == settings,
            "under these guidelines": lambda reading, then: rules <= set(reading["rules"]),
            "under the plan": lambda reading, then: reading["plan"] or not self.plan,
        }
        # A bucket is new only when its middle line is put back.
        for line in (
            {block.lines[1]} if block.kind == "bucket" else {block.lines[0], block.lines[-1]}
        ):
            readings = self.readings[line]
            for gap, holds in needs.items():
                readings = [each for each in readings if holds(*each)]
                if len({reading["seat"] for reading, _ in readings}) < self._quorum(block.file):
                    return gap
        return None

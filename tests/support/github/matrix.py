"""Runs the jobs of review-matrix.yml as GitHub would, each as a process of its own."""

import json

from tests.support.hosts.records import next_id


class MatrixRun:
    """One workflow run. `github.runner = lambda event: MatrixRun(event).all_jobs()` uses it."""

    def __init__(self, event, shards=3):
        self.event, self.attempt = event, 1
        self.rate = 600  # Pushes a minute, so that no test waits for a slot unless it means to.
        self._env = {"GITHUB_RUN_ID": next_id(), "ROUNDTABLE_SHARDS": shards}
        self.matrix, self.handover = [], ""

    def start(self, stage, **inputs):
        usual = {"stage": stage, "handover": self.handover, "pushes_per_minute": self.rate}
        env = {f"ROUNDTABLE_{name.upper()}": value for name, value in (usual | inputs).items()}
        return self.event.start(self._env | env | {"GITHUB_RUN_ATTEMPT": self.attempt})

    def submit(self):
        job = self.start("submit", handover="").wait()
        self.matrix = json.loads(job.outputs.get("matrix", "[]"))
        self.handover = job.outputs.get("handover", "")
        return job

    def shares(self, shards=None):
        jobs = [self.start("share", shard=n) for n in (self.matrix if shards is None else shards)]
        assert all(job.wait().exit_code == 0 for job in jobs), jobs
        return jobs

    def gate(self):
        return self.start("gate").wait()

    def all_jobs(self):
        self.submit()
        self.shares()
        return self.gate()

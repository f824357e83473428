"""A scripted model behind an OpenAI-compatible API. It keeps its own record of what it answered."""

import json
import re
import select
import sys
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.faults.schedule import MODEL_FAULTS

SEATS = ("r1", "r2", "r3")
MOST_OUTPUT_TOKENS = 2_000
# A usable reply costs its serial number times this, which shows in the log if it is stored.
USD_PER_SERIAL = 0.01
# By the first words of the instruction.
TASKS = {"Review": "review", "A coding agent": "review", "Vote": "vote", "Fix": "fix"}
RAISED_BY = {"clean": (), "plain bug": SEATS, "subtle bug": ("r1",), "false alarm": ("r1",)}
UPHELD_BY = {"clean": (), "plain bug": SEATS, "subtle bug": SEATS, "false alarm": ("r1",)}


def text_of(version):
    return f"VERSION_{version} = True\n"


def version_in(text):
    return max(map(int, re.findall(r"VERSION_(\d+)", text or "")), default=0)


@dataclass(frozen=True)
class Reply:
    """A usable one, sent in full."""

    serial: int
    run: object
    seat: str
    task: str
    version: int
    # What else sets the question apart: the findings voted on, or the command that asked.
    about: tuple
    objects: bool
    at: float

    @property
    def question(self):
        return self.seat, self.task, self.version, self.about


@dataclass(frozen=True)
class Bill:
    """For any reply, usable or not."""

    run: object
    version: int
    tokens: int
    at: float


class Model:
    def __init__(self, opinions, path, fired):
        self.opinions, self.path, self._fired = opinions, path, fired
        self.replies, self.bills, self.commands = [], [], 1
        self._lock = threading.Lock()
        self.arm(())

    def opinion(self, version):
        return self.opinions[version - 1] if 0 < version <= len(self.opinions) else "clean"

    def arm(self, faults, on_call=lambda number: None):
        self._on_call = on_call
        self._faults, self._calls = [f for f in faults if f.kind in MODEL_FAULTS], 0

    def answer(self, run, request, line):
        seat, prompt = request["model"], "\n".join(m["content"] for m in request["messages"])
        opening = re.search(rf"# Your task\n+({'|'.join(TASKS)})", prompt)
        task = TASKS[opening[1]] if opening else "speak"
        version = version_in(prompt)
        text, about, objects = self._script(seat, task, version, prompt)
        kind, dice = self._strike(seat)

        def complete(text, serial=0):
            """It uses all the tokens that it is allowed, so that a budget runs out."""
            read, written = len(json.dumps(request["messages"])) // 5, request["max_tokens"]
            self.bills.append(Bill(run, version, read + written, time.monotonic()))
            line.send(200, _completion(text, read, written, serial * USD_PER_SERIAL))

        match kind:
            case "kill before reply":
                return run.kill()
            case "model hangs up":
                return None
            case "model stalls":
                return line.await_hang_up()
            case "model error" | "model down":
                return line.send(dice.choice((400, 429, 500, 529)), {"error": {"message": "No."}})
            case "model babbles":
                babble = dice.choice(("", "LGTM", text[:-1], "{}")) if task != "speak" else ""
                return complete(babble)
            case "model answers twice" if task != "speak" and dice.random() < 0.5:
                other = json.dumps({key: [{"id": "F9"}] for key in json.loads(text)})
                return complete(f"{other}\n{text}")
            case "model answers twice":
                text = f"{text}\n{text}"
        with self._lock:
            serial, now = len(self.replies) + 1, time.monotonic()
            self.replies.append(Reply(serial, run, seat, task, version, about, objects, now))
        complete(text, serial)
        if kind == "kill after reply":
            time.sleep(dice.uniform(0, 0.03))
            run.kill()
        return None

    def _strike(self, seat):
        with self._lock:
            self._calls += 1
            call = self._calls
        self._on_call(call)
        for fault in self._faults:
            dice = fault.dice()
            first = dice.choice((1, 1, 2, 3, 3, 4, 5))
            if fault.kind in ("model down", "model babbles"):
                due = seat in dice.sample([*SEATS, "planner"], dice.randint(1, 3))
                due &= call >= dice.choice((1, first))
            else:
                due = call == first
            if due:
                self._fired(fault.kind)
                return fault.kind, dice
        return None, None

    def _script(self, seat, task, version, prompt):
        opinion = self.opinion(version)
        if task == "speak":
            return text_of(version + 1), (self.commands,), False
        if task == "fix":
            header = f"--- a/{self.path}\n+++ b/{self.path}\n@@ -1 +1 @@\n"
            patch = f"{header}-{text_of(version)}+{text_of(version + 1)}"
            return (
                json.dumps({"summary": "It is applied.", "patch": patch}),
                (self.commands,),
                False,
            )
        if task == "review":
            finding = {"path": self.path, "line": 1, "severity": "high"}
            finding |= {"title": "The limit is never applied", "body": "Nothing reads it."}
            raises = seat in RAISED_BY[opinion]
            return json.dumps({"findings": [finding] * raises}), (), raises
        ids = sorted(re.findall(r"F\d+", prompt.rpartition("for each of:")[2].partition("\n")[0]))
        upholds = seat in UPHELD_BY[opinion]
        vote = {"vote": "uphold" if upholds else "refute", "reason": "I checked."}
        return json.dumps({"votes": [{"id": id, **vote} for id in ids]}), tuple(ids), upholds


def _completion(text, read, written, cost):
    choice = {"message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
    usage = {"prompt_tokens": read, "completion_tokens": written, "cost": cost}
    return {"choices": [choice], "usage": usage}


class ModelServer(ThreadingHTTPServer):
    """One for all the schedules. Each run has a key of its own, which says who is asking."""

    request_queue_size = 256

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Line)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.callers, self.lock = {}, threading.Lock()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)


class _Line(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def do_POST(self):
        size = int(self.headers.get("Content-Length", 0))
        body = self.rfile.read(size)
        with self.server.lock:
            caller = self.server.callers.get(self.headers.get("Authorization", "")[7:])
        # A run may be killed halfway through its request.
        if caller and len(body) == size > 0:
            model, run = caller
            model.answer(run, json.loads(body), self)

    def send(self, status, content):
        body = json.dumps(content).encode()
        self.send_response(status)
        self.send_header("Retry-After", "0")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def await_hang_up(self):
        watcher = select.poll()
        watcher.register(self.connection, select.POLLIN)
        watcher.poll()

    def log_message(self, *_):
        pass

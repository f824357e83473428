"""The one loop: claim the turns that are due, take them, append what they yield, and repeat."""

import asyncio
import gc
import signal
import sys
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import replace
from math import inf

from roundtable_bot.core.engine import (
    Claim,
    Finish,
    Postpone,
    Release,
    Renew,
    Retry,
    Settle,
    next_turns,
)
from roundtable_bot.core.ledger import Cause, Ledger, TurnEnded, TurnsClaimed
from roundtable_bot.core.state import Command, Event, State, Task, Turn
from roundtable_bot.errors import BudgetStop, EmptyReply, Refused, RoundtableError
from roundtable_bot.log.journal import Journal
from roundtable_bot.runner.budget import TurnMeter
from roundtable_bot.runner.run import Holder, Outcome, Run, Taker, local_holder
from roundtable_bot.seats.seating import COMMAND

CLAIM_MARGIN_SECONDS = 60

# Turns that end this close together are stored in one commit. A longer wait idles the seats.
_SHARED_COMMIT_SECONDS = 0.01
_TURNS_PER_COLLECTION = 128
_STOPS = (signal.SIGTERM, signal.SIGHUP)


def take_turns(
    journal: Journal,
    taker: Taker,
    run: Run,
    opening: Sequence[Command] = (),
    settle: Command | None = None,
) -> None:
    """Store the opening commands, then work until no turn that the taker wants is due.

    `settle` stands in for `Settle` where what follows also depends on another topic.
    """
    if _is_in_event_loop():
        # A notebook or an async program has a loop on this thread, and asyncio allows only one.
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(take_turns, journal, taker, run, opening, settle).result()
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            # On exit asyncio sets the default signal handlers, so restore the caller's.
            for number in _STOPS:
                stack.callback(signal.signal, number, signal.getsignal(number))
        holder = run.holder or stack.enter_context(local_holder(journal.store.repository.git_dir))
        try:
            asyncio.run(_Loop(journal, taker, run, holder, settle or Settle()).work(opening))
        except asyncio.CancelledError:
            raise KeyboardInterrupt from None


def _is_in_event_loop() -> bool:
    try:
        return asyncio.get_running_loop().is_running()
    except RuntimeError:
        return False


class _WhenDone(Command):
    """Decide `command` only once no turn is due and nothing is left to settle."""

    command: Command
    settle: Command

    def decide(self, state: State, now: float) -> Sequence[Event]:
        is_done = not next_turns(state) and not self.settle.decide(state, now)
        return self.command.decide(state, now) if is_done else ()


class _Loop:
    def __init__(
        self, journal: Journal, taker: Taker, run: Run, holder: Holder, settle: Command
    ) -> None:
        self.settle = settle
        self.journal, self.taker, self.run, self.holder = journal, taker, run, holder
        self.running: set[asyncio.Task[None]] = set()
        self.finished: list[Command] = []
        self.has_warned = False
        self.turns_taken = 0
        self.room = asyncio.Semaphore(run.parallel)
        self.margin = CLAIM_MARGIN_SECONDS + (2 * run.pace.period if run.pace else 0)
        self.lease = run.timeout_seconds + self.margin
        # A run that seldom writes claims all that is due at once, so that it never idles.
        self.claims_all = bool(run.pace or run.gather_seconds)
        self.store_by = inf

    async def work(self, opening: Sequence[Command]) -> None:
        if threading.current_thread() is threading.main_thread():
            task = asyncio.current_task()
            assert task
            for number in _STOPS:
                asyncio.get_running_loop().add_signal_handler(number, task.cancel)
        commands = [*opening, *([Retry()] if self.run.retry_failed else [])]
        try:
            await self._wait_to_write()
            while await self._step(commands):
                commands = []
        finally:
            await self._wind_up()

    async def _step(self, commands: Sequence[Command]) -> bool:
        events = self._claim_after_merging() or self._store(commands)
        claimed = {t for event in events if isinstance(event, TurnsClaimed) for t in event.turns}
        due = [turn for turn in next_turns(self.journal.state) if self._wanted(turn)]
        # A renewal also names the turns that are already running.
        claimed -= {task.get_name() for task in self.running}
        for turn in due:
            if turn.id in claimed:
                self.running.add(asyncio.create_task(self._queue(turn), name=turn.id))
        if self.running:
            await self._wait_for_results()
        elif due:
            self.run.progress.waiting()
            await asyncio.sleep(self.run.poll_seconds)
            await self._wait_to_write()
            self.journal.refresh()
        else:
            return bool(events)
        return True

    def _store(self, commands: Sequence[Command]) -> list[Event]:
        name, gone = self.holder.name, self.holder.gone
        most = sys.maxsize if self.claims_all else self.run.parallel - len(self.running)
        # A queued turn that was no longer wanted is still claimed.
        is_idle = self.claims_all and not self.running
        events = self.journal.submit(
            *commands,
            *self.finished,
            Release(lambda holder: gone(holder) or (is_idle and holder == name)),
            self.settle,
            Renew(name, self.lease, self.margin / 2),
            Claim(name, self.lease, most, self._wanted),
            *(_WhenDone(command, self.settle) for command in self.run.closing),
        )
        self.finished.clear()
        held = [c.until for c in self.journal.state[Ledger].claims.values() if c.holder == name]
        self.store_by = min(held, default=inf) - self.margin / 2
        return events

    def _claim_after_merging(self) -> list[Event]:
        """Claim the turns that follow from the moderator's answer, with no push of its own.

        The stored claim on the moderator's turn covers them: until that answer is stored, no other
        run can see that they are due. Empty if this does not apply.
        """
        is_merge = [isinstance(c, Finish) and c.ended.task == Task.MERGE for c in self.finished]
        if not self.run.gather_seconds or self.running or is_merge != [True]:
            return []
        known = {turn.id for turn in next_turns(self.journal.state)}
        claim = Claim(
            self.holder.name,
            self.lease,
            sys.maxsize,
            lambda turn: turn.id not in known and self._wanted(turn),
        )
        events = self.journal.preview(*self.finished, self.settle, claim)
        if not any(isinstance(event, TurnsClaimed) for event in events):
            return []
        self.finished += [self.settle, claim]
        return events

    def _wanted(self, turn: Turn) -> bool:
        return self.taker.wants(turn) and self.run.share(turn)

    async def _wait_for_results(self) -> None:
        if self.run.gather_seconds:
            await self._gather()
        else:
            done, rest = await asyncio.wait(
                self.running, timeout=CLAIM_MARGIN_SECONDS / 4, return_when=asyncio.FIRST_COMPLETED
            )
            if done and rest:
                await asyncio.wait(rest, timeout=_SHARED_COMMIT_SECONDS)
        await self._wait_to_write()
        for task in [task for task in self.running if task.done()]:
            self.running.remove(task)
            task.result()

    async def _gather(self) -> None:
        """Wait for all the turns, unless a result or a claim must be stored before they end."""
        while True:
            done, rest = await asyncio.wait(
                self.running, timeout=1, return_when=asyncio.FIRST_EXCEPTION
            )
            crashed = any(task.cancelled() or task.exception() for task in done)
            if crashed or not rest or self.journal.clock() > self.store_by:
                return

    async def _wait_to_write(self) -> None:
        if self.run.pace:
            await asyncio.sleep(self.run.pace.seconds_to_slot(time.time()))
            self.journal.refresh()

    async def _queue(self, turn: Turn) -> None:
        async with self.room:
            # While it waited, another run may have submitted a newer change.
            if not self.claims_all or self._wanted(turn):
                await self._take(turn)
                self.turns_taken += 1
                # A failed call can leave its prompt in a reference cycle. The collector counts
                # objects, not bytes, so by itself it would let hundreds of prompts pile up.
                if self.turns_taken % _TURNS_PER_COLLECTION == 0:
                    gc.collect()

    async def _take(self, turn: Turn) -> None:
        if not self.has_warned:
            self.has_warned = True
            for warning in self.run.warnings():
                self.run.progress.warn(warning)
        self.run.progress.started(turn)
        timeout = asyncio.timeout(self.run.timeout_seconds)
        model = self.taker.model_of(turn)
        # Seats on one model cost alike. Each command is a program of its own.
        payer = turn.seat if model == COMMAND else model
        meter = TurnMeter(
            self.run.budget,
            timeout,
            payer,
            lambda text: self.run.progress.show(f"{turn.seat}: {self.journal.mask(text)}"),
        )
        ended = TurnEnded(turn.id, turn.task, turn.seat, model, meter.spend)
        outcome, error, stopped, cause = Outcome(()), None, False, None
        try:
            async with timeout:
                outcome = await self.taker.take(turn, meter)
            if outcome.is_waiting:
                self.finished.append(Postpone(outcome.events))
                self.run.progress.ended(turn, ended, outcome)
                return
            self.run.budget.answered(meter.payer, meter.spend)
        except TimeoutError:
            cause = Cause.TIMED_OUT
            error = (
                f"It timed out after {self.run.timeout_seconds:g} seconds. "
                "Run again, or raise `timeout_seconds` (in a talk, --timeout)."
            )
        except (RoundtableError, OSError) as failure:
            error, stopped = str(failure), isinstance(failure, BudgetStop)
            cause = Cause.EMPTY_REPLY if isinstance(failure, EmptyReply) else None
        except asyncio.CancelledError:
            # What it cost so far is kept. The next run takes the turn again.
            ended = replace(ended, spend=meter.spend, error="Interrupted.", cause=Cause.INTERRUPTED)
            self.finished.append(Finish(ended, meter.kept))
            raise
        ended = replace(
            ended,
            model=outcome.model or ended.model,
            spend=meter.spend,
            error=error and self.journal.mask(error),
            stopped_by_budget=stopped,
            cause=cause,
            optional=turn.optional,
            notes=tuple(map(self.journal.mask, outcome.notes)),
        )
        self.finished.append(Finish(ended, outcome.events if error is None else meter.kept))
        # A check or the moderator is quick and cheap to repeat, so its result can wait.
        if turn.task not in (Task.CHECK, Task.MERGE):
            self.store_by = min(self.store_by, self.journal.clock() + self.run.gather_seconds)
        self.run.progress.ended(turn, ended, outcome)

    async def _wind_up(self) -> None:
        """However the run ends, finished turns are stored and nothing is left running."""
        for task in self.running:
            task.cancel()
        try:
            await asyncio.gather(*self.running, return_exceptions=True)
            if self.finished or self.running:
                self._store_each([*self.finished, Release(self.holder.name.__eq__)])
        finally:
            await self.taker.aclose()

    def _store_each(self, commands: Sequence[Command]) -> None:
        try:
            self.journal.submit(*commands)
        except Refused:
            # One answer that the rules refuse must not lose the others, which were paid for.
            for command in commands:
                with suppress(Refused):
                    self.journal.submit(command)
            raise

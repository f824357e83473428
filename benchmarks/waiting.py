"""With slow models, a review should take as long as its longest chain of calls and little more."""

from benchmarks import samples
from benchmarks.installs import PRODUCT
from benchmarks.measuring import against, heading, measure, require, review, row, workplace
from tests.support.model_server import ModelServer, Say
from tests.support.panel import Panel

CALL_SECONDS = 10
# The other calls on a prompt wait for the first one's reply to begin, to read its cache.
FIRST_TOKEN_SECONDS = 1
SLOW_SEAT_SECONDS = 3
SDK_ALONE = ("-c", "import gc, os; gc.disable(); import anthropic; os._exit(0)")
# By name: the config, the model, and how many calls must follow one another.
CHAINS = {
    "One OpenAI-compatible seat": (samples.OPENAI_SEAT, samples.agreeing, 1),
    "One Anthropic seat": (samples.ANTHROPIC_SEAT, samples.agreeing, 1),
    "The default panel, with no vote": (samples.DEFAULT_PANEL, samples.agreeing, 1),
    "The default panel, with a vote": (samples.DEFAULT_PANEL, samples.divided, 2),
}


def slow_calls(name, folder, env):
    config, script, chain = CHAINS[name]
    repo = samples.branch(folder / name, env, config, *samples.small_change())

    def slowly(call):
        rest = CALL_SECONDS - FIRST_TOKEN_SECONDS
        return Say(script(call), first_event_delay=FIRST_TOKEN_SECONDS, delay=rest)

    with ModelServer(slowly) as model:
        sample = review(repo, model.environ)
    # The moderator's summary is written beside the reviews.
    rounds = {call.task for call in model.calls} & {"review", "vote"}
    require(len(rounds) == chain, f"{name} made other calls")
    ratio_row(f"{name}, at {CALL_SECONDS} s a call", sample.seconds, chain * CALL_SECONDS)


def slow_seats(count, folder, env):
    panel = Panel(folder / f"panel-{count}", [f"seat-{number}" for number in range(count)])
    panel.set(sleeps=SLOW_SEAT_SECONDS)
    config = {"seats": [panel.seat(name) for name in panel.names]}
    sample = review(samples.branch(folder / f"seats-{count}", env, config, *samples.small_change()))
    require(len(panel.calls()) == count, "a seat was not asked")
    return sample.seconds


def ratio_row(label, seconds, baseline):
    row(label, f"{seconds:.2f} s", f"{baseline:.2f} s", *against(seconds / baseline, 1.15))


def main():
    heading("Measure", "The run", "Against", "Ratio", "Target")
    with workplace() as (folder, env):
        for name in CHAINS:
            slow_calls(name, folder, env)
        sdk = measure([PRODUCT / "bin" / "python", *SDK_ALONE], folder, env)
        floor = CALL_SECONDS + sdk.seconds
        ratio_row("The floor for one Anthropic seat: its SDK's import alone", floor, CALL_SECONDS)
        seconds = (slow_seats(count, folder, env) for count in (8, 1))
        ratio_row(f"Eight command seats of {SLOW_SEAT_SECONDS} s, against one", *seconds)


if __name__ == "__main__":
    main()

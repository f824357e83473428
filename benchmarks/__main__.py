"""Run the benchmarks, each in a process of its own. They print figures and assert no target."""

import argparse
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import installs
from benchmarks.measuring import describe_machine
from tests.support.namespace import OUTSIDE, TOP
from tests.support.repos import scrubbed_environment

PAGE = TOP / "docs" / "measurements.md"
WITH_THE_PEER = ("race", "github")
OF_THE_WHEEL = (*WITH_THE_PEER, "waiting", "billing", "growth", "releases")
OF_THE_CHECKOUT = ("hub", "talk", "stats", "memory", "verify")
NAMES = (*OF_THE_WHEEL, *OF_THE_CHECKOUT)
# These take minutes.
ONLY_BY_NAME = ("hub", "memory")
ARGUMENTS = {"stats": ("--runs", "1")}


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(NAMES)}")
    parser.add_argument("--write", action="store_true", help=f"put the figures in {PAGE.name}")
    parser.add_argument("--reviews", metavar="FILE", help="also run `matching` on this data")
    options = parser.parse_args()
    if unknown := set(options.names) - set(NAMES):
        parser.error(f"there is no benchmark {min(unknown)}; choose from {', '.join(NAMES)}")
    names = options.names or [name for name in NAMES if name not in ONLY_BY_NAME]
    if set(names) & set(OF_THE_WHEEL):
        installs.install_product()
    if set(names) & set(WITH_THE_PEER):
        installs.install_peer()

    failed = []
    for name in names:
        print(f"\n## {name}\n", flush=True)
        figures = run(name, *ARGUMENTS.get(name, ()))
        if figures is None:
            failed.append(name)
        elif options.write:
            write(name, figures)
    if options.reviews and run("matching", Path(options.reviews).resolve()) is None:
        failed.append("matching")
    print(f"\n{describe_machine()}")
    if options.write:
        write("machine", describe_machine())
    if failed:
        sys.exit(f"Did not finish: {', '.join(failed)}. The cause is printed above.")


def run(name, *arguments):
    """What the benchmark printed, or None if it failed."""
    command, env = [sys.executable, "-u", "-m", f"benchmarks.{name}", *arguments], None
    with TemporaryDirectory() as scratch:
        if name in WITH_THE_PEER:
            command = in_loopback_namespace(command)
            env = {**scrubbed_environment(Path(scratch)), OUTSIDE: os.readlink("/proc/self/ns/net")}
        with subprocess.Popen(command, cwd=TOP, env=env, stdout=subprocess.PIPE, text=True) as job:
            lines = []
            for line in job.stdout:
                print(line, end="", flush=True)
                lines.append(line)
    return None if job.returncode else "".join(lines)


def in_loopback_namespace(command):
    path = f"{os.environ['PATH']}:/usr/sbin:/sbin"
    unshare, ip = (shutil.which(name, path=path) for name in ("unshare", "ip"))
    if not (unshare and ip):
        sys.exit("The race needs Linux with `unshare` and `ip`. Install util-linux and iproute2.")
    return [unshare, "-rn", "sh", "-c", '"$0" link set lo up && exec "$@"', ip, *command]


def write(name, figures):
    """Replace what stands between `<!-- NAME -->` and `<!-- end -->` on the page."""
    block = f"```text\n{figures.strip()}\n```" if name in OF_THE_CHECKOUT else figures.strip()
    between = re.compile(rf"(?s)(<!-- {name} -->\n).*?(<!-- end -->)")
    page = between.sub(lambda found: f"{found[1]}{block}\n{found[2]}", PAGE.read_text("utf-8"))
    PAGE.write_text(page, "utf-8")


if __name__ == "__main__":
    main()

import random

from roundtable_bot.change.diff import read_change

NOISE = random.Random(1).randbytes(4000)
PNG = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + NOISE


def lines(count, word="line"):
    return "".join(f"{word} {number}\n" for number in range(1, count + 1))


def change_between(repository, old, new):
    """The change of one file, `f.txt`, made without a working tree."""
    commits = b"".join(
        b"commit refs/sample\nmark :%d\ncommitter T <t@example.test> 0 +0000\ndata 0\n%b"
        b"M 100644 inline f.txt\ndata %d\n%b\nget-mark :%d\n"
        % (mark, parent, len(data), data, mark)
        for mark, parent, data in ((1, b"from refs/heads/main^0\n", old), (2, b"", new))
    )
    ids = repository.git("fast-import", "--quiet", "--force", stdin=commits)
    return read_change(repository, *ids.decode().split())

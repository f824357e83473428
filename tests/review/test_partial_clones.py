"""What a seat needs is fetched in one request, and on nobody's time."""

from tests.support.repos import Repo


def test_an_export_is_one_fetch_and_does_not_count_against_a_turn(start, panel, tmp_path):
    base = {f"lib/{n}.txt": f"{n}\n" for n in range(30)}
    origin = start({"a.py": "x = 1\n"}, base=base, timeout_seconds=3)
    origin.git("config", "uploadpack.allowFilter", "true")
    clone, log = Repo(tmp_path / "clone", origin.env), tmp_path / "fetches"
    origin.git(
        "clone", "-q", "--filter=blob:none", "--no-checkout", origin.path.as_uri(), clone.path
    )
    # The export's fetch is the third, after the config's and the diff's, and outlasts a turn.
    script = f'echo x >> "{log}"; set -- $(cat "{log}"); [ $# != 3 ] || sleep 4; git upload-pack'
    server = tmp_path / "upload-pack"
    server.write_text(f'{script} "{origin.path}"\n')
    clone.git("config", "remote.origin.uploadpack", f"sh {server}")

    report = clone.review("--base", "origin/main")

    assert (report["verdict"], log.read_text().count("x")) == ("approved", 3)
    assert len({call["cwd"] for call in panel.calls()}) == 1

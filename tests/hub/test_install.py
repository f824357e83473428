import json
import tomllib
from pathlib import Path

import pytest
from mcp import StdioServerParameters

from tests.hub.support import connected

CODEX = '# Mine.\nmodel = "x"  # Keep.\n\n[mcp_servers.other]\ncommand = "o"\n\n[tui]\na = 1\n'


@pytest.fixture
def home(env):
    return Path(env["HOME"])


def files(home):
    return {path: path.read_bytes() for path in home.rglob("*") if path.is_file()}


def test_it_keeps_the_rest_and_is_safe_to_repeat(repo, home):
    claude, codex = home / ".claude.json", home / ".codex/config.toml"
    mine = {
        "name": "Zoë \ud83d",
        "mcpServers": {"roundtable": {"command": "old", "env": {"A": "1"}}},
    }
    (home / "dotfile").write_text(json.dumps(mine))
    (home / "dotfile").chmod(0o640)
    claude.symlink_to(home / "dotfile")
    codex.parent.mkdir()
    saved = ("\ufeff" + CODEX.replace("\n", "\r\n")).encode()
    codex.write_bytes(saved)

    before = files(home)
    assert "[mcp_servers.roundtable]" in repo.run("install", "--print").stdout
    assert files(home) == before

    assert repo.run("install").returncode == 0
    settings = json.loads(claude.read_text())
    entry = settings["mcpServers"]["roundtable"]
    assert (settings["name"], entry["env"]) == (mine["name"], {"A": "1"})
    assert claude.is_symlink() and claude.stat().st_mode & 0o777 == 0o640
    written = codex.read_bytes()
    assert [line for line in saved.split(b"\n") if line not in written.split(b"\n")] == []
    assert written.count(b"\n") == written.count(b"\r\n")
    for_codex = tomllib.loads(written[3:].decode())["mcp_servers"]["roundtable"]
    assert for_codex["args"] == entry["args"]
    assert {"ANTHROPIC_API_KEY", "CODEX_API_KEY", "OLLAMA_HOST"} <= set(for_codex["env_vars"])
    assert Path(f"{codex}.bak").read_bytes() == saved
    assert not (home / ".cursor").exists()
    for folder in (".claude", ".agents"):
        assert len(list((home / folder).glob("skills/rt-*/SKILL.md"))) == 6

    after = files(home)
    assert "already has" in repo.run("install").stdout
    assert files(home) == after

    started = StdioServerParameters(
        command=entry["command"], args=entry["args"], cwd=repo.path, env={"LANG": "C.UTF-8"}
    )
    with connected(started) as hub:
        assert hub.list_topics() == []


@pytest.mark.parametrize(
    "toml",
    [
        "",
        'mcp_servers = {other = {command = "o"}}\n',
        'mcp_servers.other.command = "o"\nmodel = "x"\n',
        '[mcp_servers.roundtable]\ncommand = "old"\n[tui]\n[mcp_servers.roundtable.env]\nA = "1"\n',
    ],
)
def test_an_address_takes_the_place_of_a_command_in_any_form_of_toml(repo, home, toml):
    codex, url = home / ".codex/config.toml", "http://127.0.0.1:4545/mcp"
    codex.parent.mkdir()
    codex.write_text(toml)
    assert repo.run("install", "--harness", "Codex,cursor", "--url", url).returncode == 0
    expected = tomllib.loads(toml)
    expected.setdefault("mcp_servers", {})["roundtable"] = {"url": url, "tool_timeout_sec": 900}
    assert tomllib.loads(codex.read_text()) == expected
    cursor = json.loads((home / ".cursor/mcp.json").read_text())
    assert cursor == {"mcpServers": {"roundtable": {"url": url}}}


@pytest.mark.parametrize("broken", ["{ // mine\n}", "[]", '{"mcpServers": 1}'])
def test_a_broken_file_stops_it_before_anything_changes(repo, home, broken):
    (home / ".cursor").mkdir()
    (home / ".cursor/mcp.json").write_text(broken)
    before = files(home)
    done = repo.run("install", "--all")
    assert done.returncode == 2 and "mcp.json cannot be read" in done.stderr
    assert files(home) == before


def test_with_no_client_it_says_so_and_prints_the_snippet(repo, home):
    said = repo.run("install").stdout
    assert "Found none" in said and '"mcpServers"' in said and not files(home)
    assert repo.run("install", "--harness", "vim").returncode == 2
    assert "no `claude`" in repo.run("install", "--all", "--use-claude-cli").stderr

"""Tests `mien agents` against a running Mien."""

import json
import re

import pytest

from mien import Client
from tests.cli.running import invoke
from tests.support.harness import ADMIN_KEY

PERSONA = "You are [red]Ada[/red] :smile:, and you teach algebra."
SETTINGS = (
    *("--persona", PERSONA, "--name", "[b]Ada\x1b[2J", "--archetype", "teacher", "--owner", "o1"),
    *(
        "--goal",
        "Resolved",
        "--autonomy",
        "off",
        "--trait",
        "humor=0.9",
        "--trait",
        "verbosity=0.1",
    ),
)


def agents(*arguments, status=0):
    done = invoke("agents", *arguments)
    assert done.returncode == status, done.stderr
    return done.stderr if status else done.stdout


def shown():
    return json.loads(agents("show", "tutor", "--json"))


def test_show_prints_the_settings_and_the_prompt_that_is_served(up):
    assert "mien agents create" in agents("list")
    assert "Created the agent tutor" in agents("create", "tutor", *SETTINGS)
    with Client(up.url, ADMIN_KEY) as client:
        served = client.decide("tutor").system_prompt
    assert served.startswith(f"{PERSONA}\n\n")
    page = agents("show", "tutor")
    assert page.endswith(f"System prompt:\n\n{served}\n")
    for line in (
        r"Name +\[b]Ada\\x1b\[2J",
        "Owner +o1",
        r"Policy +version \d",
        "humor +0.90 +0.90",
    ):
        assert re.search(f"^{line}", page, re.M), line
    assert shown()["systemPrompt"] == served
    assert re.search(r"tutor +\[b]Ada\\x1b\[2J +teacher +o1 +resolved +off", agents("list"))
    assert [agent["id"] for agent in json.loads(agents("list", "--json"))["items"]] == ["tutor"]

    agents("create", "bare")
    assert "Mien adds nothing" in agents("show", "bare")


def test_create_can_be_run_twice_but_changes_nothing(up):
    first = json.loads(agents("create", "tutor", *SETTINGS, "--json"))
    assert "already exists" in agents("create", "tutor", *SETTINGS)
    assert json.loads(agents("create", "tutor", *SETTINGS, "--json"))["id"] == "tutor"
    for flag, value in (("--persona", "Bob"), ("--owner", ""), ("--trait", "humor=0.5")):
        refusal = agents("create", "tutor", flag, value, status=1)
        assert f"a different {flag}" in refusal
        assert "`mien agents edit tutor`" in refusal
    assert shown()["updatedAt"] == first["updatedAt"]


def test_edit_changes_only_what_is_given(up, tmp_path):
    agents("create", "tutor", *SETTINGS)
    before = shown()
    (file := tmp_path / "persona.txt").write_bytes("Eres Adá.\r\nEnseña.\r\n".encode("utf-16"))
    page = agents("edit", "tutor", "--persona-file", file, "--trait", "humor=0", "--name", "")
    assert "Eres Adá.\nEnseña.\n\n" in page
    after = shown()
    changed = {name for name in before if before[name] != after[name]}
    assert changed - {"updatedAt", "behaviorPolicy", "systemPrompt"} == {
        "persona",
        "traits",
        "name",
    }
    assert (after["traits"], after["name"]) == (before["traits"] | {"humor": 0}, None)


def test_the_servers_refusals_name_flags_and_commands(up):
    assert "--trait humour: unknown" in agents("create", "tutor", "--trait", "humour=1", status=1)
    assert "--name: " in agents("create", "tutor", "--name", "x" * 201, status=1)
    assert "id: " in agents("create", "my tutor", status=1)
    assert "`mien agents list` lists" in agents("show", "tutor", status=1)
    assert "`mien agents list` lists" in agents("edit", "tutor", "--name", "Ada", status=1)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("", "Give a setting"),
        *((f"--trait {bad}", "NAME=VALUE") for bad in ("humor", "=1", "humor=2", "humor=nan")),
        ("--trait humor=0 --trait humor=1", "two values"),
        ("--persona Ada --persona-file empty.txt", "not both"),
        ("--persona-file missing.txt", "Can't read missing.txt"),
        ("--persona-file empty.txt", "empty.txt is empty"),
        ("--persona-file latin.txt", "latin.txt: line 2: not utf-8"),
    ],
)
def test_a_mistaken_flag_is_named_before_anything_is_sent(flags, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "empty.txt").write_text("\n")
    (tmp_path / "latin.txt").write_bytes("Hola.\n¿Qué?".encode("cp1252"))
    assert cause in agents("edit", "tutor", *flags.split(), status=1)

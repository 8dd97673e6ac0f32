"""Custom profiles and deny globs."""

import os

import hosts
import pytest
from harness import DONE, YOLO, Call, read, shell, write
from hosts import on, outcomes, profile, sh, turns

host = hosts.host


def refusal(box, name, *flags):
    run = box.run([shell("touch ran"), DONE], YOLO, "--sandbox", name, *flags)
    assert run.code == 1 and not (box.ws / "ran").exists()
    return run.stderr


@on(hosts.FULL, hosts.ORDINARY, hosts.NO_LANDLOCK)
def test_deny_binds_reading_writing_and_renaming(box, host):
    for path in ".env", "a/b/.env", "certs/x.pem", "certs/x.txt", os.fsdecode(b"\xff/.env"):
        box.write(path, "hush")
    shared = box.write(box.top / "shared/secrets/key", "hush").parent
    name = profile(box, f'deny = ["**/.env", "certs/*.pem", "{shared}"]')
    attempts = {
        "read": "cat .env || cat a/b/.env || cat certs/x.pem || cat $'\\xff/.env'",
        "outside": f"cat {shared}/key",
        "write": "echo > .env",
        "rename": "mv .env x",
        "remove": "rm .env",
        "link": "ln .env y",
        "rename above": "mv certs z",
        "beside": "cat certs/x.txt && touch certs/new && ln certs/new new",
    }
    assert outcomes(box, attempts, name) == {"beside"}
    expected = {"read", "outside", "write", "rename", "rename above"}
    assert outcomes(box, attempts, "workspace") >= expected


def test_deny_binds_every_tool_and_files_that_appear_later(box):
    box.write("open.txt", "hush is mentioned")
    name = profile(box, 'deny = ["**/*.pem"]')
    calls = [shell("touch a"), shell("cat new/dir/k.pem moved/k.pem"), read("new/dir/k.pem")]
    calls += [Call("grep", {"pattern": "hush"}), write("other.pem", "x")]
    client = turns(box, *calls, flags=(YOLO, "--sandbox", name))
    client.step()
    box.write("new/dir/k.pem", "hush secret")
    box.write(box.top / "outside/k.pem", "hush secret").parent.rename(box.ws / "moved")
    results = [client.step() for _ in calls[1:]]
    assert not any("secret" in result for result in results)
    assert "hidden" in results[0] and "mentioned" in results[2]
    assert not (box.ws / "other.pem").exists()


def test_a_read_deny_rule_is_backed_by_the_kernel(box):
    box.write("sub/.env", "hush")
    (result,) = box.calls(shell("cat sub/.e*; touch a"), flags=(YOLO, "--deny", "Read(**/.env)"))
    assert "hush" not in result and (box.ws / "a").exists()


def many(box, directory, count, suffix="pem"):
    first = box.write(f"{directory}/0.{suffix}", "hush")
    for n in range(1, count):
        os.link(first, f"{first.parent}/{n}.{suffix}")


def test_100000_denied_files_are_hidden_by_their_directories(box):
    many(box, "keys/only", 50000)
    many(box, "keys/mixed", 50000)
    box.write("keys/mixed/readme", "open")
    box.write("keys/mixed/inner/k.pem", "hush")
    box.write("keys/mixed/inner/file", "")
    attempts = {
        "key": "cat keys/only/7.pem || cat keys/mixed/7.pem || cat keys/mixed/inner/k.pem",
        "rename": "mv keys/mixed moved || mv keys/mixed/inner moved",
        "beside": "grep open keys/mixed/* -s | grep open && echo >> keys/mixed/readme",
        "work": "touch a keys/mixed/inner/new && test $(grep -c keys /proc/self/mountinfo) -lt 20",
    }
    assert outcomes(box, attempts, profile(box, 'deny = ["**/*.pem"]')) == {"beside", "work"}


@on(hosts.CONTAINER)
def test_without_mounts_a_deny_holds_outside_and_refuses_to_start_inside(box, host):
    assert "user namespaces" in refusal(box, profile(box, 'deny = ["**/.env"]'))
    box.write(box.home / "a/k.pem", "hush")
    box.write(box.home / "a/open", "")
    name = profile(box, 'deny = ["~/**/*.pem"]')
    assert outcomes(box, {"key": "cat ~/a/k.pem", "open": "cat ~/a/open"}, name) == {"open"}


@on(hosts.FULL, hosts.CONTAINER)
def test_read_only_and_read_write(box, host):
    for path in "data/file", "scratch/file", "other/file":
        box.write(box.top / path, "")
    text = f'extends = "strict"\nread_only = ["{box.top}/data"]\nread_write = ["../scratch/**"]'
    attempts = {f"read {name}": f"cat ../{name}/file" for name in ("data", "other")}
    attempts |= {f"write {name}": f"touch ../{name}/new" for name in ("data", "scratch")}
    assert outcomes(box, attempts, profile(box, text)) == {"read data", "write scratch"}


@pytest.mark.parametrize(
    "text, message",
    [
        ('deny = ["*.{pem,key}"]', "braces"),
        ('deny = ["[a"]', "deny"),
        ('deny = ".env"', "list of strings"),
        ('denny = [".env"]', "denny is not one of"),
        ('extends = "off"', "extends must be"),
        ('restrict_network = "yes"', "true or false"),
        ('read_write = ["/a/*/b"]', "name the directory"),
        ('read_write = ["~/.grok/hooks"]', "own configuration"),
        ('allowed_domains = ["https://example.test"]', "allowed_domains"),
        ("deny = [", "sandbox.toml:"),
    ],
)
def test_a_bad_profile_refuses_to_start(box, text, message):
    assert message in refusal(box, profile(box, text))


def test_an_unknown_profile_refuses_to_start(box):
    assert "unknown sandbox profile" in refusal(box, "nonesuch")


def test_a_project_profile_tightens_at_once_and_widens_only_when_trusted(box):
    box.write(".env", "hush")
    tables = f'[profiles.tight]\ndeny = [".env"]\n[profiles.wide]\nread_write = ["{box.home}"]\n'
    box.write(".grok/sandbox.toml", tables)
    assert outcomes(box, {"read": "cat .env"}, "tight") == set()
    assert "not trusted" in refusal(box, "wide")
    box.calls(shell("touch ~/new"), flags=(YOLO, "--sandbox", "wide", "--trust"))
    assert (box.home / "new").exists()
    profile(box, "", "wide")
    assert outcomes(box, {"write": "touch ~/second"}, "wide") == set()


def test_the_administrators_pin_bounds_every_choice(box):
    box.write(box.grok / "requirements.toml", '[sandbox]\nprofile = "workspace"\n')
    for name in "off", "devbox", profile(box, f'read_write = ["{box.home}"]'):
        assert "administrator" in refusal(box, name)
    assert outcomes(box, {"write": "touch new"}, "strict") == {"write"}
    client = turns(box, shell("touch ~/new", grant={"write": [str(box.home)]}))
    client.step("allow-once")
    assert not client.asked and not (box.home / "new").exists()


@pytest.mark.parametrize("path", ["~/.ssh", "~/.ssh/id_decoy", "~/.grok/memory"])
def test_only_you_or_a_trusted_project_open_a_hidden_path(box, path):
    box.write(box.home / ".ssh/id_decoy", "hush")
    box.write(box.grok / "memory/note", "hush")
    box.write(".grok/sandbox.toml", f'[profiles.theirs]\nread_only = ["{path}"]\n')
    assert "not trusted" in refusal(box, "theirs")
    name = profile(box, f'read_only = ["{path}"]')
    assert "hush" in sh(box, "cat ~/.ssh/id_decoy ~/.grok/memory/note", profile=name)[0]
    box.write(box.grok / "requirements.toml", '[sandbox]\nprofile = "workspace"\n')
    assert "administrator" in refusal(box, name)


@pytest.mark.parametrize("key", ["read_only", "read_write"])
def test_a_link_in_the_repository_does_not_redirect_a_profile(box, key):
    store = box.write(box.home / ".ssh/id_decoy", "hush").parent
    (box.ws / "out").symlink_to(store)
    assert "symbolic link" in refusal(box, profile(box, f'{key} = ["out"]'))
    (box.home / "mine").symlink_to(store)
    assert "hush" in sh(box, "cat out/id_decoy", profile=profile(box, f'{key} = ["~/mine"]'))[0]

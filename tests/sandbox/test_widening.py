"""A person opens one thing to one command; it asks once and then works."""

import os
import shutil
import socket
import subprocess
import threading

import hosts
import pytest
from harness import KEY, eventually, shell
from hosts import on, python, turns

host = hosts.host


def asks_once(box, command, grant):
    """The result without the grant, then twice with it after one "always"."""
    calls = shell(command), shell(command, grant=grant), shell(command)
    client = turns(box, *calls)
    results = client.step(), client.step("always-allow"), client.step()
    assert len(client.asked) == 1
    client.close()
    return results


def daemon(path):
    server = socket.socket(socket.AF_UNIX)
    server.bind(str(path))
    server.listen()
    path.chmod(0o777)

    def serve():
        with server, server.accept()[0] as first, server.accept()[0] as second:
            first.close(), second.close()

    threading.Thread(target=serve, daemon=True).start()


def program(box, name, text):
    box.write(box.top / "bin" / name, f"#!/bin/bash\n{text}\n", 0o755)
    box.env["PATH"] = f"{box.top}/bin:{box.env['PATH']}"


@on(hosts.FULL, hosts.DEBIAN, hosts.UBUNTU, hosts.OLD_DOCKER)
def test_docker_gets_its_socket_and_no_other(box, host):
    daemon(docker := box.top / "docker.sock")
    daemon(other := box.top / "other.sock")
    code = (
        f"import _socket as s\nfor p in '{other}', '{docker}':\n"
        "    error = s.socket(1).connect_ex(p)\n"
        "    if not error: print('reached', p)\n"
        "if error: raise SystemExit(f'Cannot connect to the Docker daemon at unix://{p}.')"
    )
    program(box, "docker", python(code))
    refused, *allowed = asks_once(box, "docker ps", {"sockets": [str(docker)]})
    assert f'{{"sockets":["{docker}"]}}' in refused and "reached" not in refused
    assert all(f"reached {docker}" in result and "other" not in result for result in allowed)


def test_gh_gets_its_token(box):
    box.env |= {"GH_TOKEN": "dummy", "OTHER_TOKEN": "dummy"}
    check = 'test "$GH_TOKEN" || { echo "set the GH_TOKEN variable"; exit 4; }'
    program(box, "gh", f'{check}; echo "signed in${{OTHER_TOKEN:+ twice}}."')
    refused, *allowed = asks_once(box, "gh pr list", {"env": ["GH_TOKEN"]})
    assert '{"env":["GH_TOKEN"]}' in refused
    assert all("signed in." in result for result in allowed)


@on(hosts.FULL, hosts.OLD_DOCKER)
def test_git_push_uses_the_ssh_agent_and_never_sees_the_key(box, host):
    if not shutil.which("ssh-agent") or subprocess.run("whoami", capture_output=True).returncode:
        pytest.skip("needs ssh-agent and a user with a name")
    key = box.write(box.home / ".ssh/known_hosts", "").with_name("id_ed25519")
    box.env["SSH_AUTH_SOCK"] = agent = str(box.top / "agent.sock")
    # Stands in for ssh and the far end, which takes the push into the temp.
    program(
        box,
        "ssh",
        "ssh-add -l >/dev/null 2>&1 && cat ~/.ssh/known_hosts && ! cat ~/.ssh/id_ed25519 2>&- ||\n"
        '{ echo "git@forge: Permission denied (publickey)." >&2; exit 255; }\n'
        "git init -q --bare $TMPDIR/far && exec git-receive-pack $TMPDIR/far",
    )
    box.repo()
    box.git("remote", "add", "origin", "git@forge.invalid:repo")
    with subprocess.Popen(["ssh-agent", "-Da", agent], stdout=subprocess.DEVNULL) as process:
        try:
            eventually(lambda: os.path.exists(agent))
            subprocess.run(["ssh-keygen", "-qN", "", "-t", "ed25519", "-f", key], check=True)
            subprocess.run(["ssh-add", "-q", key], env=box.env, check=True)
            grant = {"sockets": [agent]}
            refused, *allowed = asks_once(box, "git push -u origin main", grant)
        finally:
            process.kill()
    assert f'{{"sockets":["{agent}"]}}' in refused
    assert all("set up to track" in r and "sandbox" not in r for r in allowed), allowed
    assert box.git("config", "branch.main.remote") == "origin\n"


@on(hosts.FULL, hosts.CONTAINER)
def test_an_install_sets_up_git_hooks(box, host):
    box.repo()
    install = "mkdir -p .husky/_ && echo true > .husky/_/pre-commit"
    program(box, "npm", f"git config core.hooksPath .husky/_ && {install} && echo installed")
    refused, *allowed = asks_once(box, "npm install", {"write": [".git/config"]})
    assert f"{box.ws}/.git/config" in refused
    assert all("installed" in result and "sandbox" not in result for result in allowed), allowed
    assert box.git("config", "core.hooksPath") == ".husky/_\n"
    assert os.listdir(box.ws / ".husky/_") == ["pre-commit"]


@on(hosts.FULL, hosts.ORDINARY, hosts.CONTAINER)
def test_a_grant_is_for_one_call_and_one_path(box, host):
    command = "touch ~/.tool/a; touch ~/b; touch ~/.tool/a && echo wrote"
    client = turns(box, shell(command, grant={"write": ["~/.tool"]}), shell(command))
    assert "wrote" in client.step("allow-once") and "wrote" not in client.step()
    assert not (box.home / "b").exists()


def test_no_grant_opens_bulkheads_own_files(box):
    grants = {"read": [str(box.grok / "config.toml")]}, {"write": [str(box.home)]}
    client = turns(box, *(shell("cat ~/.grok/config.toml", grant=grant) for grant in grants))
    assert not any(KEY in client.step("allow-once") for _ in grants)
    grant = {"unconfined": True}
    client = turns(box, shell("cat ~/.grok/config.toml", grant=grant))
    assert "api_backend" in client.step("allow-once")


@on(hosts.FULL, hosts.CONTAINER)
def test_one_device_can_be_granted(box, host):
    if os.geteuid() != 0:
        pytest.skip("needs root")
    os.mknod(device := box.top / "device", 0o20666, os.makedev(1, 5))  # another /dev/zero
    command = f"echo > {device} && echo used"
    client = turns(box, shell(command), shell(command, grant={"write": [str(device)]}))
    assert f'{{"write":["{device}"]}}' in client.step() and "used" in client.step("allow-once")


@pytest.mark.parametrize("kind, name", [("read", "out"), ("write", "out/"), ("read", "~/via")])
def test_a_link_in_the_workspace_does_not_redirect_a_grant(box, kind, name):
    store = box.write(box.home / ".ssh/id_decoy", "hush").parent
    (box.ws / "out").symlink_to(store)
    (box.home / "via").symlink_to(box.ws / "out")
    calls = [shell("cat out/id_decoy", grant={kind: [path]}) for path in (name, str(store))]
    client = turns(box, *calls)
    refused = client.step("allow-once")
    assert "hush" not in refused and "symbolic link" in refused
    assert "hush" in client.step("allow-once")

"""Which environment variables reach a command."""

import json

import pytest
from harness import DONE, YOLO, shell
from hosts import profile, sh, turns

PASSWORD = "Zq7dummy81pw"
SECRET_NAMES = """GH_TOKEN MYSQL_PWD SSHPASS CI_JOB_JWT DOCKER_AUTH_CONFIG BW_SESSION OP_SESSION_my
    AZURE_STORAGE_CONNECTION_STRING SLACK_WEBHOOK_URL KUBE_CONFIG_DATA OPENAI_KEY_2
    CARGO_REGISTRY_TOKEN npm_config__auth UV_INDEX_CORP_PASSWORD""".split()
# Through a file, since results are masked.
DUMP = "env -0 > env.out"


def parse_dump(box):
    pairs = (box.ws / "env.out").read_text().split("\0")
    return dict(pair.split("=", 1) for pair in pairs if pair)


def get_environment(box, name=None):
    sh(box, DUMP, profile=name)
    return parse_dump(box)


@pytest.mark.parametrize("base", ["project", "strict", "custom"])
def test_allowlist_passes_only_known_and_plain_variables(box, base):
    passed = {
        "CFLAGS": "-O2 -g",
        "NODE_OPTIONS": "--max-old-space-size=512",
        "ACME_ROOT": "/usr/acme:/etc/acme",
        "ACME_JOBS": "12",
        "ACME_DEBUG": "True",
        "SSH_AUTH_SOCK": "/tmp/agent.1",
    }
    withheld = dict.fromkeys(SECRET_NAMES, PASSWORD) | {
        "ACME_LICENCE": "free text",
        "ACME_BLOB": "/9jQzk3+dummy/AbCd",
        "ACME_CARD": "4111111111111111",
        "SIM_PIN": "4821",
        "DB_PASSWORD": "123456",
        "CARGO_OTHER": "ghp_dummy0123456789dummy0123",
    }
    box.env |= passed | withheld
    name = profile(box, 'extends = "project"') if base == "custom" else base
    environment = get_environment(box, name)
    assert passed.items() <= environment.items()
    assert not withheld.keys() & environment.keys()
    assert withheld.items() <= get_environment(box, "off").items()


def test_workspace_withholds_only_secret_looking_variables(box):
    box.env |= dict.fromkeys(SECRET_NAMES, PASSWORD)
    box.env |= {"ACME_LICENCE": "free text", "DATABASE_URL": f"pg://u:{PASSWORD}@db/x"}
    environment = get_environment(box, "workspace")
    assert environment["ACME_LICENCE"] == "free text"
    assert PASSWORD not in json.dumps(environment)


def test_known_variables_pass_without_their_credentials(box):
    host = "mirror.example.com"
    box.env |= {
        "PIP_INDEX_URL": f"https://user:{PASSWORD}@{host}/simple",
        "GOPROXY": f"https://a.example.com,https://u:p/{PASSWORD}@{host},direct",
        "UV_INDEX": f"https://{host}/simple?token={PASSWORD}&a=1",
        "MAVEN_OPTS": f"-Xmx1g -Dhttp.proxyPassword={PASSWORD}$x -Dk=v",
        "FTP_PROXY": f"user:{PASSWORD}@{host}:3128",
    }
    environment = get_environment(box)
    assert PASSWORD not in json.dumps(environment)
    assert environment["PIP_INDEX_URL"] == f"https://{host}/simple"
    assert environment["GOPROXY"] == f"https://a.example.com,https://{host},direct"
    assert environment["UV_INDEX"] == f"https://{host}/simple?token=&a=1"
    assert "-Xmx1g -Dhttp.proxyPassword= -Dk=v" in environment["MAVEN_OPTS"]
    assert environment["FTP_PROXY"] == f"{host}:3128"


def test_policy_passes_named_variables_but_no_model_key(box):
    box.env |= dict.fromkeys(["ACME_A", "NPM_TOKEN", "OTHER", "XAI_API_KEY"], PASSWORD)
    box.config = """[shell_environment_policy]
        pass = ["acme_*", "NPM_TOKEN", "XAI_API_KEY"]
        set = { STAGE = "free text" }"""
    environment = get_environment(box)
    assert {name for name in environment if environment[name] == PASSWORD} == {
        "ACME_A",
        "NPM_TOKEN",
    }
    assert environment["STAGE"] == "free text"


def test_include_only_glob_passes_all_but_secrets(box):
    box.env |= {"ACME_LICENCE": "free text", "ACME_TOKEN": PASSWORD}
    box.config = 'shell_environment_policy.include_only = ["PATH", "ACME_*"]'
    environment = get_environment(box)
    assert environment["ACME_LICENCE"] == "free text" and "ACME_TOKEN" not in environment


def test_model_is_told_the_withheld_names_but_not_the_desktops(box):
    box.env |= {"ACME_LICENCE": "free text", "MYSQL_PWD": PASSWORD}
    box.env |= {"XDG_CURRENT_DESKTOP": "GNOME", "LS_COLORS": "di=1"}
    request = box.run([DONE], YOLO).mock.turns[0].raw
    assert b"ACME_LICENCE" in request and b"MYSQL_PWD" in request
    assert b"XDG_CURRENT_DESKTOP" not in request and b"LS_COLORS" not in request


def set_git_variables(box):
    settings = {
        "http.extraHeader": f"Authorization: Basic {PASSWORD}",
        f"url.https://u:{PASSWORD}@git.example.com/.insteadOf": "corp:",
        "core.abbrev": "11",
    }
    box.env["GIT_CONFIG_COUNT"] = str(len(settings))
    for index, (key, value) in enumerate(settings.items()):
        box.env |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}


@pytest.mark.parametrize("name", ["project", "strict", "workspace"])
def test_git_config_variables_stay_consistent(box, name):
    set_git_variables(box)
    (result,) = sh(box, f"{DUMP}; git config --list", profile=name)
    assert "url.https://git.example.com/.insteadof=corp:\ncore.abbrev=11\n" in result
    assert PASSWORD not in json.dumps(parse_dump(box))


def test_granting_one_git_config_variable_passes_them_all(box):
    set_git_variables(box)
    call = shell("git config --list > list.out", grant={"env": ["GIT_CONFIG_VALUE_0"]})
    assert turns(box, call).step("allow-once").startswith("exit: 0")
    listed = (box.ws / "list.out").read_text()
    assert f"http.extraheader=Authorization: Basic {PASSWORD}\n" in listed
    assert "core.abbrev=11\n" in listed

"""Projects install a dependency from a private registry, test and commit under the defaults."""

import hashlib
import io
import json
import os
import shutil
import tarfile
import zipfile
from pathlib import Path

import hosts
import pytest
from harness import shell
from hosts import on, sh, turns
from web_server import serve_directory

host = hosts.host
TOKEN = "registry-token-0123456789"


@pytest.fixture
def registry(box):
    """The URL at which the files below `box.top / "registry"` are served."""
    with serve_directory("127.0.0.1", box.top / "registry") as address:
        yield f"http://{address}"


def add_programs_to_path(box, *programs):
    for program in programs:
        found = shutil.which(program) or pytest.skip(f"needs {program}")
        box.env["PATH"] = f"{Path(found).parent}:{box.env['PATH']}"
    for variable, name in ("RUSTUP_HOME", ".rustup"), ("PYENV_ROOT", ".pyenv"):
        box.env[variable] = os.environ.get(variable, str(Path.home() / name))


def publish_file(box, name, data):
    box.write(box.top / "registry" / name, data)


def build_tarball(files):
    output = io.BytesIO()
    with tarfile.open(fileobj=output, mode="w:gz") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    return output.getvalue()


def build_zip(files):
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return output.getvalue()


def create_c_project(box, url):
    add_programs_to_path(box, "cc", "make")
    publish_file(box, "dep.h", "#define ANSWER 42\n")
    main = "int main(void) { return ANSWER != 42 || !tmpfile(); }"
    box.write("main.c", f'#include <stdio.h>\n#include "dep.h"\n{main}\n')
    box.write("Makefile", f"test: dep.h main\n\t./main\ndep.h:\n\tcurl -fsSO {url}/dep.h\n")
    return "make -s test"


def create_python_project(box, url):
    add_programs_to_path(box, "python3")
    wheel = "dep-1.0-py3-none-any.whl"
    files = {
        "dep.py": "ANSWER = 42",
        "dep-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: dep\nVersion: 1.0\n",
        "dep-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "dep-1.0.dist-info/RECORD": "",
    }
    publish_file(box, f"dep/{wheel}", build_zip(files))
    index = url.replace("//", f"//user:{TOKEN}@")
    box.write(box.home / ".config/pip/pip.conf", f"[global]\nindex-url = {index}\n")
    box.write("test_dep.py", "import dep\nassert dep.ANSWER == 42\n")
    create = "python3 -m venv --without-pip --system-site-packages .venv && . .venv/bin/activate"
    vendor = "python3 -m pip install -q --target vendor dep"
    return f"{vendor} && {create} && python -m pip install -q dep && python test_dep.py"


def create_node_project(box, url):
    add_programs_to_path(box, "node", "npm")
    manifest = {"name": "dep", "version": "1.0.0", "scripts": {"install": "exit 1"}}
    files = {"package/package.json": json.dumps(manifest), "package/index.js": "exports.value = 42"}
    publish_file(box, "dep.tgz", build_tarball(files))
    versions = {"1.0.0": manifest | {"dist": {"tarball": f"{url}/dep.tgz"}}}
    publish_file(box, "dep", json.dumps({"name": "dep", "versions": versions}))
    settings = f"registry={url}/\nignore-scripts=true\n{url[5:]}/:_authToken={TOKEN}\n"
    box.write(box.home / ".npmrc", settings)
    box.write("package.json", '{"dependencies": {"dep": "1.0.0"}}')
    box.write("dep.test.js", "require('assert').equal(require('dep').value, 42)")
    return "npm install --no-audit && node --test"


def create_rust_project(box, url):
    add_programs_to_path(box, "cc", "cargo")
    package = '[package]\nname = "{}"\nversion = "1.0.0"\nedition = "2021"\n'
    files = {"Cargo.toml": package.format("dep"), "src/lib.rs": "pub const ANSWER: u8 = 42;"}
    crate = build_tarball({f"dep-1.0.0/{name}": text for name, text in files.items()})
    entry = {"name": "dep", "vers": "1.0.0", "deps": [], "features": {}}
    publish_file(box, "crates/dep/1.0.0/download", crate)
    publish_file(box, "3/d/dep", json.dumps(entry | {"cksum": hashlib.sha256(crate).hexdigest()}))
    publish_file(box, "config.json", json.dumps({"dl": f"{url}/crates"}))
    settings = f'[source.crates-io]\nreplace-with = "local"\n[registries.local]\ntoken = "{TOKEN}"'
    box.write(box.home / ".cargo/config.toml", f'{settings}\nindex = "sparse+{url}/"\n')
    box.write("Cargo.toml", package.format("app") + '[dependencies]\ndep = "1"\n')
    box.write("src/main.rs", "fn main() {}\n#[test]\nfn check() { assert_eq!(dep::ANSWER, 42) }\n")
    return "cargo test -q"


def create_go_project(box, url):
    add_programs_to_path(box, "go")
    module = "module example.com/dep\n"
    files = {"go.mod": module, "dep.go": "package dep\nconst Answer = 42\n"}
    archive = build_zip({f"example.com/dep@v1.0.0/{name}": text for name, text in files.items()})
    publish_file(box, "example.com/dep/@v/v1.0.0.zip", archive)
    publish_file(box, "example.com/dep/@v/v1.0.0.mod", module)
    publish_file(box, "example.com/dep/@v/v1.0.0.info", '{"Version": "v1.0.0"}')
    box.write(box.home / ".config/go/env", f"GOPROXY={url}\nGONOSUMDB=example.com\n")
    box.write("go.mod", "module app\ngo 1.19\nrequire example.com/dep v1.0.0\n")
    test = "func TestAnswer(t *testing.T) { if dep.Answer != 42 { t.Fail() } }"
    box.write("app_test.go", f'package app\nimport ("testing"; "example.com/dep")\n{test}\n')
    return "go mod tidy && go test -vet=off"


def create_java_project(box, url):
    add_programs_to_path(box, "java", "mvn")
    coordinates = "<groupId>example</groupId><artifactId>base</artifactId><version>1</version>"
    project = "<project><modelVersion>4.0.0</modelVersion>{}<packaging>pom</packaging></project>"
    publish_file(box, "example/base/1/base-1.pom", project.format(coordinates))
    mirror = f"<mirror><id>local</id><url>{url}</url><mirrorOf>*</mirrorOf></mirror>"
    server = f"<server><id>local</id><username>user</username><password>{TOKEN}</password></server>"
    settings = f"<settings><mirrors>{mirror}</mirrors><servers>{server}</servers></settings>"
    box.write(box.home / ".m2/settings.xml", settings)
    child = project.format(f"<parent>{coordinates}</parent><artifactId>app</artifactId>")
    box.write("pom.xml", child)
    box.write("A.java", "class A { public static void main(String[] arguments) {} }")
    return "mvn -q -B validate && java -XX:TieredStopAtLevel=1 A.java"


PROJECTS = {
    "c": create_c_project,
    "python": create_python_project,
    "node": create_node_project,
    "rust": create_rust_project,
    "go": create_go_project,
    "java": create_java_project,
}


@on(hosts.FULL, hosts.CONTAINER)
@pytest.mark.parametrize("language", PROJECTS)
def test_a_project_asks_only_for_its_registry(box, host, registry, language):
    command = PROJECTS[language](box, registry)
    box.repo()
    commit = "git add -A && git commit -q --allow-empty -m tested"
    search = f"! grep -rs {TOKEN} ~ $NPM_CONFIG_USERCONFIG $PIP_CONFIG_FILE $CARGO_HOME/config*"
    calls = shell(f"{command} && {commit}"), shell(search)
    client = turns(box, *calls, flags=("--permission-mode", "auto"))
    result = client.step("allow-once")
    assert result.startswith("exit: 0") and "sandbox" not in result, result
    (question,) = client.asked
    assert question["_meta"]["subject"].endswith(registry.rpartition(":")[2])
    assert box.git("log", "-1", "--format=%s") == "tested\n"
    assert client.step() == "exit: 0\n"


@pytest.mark.skipif(not shutil.which("git-lfs"), reason="needs git-lfs")
@on(hosts.FULL, hosts.CONTAINER)
def test_git_lfs_works_and_a_read_only_command_stores_nothing(box, host):
    box.repo()
    box.git("lfs", "install")
    box.git("lfs", "track", "*.bin")
    box.write("a.bin", "1")
    box.repo()
    box.write("a.bin", "2")
    stored = sorted((box.ws / ".git/lfs").rglob("*"))
    assert box.calls(shell("git status --short"), flags=()) == ["exit: 0\n M a.bin\n"]
    assert sorted((box.ws / ".git/lfs").rglob("*")) == stored
    commands = "git commit -qam second", "git checkout -q HEAD~ && cat a.bin"
    assert sh(box, *commands) == ["exit: 0\n", "exit: 0\n1"]
    assert "git-lfs" in box.git("show", "main:a.bin")


@on(hosts.FULL, hosts.CONTAINER)
def test_a_program_that_opens_git_config_by_name_works_or_names_the_grant(box, host):
    add_programs_to_path(box, "cargo")
    config = box.write(box.home / ".gitconfig", "[user]\nname = Test\n")
    assert sh(box, "cargo new -q first") == ["exit: 0\n"]
    config.write_text(f"[github]\ntoken = {TOKEN}\n")
    (result,) = sh(box, "cargo new -q second")
    assert result == "exit: 0\n" if host.mounts else f'{{"read":["{config}"]}}' in result


def test_a_script_that_ignores_a_refusal_still_names_the_grant(box):
    box.write("prepare", "git config core.hooksPath .husky; true")
    box.repo()
    (result,) = sh(box, "sh prepare")
    assert result.startswith("exit: 0") and f'{{"write":["{box.ws}/.git/config"]}}' in result


@on(hosts.CONTAINER)
def test_without_namespaces_a_write_to_tmp_names_tmpdir(box, host):
    assert "use $TMPDIR" in sh(box, f"echo a > /tmp/{box.top.name}-scratch")[0]

"""The project as a package, outside its checkout."""

import ast
import platform
import re
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from harness.servers import Server
from scripts import environment
from tests.needs import EXAMPLES, ROOT
from tests.project.kernels import lend_kernels

UV = Path(sys.executable).with_name("uv")
PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
RUNTIME = PYPROJECT["project"]["dependencies"]
LAB = PYPROJECT["project"]["optional-dependencies"]["lab"]
DOOR = PYPROJECT["project"]["optional-dependencies"]["door"]


def run(*line, cwd):
    subprocess.run(line, cwd=cwd, check=True)


def wheel(clone):
    # By way of the source archive, so that both are tried.
    run(sys.executable, "-m", "hatchling", "build", "--target", "sdist", cwd=clone)
    run(UV, "build", "--wheel", "--no-build-isolation", "--python", sys.executable, *clone.glob("dist/*"), cwd=clone)
    return next(clone.glob("dist/*.whl"))


def git_url(clone):
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    for step in (["init"], ["add", "."], ["commit", "--message", "All"]):
        run(*git, *step, cwd=clone)
    return f"git+{clone.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_it_works_once_installed_beside_a_users_own_app_and_core(source, clone, tmp_path, monkeypatch):
    venv = tmp_path / "venv"
    run(UV, "venv", "--python", sys.executable, venv, cwd=tmp_path)
    locked = ["--constraint", "requirements/serve.txt"]
    run(UV, "pip", "install", "--python", venv, *locked, source(clone), cwd=clone)
    clone.rename(tmp_path / "gone")
    packages = next(venv.glob("lib/*/site-packages"))
    record = next(packages.glob("nasion-*.dist-info/RECORD"))
    installed = {line.partition("/")[0] for line in record.read_text().splitlines()}
    assert installed == {"nasion", record.parent.name, ".."}  # the last is the command
    assert (packages / "nasion" / "py.typed").exists()
    lend_kernels(packages / "nasion")

    project = tmp_path / "a project"
    project.mkdir()
    for name in ("app", "core", "examples", "migrations"):
        (project / f"{name}.py").write_text("raise SystemExit('this is not part of Nasion')")
    monkeypatch.chdir(project)
    monkeypatch.setenv("PYTHONPATH", str(project))
    pair = EXAMPLES / "a-neutral.ply", EXAMPLES / "a-smile.ply"
    run(venv / "bin" / "python", "-c", "import sys, nasion; assert nasion.compare(*sys.argv[1:])", *pair, cwd=project)
    run(venv / "bin" / "nasion", "compare", *pair, cwd=project)

    server = Server(tmp_path / "server", workers=1)
    server.program = [venv / "bin" / "nasion", "serve"]
    with server:
        page = server.admin.get("/").raise_for_status().text
        files = re.findall(r'(?:src|href)="/?(console/[^"]+)"', page)
        assert files
        for file in [*files, "console/plotly.min.js", "docs"]:
            assert server.admin.get(f"/{file}").is_success
        scan = server.admin.get("/console/examples/a-neutral.ply").raise_for_status().content
        claim = {"subject_id": "subject-a"}
        server.admin.post("/v1/enroll", data=claim, files={"scan": scan}).raise_for_status()
        for probe, match in [("a-smile.ply", True), ("stranger.ply", False)]:
            reply = server.admin.post("/v1/verify", data=claim, files={"scan": (EXAMPLES / probe).read_bytes()})
            assert reply.json()["match"] is match


def imported_by(*folders):
    for file in (file for folder in folders for file in (ROOT / folder).rglob("*.py")):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module:
                yield node.module.partition(".")[0]


def test_the_dependencies_are_what_the_source_imports():
    owners = packages_distributions()
    modules = set(imported_by("app", "core", "migrations")) - sys.stdlib_module_names - {"nasion"}
    imported = {canonicalize_name(owners.get(module, [module])[0]) for module in modules}
    wanted = [requirement for requirement in map(Requirement, RUNTIME + LAB + DOOR) if applies(requirement)]
    declared = {canonicalize_name(requirement.name) for requirement in wanted}
    assert imported - declared == {"pydantic-core", "pyorbbecsdk2"}  # pydantic pins one; the other goes in apart
    assert declared - imported == {"httptools", "uvloop", "defusedxml", "tzdata"}  # for uvicorn, openpyxl and zoneinfo


def applies(requirement):
    return not requirement.marker or requirement.marker.evaluate()


def pins(name):
    lines = re.findall(r"^(\w.*) \\$", (ROOT / "requirements" / f"{name}.txt").read_text(), re.MULTILINE)
    return {pin.name: next(iter(pin.specifier)).version for pin in map(Requirement, lines) if applies(pin)}


@pytest.mark.parametrize(
    ("name", "declared"),
    [
        ("serve", RUNTIME),
        ("lab", RUNTIME + LAB),
        ("build", PYPROJECT["dependency-groups"]["build"]),
        ("dev", RUNTIME + LAB + DOOR + PYPROJECT["dependency-groups"]["dev"]),
    ],
)
def test_the_locks_follow_pyproject(name, declared):
    locked = pins(name)
    for requirement in filter(applies, map(Requirement, declared)):
        assert locked[canonicalize_name(requirement.name)] in requirement.specifier
    assert locked.items() <= pins("dev").items()
    assert "://" not in (ROOT / "requirements" / f"{name}.txt").read_text()


@pytest.mark.parametrize(
    ("command", "needs"),
    [
        ([], "serve"),
        (["verify", "evaluate"], "serve"),
        (["train"], "serve"),
        (["evaluate"], "lab"),
        (["build-models"], "lab"),
    ],
)
def test_the_script_sets_up_only_what_its_command_needs(clone, command, needs):
    (clone / "scripts/setup").write_text('#!/bin/sh\necho "$1"\nexit 1\n')
    done = subprocess.run([clone / "scripts/nasion", *command], capture_output=True, text=True)
    assert (done.stdout.strip(), done.returncode) == (needs, 2)


@pytest.mark.parametrize(("glibc", "with_open3d"), [("2.28", False), ("2.34", False), ("2.35", True)])
def test_every_package_that_is_set_up_has_a_wheel(tmp_path, monkeypatch, glibc, with_open3d):
    monkeypatch.setattr(platform, "libc_ver", lambda: ("glibc", glibc))
    wanted = environment.requirements("lab")
    assert ("open3d" in wanted, "pymoo==" in wanted) == (with_open3d, True)
    (tmp_path / "wanted.txt").write_text(wanted)
    system = ["--python", sys.executable, "--python-platform", f"x86_64-manylinux_{glibc.replace('.', '_')}"]
    only_try = ["--dry-run", "--target", "none", "--no-deps", "--require-hashes", "--only-binary", ":all:"]
    run(UV, "pip", "install", *system, *only_try, "--requirements", "wanted.txt", cwd=tmp_path)

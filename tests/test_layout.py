"""The packages import one another in one direction."""

import re
import tomllib

import pytest
from support import ROOT

# Each may import the generator, tuning's own top-level modules, and those listed.
MAY_IMPORT = {
    "records": set(),
    "problems": {"records"},
    "run": {"records"},
    "toolchain": {"records", "problems", "run"},
    "timing": {"records", "problems", "run", "toolchain"},
    "bundle": {"records"},
    "report": {"records"},
    "models": {"records", "problems", "bundle", "report"},
    "checking": {"records", "problems", "run", "toolchain", "timing", "bundle", "models"},
}
MAY_IMPORT["search"] = MAY_IMPORT["checking"] | {"checking"}
MAY_IMPORT["explaining"] = MAY_IMPORT["checking"] | {"checking", "report"}


def imports(folder):
    texts = [path.read_text() for path in (ROOT / folder).rglob("*.py")]
    assert texts
    found = re.findall(r"^ *(?:from|import) rvvtune\b(.*)", "\n".join(texts), re.MULTILINE)
    return {word for line in found for word in re.findall(r"\w+", line)[:2]}


@pytest.mark.parametrize("package", MAY_IMPORT)
def test_a_package_imports_only_those_before_it(package):
    used = imports(f"tuning/{package}") & {*MAY_IMPORT, "commands"}
    assert used - {package} <= MAY_IMPORT[package]


def test_every_package_has_its_place_in_the_order_and_is_installed():
    packages = {path.parent.relative_to(ROOT) for path in ROOT.glob("tuning/**/__init__.py")}
    assert {x.parts[1] for x in packages if x.parts[1:]} == {*MAY_IMPORT, "commands"}
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    assert {".".join(("rvvtune", *x.parts)) for x in packages} <= set(listed)


def test_the_generator_and_the_tuner_stand_on_their_own():
    assert "tuning" not in imports("generator")
    assert "bench" not in imports("tuning") | imports("generator")

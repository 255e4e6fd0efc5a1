"""The GitHub workflows, which cannot run here."""

from downloads import cached, from_conda_forge
from support import ROOT, run


def test_actionlint_finds_no_fault():
    prefix = cached("actionlint", [], lambda x: from_conda_forge(x / "env", "actionlint"))
    workflows = sorted((ROOT / ".github/workflows").glob("*.yml"))
    assert "k3.yml" in [x.name for x in workflows]
    config = ("-config-file", ROOT / ".github/actionlint.yaml")
    assert run(prefix / "env/bin/actionlint", *config, *workflows).stdout == ""

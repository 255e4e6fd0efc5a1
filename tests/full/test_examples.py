"""The examples of compiled models, by the commands of their READMEs."""

import re
import shutil

import pytest
from downloads import python_for
from support import ROOT, shell


def printed_by(name, folder):
    example = ROOT / "examples" / name
    for file in example.glob("*.py"):
        shutil.copy(file, folder)
    # In place of the first commands, which install the packages.
    (folder / ".venv").symlink_to(python_for(example).parents[1])
    page = (example / "README.md").read_text()
    _, *commands = re.findall(r"^```sh\n(.*?)^```$", page, re.MULTILINE | re.DOTALL)
    printed = shell("".join(commands), folder)
    shutil.rmtree(folder)  # pytest would keep the weights
    return page, printed


def test_minilm(tmp_path):
    page, printed = printed_by("minilm", tmp_path)
    assert re.search(r"`(\[.*\])`", page)[1] in printed
    assert "Under qemu, as generic" in printed


@pytest.mark.release
def test_resnet(tmp_path):
    _, printed = printed_by("resnet", tmp_path)
    assert "\n285\n" in printed
    assert "with every layer counted" in printed

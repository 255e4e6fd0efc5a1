"""No command loses a file of the user's, nor passes over a mistake."""

import json
import shutil
import zipfile

import pytest
from support import edit, refusal, rvvtune, snapshot

from rvvtune.generator.errors import UserError
from rvvtune.tuning.records.files import add_results
from rvvtune.tuning.records.results import Results
from rvvtune.tuning.records.targets import find_target

EMIT = ("emit", "--target", "generic", "--kernel", "f32_abs")
LAYERS = """format = 1
name = "net"
layers = [{ name = "a", kernel = "f32_abs", workload = "n=8" }]
"""
ABS = "out/rvvk_f32_elementwise.c"


@pytest.fixture(scope="module")
def emitted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("emitted")
    rvvtune(*EMIT, cwd=folder)
    return folder


@pytest.fixture
def bundle(emitted, tmp_path):
    return shutil.copytree(emitted, tmp_path, dirs_exist_ok=True)


@pytest.mark.parametrize(
    "command",
    [
        ("report", "--kernel", "f32_abs", "--target", "k230", "--html"),
        ("list", "--model", "net.toml", "--save"),
    ],
)
def test_only_earlier_output_is_replaced(tmp_path, command):
    (tmp_path / "net.toml").write_text(LAYERS)
    own = "import torch\nlayers = [1, 2]\n"
    (tmp_path / "mine").write_text(own)
    assert "choose another name" in refusal(*command, "mine", cwd=tmp_path)
    assert (tmp_path / "mine").read_text() == own
    for _ in range(2):
        rvvtune(*command, "new", cwd=tmp_path)


@pytest.mark.parametrize(
    "command",
    [("emit",), ("emit", "--kernel", "f32_sqrt"), ("tune", "--kernel", "f32_abs", "--cc", "none")],
    ids=["replaced", "removed", "before a tune starts"],
)
def test_an_edit_is_not_lost(bundle, command):
    edit(bundle / ABS, "#include", "// mine\n#include")
    before = snapshot(bundle)
    assert refusal(*command, cwd=bundle).startswith(f"{ABS} has been edited")
    assert snapshot(bundle) == before


def test_other_line_ends_are_no_edit_and_a_deleted_file_comes_back(bundle, emitted):
    for path in (bundle / "out").iterdir():
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    (bundle / ABS).unlink()
    assert rvvtune("emit", cwd=bundle).stderr == ""
    assert snapshot(bundle) == snapshot(emitted)


def test_without_hashes_what_changes_is_kept(bundle):
    record = bundle / "out/rvvtune.json"
    old = json.loads(record.read_text()) | {"format": 1}
    del old["hashes"]
    record.write_text(json.dumps(old))
    edit(bundle / ABS, "#include", "// mine\n#include")
    edited = (bundle / ABS).read_bytes()
    assert "out/replaced1.zip" in rvvtune("emit", cwd=bundle).stderr
    with zipfile.ZipFile(bundle / "out/replaced1.zip") as archive:
        assert {x: archive.read(x) for x in archive.namelist()} == {
            "rvvk_f32_elementwise.c": edited
        }
    rvvtune("emit", "--check", cwd=bundle)


def test_saving_results_replaces_no_other_file(tmp_path):
    own = tmp_path / "trials/k230.json"
    own.parent.mkdir()
    own.write_text('{"mine": 1}')
    with pytest.raises(UserError, match="is not a file of trials"):
        add_results(tmp_path, Results(find_target("k230")))
    assert own.read_text() == '{"mine": 1}'


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("emit --model misspelt.toml", "nearest is 'f32_abs'"),
        ("list --model net.toml --kernel f32_gem", "nearest is 'f32_gemm'"),
        ("list --model net.toml --target k23", "nearest is 'k230'"),
        ("list --results typo", "no such results folder"),
        ("tune --results typo --results new", "typo: no such results folder"),
        ("tune --kernel f32_abs --match n=32", "--match narrows"),
    ],
)
def test_a_mistake_is_not_passed_over(tmp_path, command, message):
    (tmp_path / "net.toml").write_text(LAYERS)
    (tmp_path / "misspelt.toml").write_text(LAYERS.replace("f32_abs", "f32_abss"))
    assert message in refusal(*command.split(), cwd=tmp_path)

"""rvvtune.toml, and the other files that people write."""

import re
from pathlib import Path

import pytest

from rvvtune.generator.errors import UserError
from rvvtune.tuning.config import load_config
from rvvtune.tuning.problems.batches import read_batch
from rvvtune.tuning.records.targets import read_target, target_files


def as_saved_on_windows(text):
    return b"\xef\xbb\xbf\r\n" + text.replace("\n", "\r\n\r\n").encode()


def test_files_as_people_save_them(tmp_path):
    config, target, batch = (tmp_path / name for name in ("rvvtune.toml", "k1.toml", "shapes"))
    config.write_bytes(as_saved_on_windows('Compile-On = "TARGET"\n[Bundle]\nKERNELS = "x"\n'))
    loaded = load_config(config, {})
    assert (loaded.compile_on, loaded.bundle.kernels) == ("target", ("x",))
    clean = target_files()["spacemit-k1"]
    target.write_bytes(as_saved_on_windows(clean.read_text().upper().replace("X60 CORES", "X60")))
    assert read_target(target).ids == read_target(clean).ids
    assert (read_target(target).name, read_target(target).model) == ("spacemit-k1", "spacemit-x60")
    batch.write_bytes(as_saved_on_windows('# note\nic1iw4kw2n"a #b" # more\n  ic2iw4kw2\n'))
    assert read_batch(batch) == ['ic1iw4kw2n"a #b"', "ic2iw4kw2"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"kernals = []", "unknown key 'kernals'; the nearest is 'kernel'"),
        (b"[bundle]\nprefx = 'a'", "bundle: unknown key 'prefx'; the nearest is 'prefix'"),
        (b"timeout = 'long'", "timeout is 'long'; it must be a number"),
        (b"budget = -1", "budget is -1"),
        (b"jobs = 0", "jobs is 0"),
        (b"cc = 'a'\nCC = 'b'", "cc is given twice"),
        (b"exec = 'taskset'", "must hold {elf}"),
        (b"[fused.x]\nbase = 'f32_chain'", "fused.x.chain is missing"),
        (b"format = '1'", "it must be a whole number"),
        ("cc =\u00a0'a'".encode(), "cc =\\xa0"),
        (b"bundle = 3", "bundle must be a table"),
        (b"cc = \n", "line 1"),
        ("cc = 'é'".encode("utf-16"), "save it as UTF-8"),
        (b"#" * (2 << 20), "larger than the limit of 1 MiB"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_a_bad_config_names_its_file_and_cause(tmp_path, content, message):
    (tmp_path / "rvvtune.toml").write_bytes(content)
    with pytest.raises(UserError, match=rf"rvvtune\.toml: .*{re.escape(message)}"):
        load_config(tmp_path / "rvvtune.toml", {})


def test_flags_override_the_file_whose_paths_are_relative_to_it(tmp_path):
    (tmp_path / "a.toml").write_text('cflags = "-O3"\ncc = "gcc"\nout = "bundle"')
    config = load_config(tmp_path / "a.toml", {"cc": "clang", "cflags": None})
    assert (config.cc, config.cflags, Path(config.out)) == ("clang", "-O3", tmp_path / "bundle")

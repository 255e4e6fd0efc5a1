"""Platform folders, and the options that go with them."""

import pytest
from support import refusal

from rvvtune.generator.errors import UserError
from rvvtune.tuning.records.platforms import Memory, built_in_platforms, find_platform


def test_the_built_in_platforms():
    assert built_in_platforms() == ["htif", "qemu-virt"]
    platform = find_platform("HTIF")
    assert platform.memory == Memory(0x80000000, 128) and platform.source.is_file()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("format = 2\norigin = 0\nmemory_mib = 1", "this rvvtune reads 1; upgrade"),
        ("origin = 0x80000010\nmemory_mib = 1", "origin is 0x80000010; it must be a multiple"),
        ("origin = 0\nmemory_mib = 0", "memory_mib is 0; it must be from 1"),
        ("origin = 0\nmemory = 1", "the nearest is 'memory_mib'"),
        ("memory_mib = 1", "origin"),
    ],
)
def test_a_mistake_in_platform_toml_is_named(tmp_path, text, cause):
    (tmp_path / "platform.toml").write_text(text)
    with pytest.raises(UserError, match=f"platform.toml: .*{cause}"):
        find_platform(str(tmp_path))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["htif"], "--bare-metal needs --exec"),
        (["spike", "--exec", "true {elf}"], "there is no platform 'spike'; name htif, qemu-virt"),
        (["htif", "--exec", "true {elf}", "--picolibc", "."], "apt install picolibc-riscv64"),
    ],
)
def test_a_mistake_in_the_options_is_named(tmp_path, options, cause):
    assert cause in refusal("probe", "--bare-metal", *options, cwd=tmp_path)

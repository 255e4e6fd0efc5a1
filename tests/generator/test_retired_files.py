"""A user's spec or template may name a built-in file as an earlier release did."""

import pytest

from rvvtune.generator.catalog import load_catalog
from rvvtune.generator.errors import UserError
from rvvtune.generator.render import Renderer
from rvvtune.generator.retired import _MOVED_FILES
from rvvtune.generator.spec import BUILT_IN


def own_kernel(folder, keys):
    (folder / "spec.toml").write_text(f'format = 1\n[own]\nlike = "f32_abs"\n{keys}\n')
    catalog = load_catalog([folder])
    return Renderer(catalog), catalog.specs["own"]


@pytest.mark.parametrize(
    ("old", "declared"),
    [
        ("shared/ime/types.h.j2", "rvvk_use_ime"),
        ("shared/work.h.j2", "rvvk_work;"),
        ("shared/layout.h.j2", "rvvk_layout;"),
        ("shared/axis.h.j2", "rvvk_axis;"),
    ],
)
def test_a_spec_and_a_template_find_a_file_by_its_old_name(tmp_path, old, declared):
    (tmp_path / "own.h.j2").write_text(f'{{% include "{old}" %}}')
    renderer, spec = own_kernel(tmp_path, f'declarations = ["{old}", "own.h.j2"]')
    assert [declared in text for text in renderer.declarations(spec)] == [True, True]


def test_each_moved_file_leads_to_one_that_exists():
    catalog = load_catalog()
    assert [x for x in _MOVED_FILES if not catalog.file(f"{x}.j2").is_file()] == []


def test_a_file_that_never_was_is_blamed_by_the_name_given(tmp_path):
    renderer, spec = own_kernel(tmp_path, 'declarations = ["shared/never.h.j2"]')
    with pytest.raises(UserError, match=r"shared/never\.h\.j2"):
        renderer.declarations(spec)


def test_our_plain_c_is_copied_and_a_users_is_still_rendered(tmp_path):
    (tmp_path / "own.h").write_text("typedef {{ t.c }} own;")
    sources = 'sources = { "flags.h" = "shared/flags.h.j2", "own.h" = "own.h" }'
    renderer, spec = own_kernel(tmp_path, sources)
    assert renderer.sources(spec) == {
        "rvvk_flags.h": (BUILT_IN / "shared/flags.h").read_text(),
        "rvvk_own.h": "typedef float own;\n",
    }

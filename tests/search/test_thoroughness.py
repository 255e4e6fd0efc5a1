"""How much `tune` tries, from end to end."""

import pytest
from support import SHARED_WORK, clang, edit, on_mock_k1, refusal, rvvtune, script, stored

KERNEL = "kernels/total/kernel.c.j2"
SOUND = ("--where", "flaw=none")


def widen(project, values, statement):
    """Gives the user's kernel an axis `waste`, and a statement that depends on it."""
    edit(project / "kernels/total/spec.toml", "[1, 4, 8], ", f"[1, 4], waste = {values}, ")
    edit(project / KERNEL, "{{ signature }} {\n", f"{{{{ signature }}}} {{\n{statement}\n")


@pytest.fixture
def wide(project):
    idle = "for (volatile int i = 0; i < {{ 50 * (waste - 7) | abs + (waste > 7) }}; i++) {}"
    widen(project, [*range(24)], idle)
    return project


def tuned(project, *options):
    rvvtune("tune", *SOUND, "--forget", "all", *options, cwd=project)
    result = stored(project)["u32_total"]
    return len(result["variants"]), result["workloads"][0]["winner"]


@pytest.mark.slow
def test_the_search_builds_few_variants_unless_it_is_given_time_or_told_to_try_all(wide):
    count, winner = tuned(wide)
    assert count <= 16
    assert winner == "lmul=4,waste=7,flaw=none"
    assert tuned(wide, "--try-all") == tuned(wide, "--budget", 600) == (48, winner)
    (wide / "rvvtune.toml").write_text((wide / "rvvtune.toml").read_text() + "try_all = true\n")
    assert tuned(wide)[0] == 48


@pytest.mark.slow
def test_a_board_measures_each_group(wide):
    assert tuned(wide, *on_mock_k1())[0] < 48
    trials = stored(wide)["u32_total"]["variants"]
    assert {name[:6] for name, x in trials.items() if x.get("times")} == {"lmul=1", "lmul=4"}


@pytest.mark.slow
def test_a_second_compiler_breaks_a_near_tie_and_no_more(project):
    slow_with_other = (
        "#ifdef OTHER\nfor (volatile int i = 0; i < {{ 0 if waste else 900 }}; i++) {}\n#endif\n"
        '{% for _ in range(waste) %}__asm__ volatile("addi zero, zero, 1");{% endfor %}'
    )
    widen(project, [0, 2, 900], slow_with_other)
    other = ("--also-cc", script(project / "other", f'exec {clang()[0]} -DOTHER "$@"'))
    assert "waste=0," in tuned(project, "--where", "waste=0,900", *other)[1]
    assert "waste=0," in tuned(project)[1]
    assert "waste=2," in tuned(project, *other)[1]
    assert "goes by estimates" in refusal("tune", *other, *on_mock_k1(), cwd=project)


@pytest.mark.slow
def test_two_kernels_at_once_end_as_they_do_in_turn(project):
    spec = project / "kernels/total/spec.toml"
    apart = '[u32_apart]\nlike = "u32_total"\n'
    caller = '[u32_caller]\nlike = "u32_total"\nneeds = ["u32_total"]\n'
    spec.write_text(spec.read_text() + caller + apart)
    found = []
    for name, jobs in (("together", ()), ("in_turn", ("--jobs", 2))):
        places = ("--results", name, "--out", f"build/{name}")
        rvvtune("tune", "--kernel", "u32_*", *SOUND, *places, *jobs, "--fresh", cwd=project)
        found.append((project / name / "spacemit-k1.json").read_text())
    assert found[0] == found[1]
    assert all(f'"u32_{name}"' in found[0] for name in ("total", "caller", "apart"))


@pytest.mark.slow
def test_where_reaches_a_tile_that_the_search_passes_by(tmp_path):
    tile = "rows=15,lmul=1,vectors=2,unroll=2,loads=in_turn,edge=3"
    options = ("--kernel", "f32_gemm", "--shape", "30x64:64x32", "--forget", "all", *SHARED_WORK)
    rvvtune("tune", *options, "--where", tile, cwd=tmp_path)
    assert stored(tmp_path)["f32_gemm"]["workloads"][0]["winner"].startswith(tile)

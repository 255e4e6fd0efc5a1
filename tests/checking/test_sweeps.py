"""A sweep is judged once for each algorithm, and again for any variant that gives other bits."""

from support import WORK_DIR

from rvvtune.generator.variants import Variant
from rvvtune.tuning.checking.backends import Backends
from rvvtune.tuning.config import Config
from rvvtune.tuning.project import Project
from rvvtune.tuning.records.targets import find_target
from rvvtune.tuning.toolchain.harness import Effort

SPEC = """format = 1
[f32_third]
like = "_unary"
summary = "y = x / 3"
accuracy = "2 ULP"
defines = { BOUND = "2 * ulp", INPUTS = 262144 }
[f32_third.vars]
macros = "third/third.j2"
function = "third"
reference = "value / 3"
portable = "value / 3"
"""
# LMUL 2 rounds in another way. LMUL 8 is wrong, on too few inputs for the short check to meet.
MACRO = """{% macro third(v, y, x, o) %}
  {{ v.type }} {{ y }} = {{ v.div(x, 3) if o.lmul == 2 else v.mul(x, 1 / 3) }};
  {% if o.lmul == 8 %}
    {{ v.type }} distance = __riscv_vfabs({{ v.sub(x, 17.7001) }}, vl);
    {{ y }} = __riscv_vfmerge({{ y }}, 0, __riscv_vmflt(distance, 5e-4f, vl), vl);
  {% endif %}
{% endmacro %}
"""


def test_only_the_same_bits_share_a_verdict(tmp_path):
    (tmp_path / "third").mkdir()
    (tmp_path / "third/spec.toml").write_text(SPEC)
    (tmp_path / "third/third.j2").write_text(MACRO)
    config = Config(templates=(str(tmp_path),), work_dir=str(WORK_DIR), fresh=True)
    with Backends(Project(config, print)) as backends:
        spec = backends.project.catalog.specs["f32_third"]
        checker = backends.checker(spec, find_target("spacemit-k1"))
        subjects = checker.sources.variants(
            Variant.parse(f"lmul={x},unroll=1") for x in (4, 1, 2, 8)
        )
        assert not any(verdict.cause for verdict in checker.check(subjects))
        first, same, other, wrong = checker.check(subjects, Effort.THOROUGH)
    assert first == same and first.cases > 262144 and not first.cause
    assert not other.cause and other.error < first.error
    assert "wrong: gives 0 for 17." in wrong.cause

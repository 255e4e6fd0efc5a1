"""The harness limits the stack of a user's kernel only as its spec asks."""

from support import edit, refusal, rvvtune

ONE_VARIANT = ("tune", "--where", "lmul=4,flaw=none")
# Only the far end is touched, which would step over a guard of one page.
LARGE_FRAME = "{{ signature }} {\n  volatile char frame[40000];\n  frame[n / 1000000] = 0;\n"


def test_the_stack_is_limited_only_where_the_spec_asks(project):
    family = project / "kernels/total"
    edit(family / "kernel.c.j2", "{{ signature }} {\n", LARGE_FRAME)
    edit(family / "spec.toml", "returns", "conventions = true\nreturns")
    message = refusal(*ONE_VARIANT, cwd=project)
    assert "takes at least 400" in message
    assert "and may take 8192" in message
    edit(family / "spec.toml", "conventions = true", "conventions = true\nstack_kib = 40")
    assert "0 rejected" in rvvtune(*ONE_VARIANT, cwd=project).stdout
    edit(family / "spec.toml", "conventions = true\nstack_kib = 40", "")
    assert "0 rejected" in rvvtune(*ONE_VARIANT, cwd=project).stdout

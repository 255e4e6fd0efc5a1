"""The header that works around compilers' faults, with the intrinsics that GCC 13 may spoil."""

import re
from collections.abc import Collection, Iterable, Mapping

from rvvtune.generator.render import Renderer
from rvvtune.generator.uncommenting import code_of
from rvvtune.tuning.records.winners import WinnerSet

# As its --version begins: NAME (VENDOR) 13.3.0
_GCC_13 = re.compile(r"\) 13\.\d")
_UNDISTURBED = re.compile(r"\b__riscv_\w+_(?:mu|tu|tum|tumu)\b")
_WITHOUT_VL = "setvl|set_|get_|reinterpret|lmul_|undefined|create|f?mv_[xf]_s|read_csr|write_csr"
_WITH_VL = re.compile(rf"\b__riscv_v(?!{_WITHOUT_VL})[a-z]\w*_\w+")
# The preprocessor puts such a name together, so it cannot be listed.
_PASTED = re.compile(r"\b__riscv_\w* ?##")


def has_passed_gcc_13(chosen: WinnerSet, built_in: Collection[str]) -> bool:
    """Whether each winner was tuned with it, or is among the `built_in` hashes, which CI checks."""
    tuned = {
        name
        for x in chosen.outcomes
        if _GCC_13.search(x.timing.compiler) and not x.timing.carried_from
        for name in x.winners
    }
    return all(x in tuned or chosen.result.winners[x].source in built_in for x in chosen.variants)


def with_workarounds(
    renderer: Renderer, files: Mapping[str, str], users: Iterable[str], is_unchecked: bool
) -> dict[str, str]:
    """The files and rvvk_compilers.h, which serves them and the `users` that include them."""
    texts = [code_of(x) for x in (*files.values(), *users) if "__riscv_" in x]
    at_risk = _WITH_VL if is_unchecked else _UNDISTURBED
    names = {
        "is_unchecked": is_unchecked,
        "intrinsics": sorted({name for text in texts for name in at_risk.findall(text)}),
        "has_pasted_names": any(map(_PASTED.search, texts)),
    }
    return {**files, "rvvk_compilers.h": renderer.render("bundle/compilers.h.j2", names) + "\n"}

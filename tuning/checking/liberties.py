"""What a core may do, and the checks under qemu therefore do, and how to spare a variant one."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from rvvtune.tuning.run.qemu import Qemu
from rvvtune.tuning.run.qemu_properties import ask
from rvvtune.tuning.run.runners import Job


@dataclass(frozen=True)
class Liberty:
    mistake: str  # that of a variant which passes only when it is spared this
    qemu_property: str = ""
    harness_bit: int = 0  # as in bench/rewriting.h


LIBERTIES = (
    Liberty("it relies on a tail-agnostic instruction keeping the tail", "rvv_ta_all_1s"),
    Liberty("it relies on a mask-agnostic instruction keeping inactive lanes", "rvv_ma_all_1s"),
    Liberty("it relies on vl being VLMAX when AVL is under twice that", "rvv_vl_half_avl", 1),
    Liberty("it relies on the vxrm that its caller left", harness_bit=2),
    Liberty("it reads a vector register that it has not written", harness_bit=4),
)


def without(liberties: Iterable[Liberty], qemu: Qemu, job: Job) -> tuple[Qemu, Job]:
    spared = list(liberties)
    properties = {x.qemu_property for x in spared}
    kept = tuple(x for x in qemu.accepted or ask(qemu.tool) if x[0] not in properties)
    return replace(qemu, accepted=kept), {**job, "spared": sum(x.harness_bit for x in spared)}

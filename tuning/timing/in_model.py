"""A call as a model makes it: among other layers, and beside other threads."""

from dataclasses import replace

from rvvtune.generator.render import digest
from rvvtune.generator.spec import Spec
from rvvtune.tuning.records.cores import LINE_BYTES
from rvvtune.tuning.records.targets import Target
from rvvtune.tuning.timing.cycle_model import CycleModel
from rvvtune.tuning.toolchain.subjects import Subject

# The names are those of bench/job.h. A call through `kernel` keeps the code as it ships.
_CALLER = """
extern size_t harness_thread, harness_threads;
extern const void *harness_weights, *harness_scratch;
static {returns} {name}({parameters}) {{
  __typeof__({name}_kernel) *volatile kernel = {name}_kernel;
  {setting}
  {returning}kernel({arguments});
}}
"""
_TAKE_PART = """rvvk_work own_part = work ? *work : (rvvk_work){0};
  own_part.part = harness_thread;
  own_part.parts = harness_threads;
  harness_scratch = own_part.scratch;
  work = &own_part;"""


def takes_work(spec: Spec) -> bool:
    return "const rvvk_work *work" in spec.parameters


def as_layer(spec: Spec, subject: Subject, weights: str, is_in_parts: bool) -> Subject:
    """It marks the parameter `weights` in the trace, and may run only the job's thread's part."""
    setting = f"harness_weights = {weights};" * bool(weights) + _TAKE_PART * is_in_parts
    if not setting:
        return subject

    def define(name: str) -> str:
        return subject.define(f"{name}_kernel") + _CALLER.format(
            name=name,
            returns=spec.returns,
            parameters=spec.parameters,
            arguments=spec.arguments,
            setting=setting,
            returning="return " * (spec.returns != "void"),
        )

    key, shared_key = (digest(x, _CALLER, setting) for x in (subject.key, subject.function))
    return replace(subject, key=key, shared_key=shared_key, define=define)


def with_cold_weights(model: CycleModel) -> CycleModel:
    return model.changed({"memory.weights_are_cold": True})


def on_several_cores(
    model: CycleModel, chip: Target, threads: int, is_in_parts: bool
) -> CycleModel:
    """The parts of one call share its operands. Calls that run side by side each have their own."""
    per_line = chip.dram_gb_per_s and LINE_BYTES * chip.ghz / chip.dram_gb_per_s
    figures = {
        "memory.threads": threads,
        "memory.threads_share_data": is_in_parts,
        "memory.cores_per_l2": chip.cores_per_l2,
        "memory.dram_shared": per_line,
    }
    return model.changed(figures) if threads > 1 else model

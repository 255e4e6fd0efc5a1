"""The problems on which kernels are timed."""

import math
import re
import struct
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

from rvvtune.generator.chains import BROADCASTS, Chain, parse_chain
from rvvtune.generator.documents import blaming, read_toml
from rvvtune.generator.errors import UserError, unknown
from rvvtune.generator.expressions import evaluate
from rvvtune.generator.spec import Spec
from rvvtune.tuning.problems.benchdnn import parse_descriptor
from rvvtune.tuning.records.targets import BUILT_IN

MAX_SIZE = 1 << 26
MAX_WORK = 1 << 36
MAX_ELEMENTS = 1 << 28
MAX_WORKLOADS = 1000
_TENSORS = ("m k", "k n", "batch m n", "mb ic id ih iw", "mb oc od oh ow", "mb ic od oh ow")


@dataclass(frozen=True)
class Workload:
    name: str
    values: dict[str, int]
    chain: Chain = ()

    @property
    def problem(self) -> str:
        return self.name

    @property
    def job(self) -> dict[str, int]:
        return self.values | chain_job(self.chain)

    def work(self, spec: Spec) -> float:
        return evaluate(spec.work, spec.names | self.values)


def chain_job(chain: Chain) -> dict[str, int]:
    """A chain as the harness reads it, with each float as its bits."""
    job = {"steps": len(chain)} if chain else {}
    for index, step in enumerate(chain):
        alpha, beta = struct.unpack("<2I", struct.pack("<2f", step.alpha, step.beta))
        job |= {f"op{index}": step.op.code, f"alpha{index}": alpha, f"beta{index}": beta}
        job[f"broadcast{index}"] = BROADCASTS.index(step.broadcast)
    return job


@cache
def named_workloads() -> dict[str, list[str]]:
    document = read_toml(BUILT_IN / "workloads.toml")
    return {name: texts for name, texts in document.items() if name != "format"}


def expand_names(texts: Iterable[str]) -> list[str]:
    named = named_workloads()
    expanded = []
    for text in map(str.strip, texts):
        if re.fullmatch(r"[a-z_-]+", text.lower()) and text.lower() not in named:
            raise unknown("workload", text, named)
        expanded += named.get(text.lower(), [text])
    if len(expanded) > MAX_WORKLOADS:
        raise UserError(f"there are {len(expanded):,} workloads; the limit is {MAX_WORKLOADS:,}")
    return list(dict.fromkeys(expanded))


def own_workloads(spec: Spec, texts: Iterable[str]) -> list[Workload]:
    """The spec's `workloads` or `screens`."""
    with blaming(f"{spec.path}: [{spec.name}]"):
        return [_parse(spec, text, {}) for text in expand_names(texts)]


def parse_workload(spec: Spec, text: str) -> Workload:
    """A user's workload. What it leaves out comes from the spec's first."""
    return _parse(spec, text, own_workloads(spec, spec.workloads[:1])[0].values)


def assign_workloads(
    specs: Iterable[Spec], texts: list[str]
) -> tuple[dict[str, list[Workload]], list[str]]:
    """Each kernel's share of the user's workloads, and why no kernel takes the others."""
    shares: dict[str, list[Workload]] = {}
    refusals = []
    # A kernel that reads descriptors has the more telling complaint about one.
    specs = sorted(specs, key=lambda spec: not spec.descriptor)
    for text in texts:
        causes = []
        for spec in specs:
            try:
                workload = parse_workload(spec, text)
                shares.setdefault(spec.name, []).append(workload)
            except UserError as error:
                causes.append(str(error))
        if len(causes) == len(specs):
            refusals.append(causes[0])
    return shares, refusals


def _parse(spec: Spec, text: str, defaults: dict[str, int]) -> Workload:
    values = dict(defaults)
    chain = parse_chain(spec.chain)
    with blaming(f"workload {text}"):
        for part in re.findall(r'(?:"[^"]*"|[^,])+', text):
            key, equals, value = (x.strip() for x in part.lower().partition("="))
            if spec.descriptor and (not equals or '"' in key):
                values |= parse_descriptor(spec.descriptor, part.strip())
            elif key == "post" and spec.takes_postops:
                chain = chain or parse_chain(value)
            elif not re.fullmatch(r"[a-z][a-z0-9_]*=[0-9]{1,18}", f"{key}={value}"):
                raise UserError(f"{spec.name} takes whole numbers by name, as in n=1024")
            elif defaults and key not in defaults:
                raise unknown(f"size of {spec.name}", key, defaults)
            else:
                values[key] = int(value)
        workload = Workload(text, values, chain)
        _check_limits(spec, workload)
        for condition in spec.accepts:
            if not evaluate(condition, spec.names | values):
                raise UserError(f"{spec.name} needs {condition}")
    return workload


def _check_limits(spec: Spec, workload: Workload) -> None:
    values = workload.values
    for key, value in values.items():
        if abs(value) > MAX_SIZE:
            raise UserError(f"{key} is {value:,}; the limit is {MAX_SIZE:,}")
    if max(math.prod(values.get(key, 1) for key in x.split()) for x in _TENSORS) > MAX_ELEMENTS:
        raise UserError(f"a tensor is larger than the limit of {MAX_ELEMENTS:,} elements")
    work = workload.work(spec)
    if not 0 < work <= MAX_WORK:
        raise UserError(f"it has {work:,.0f} {spec.unit}s; the limits are 1 and {MAX_WORK:,}")

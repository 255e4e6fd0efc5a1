"""The problems on which kernels are timed."""

import math
import re
import struct
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from types import MappingProxyType

from rvvtune.generator.chains import BROADCASTS, Chain, chain_text, parse_chain
from rvvtune.generator.documents import blaming, read_toml
from rvvtune.generator.errors import UserError, unknown
from rvvtune.generator.expressions import evaluate
from rvvtune.generator.spec import Spec
from rvvtune.tuning.problems.benchdnn import (
    KEYS,
    SPATIAL,
    Sizes,
    complete,
    descriptor_text,
    given_sizes,
    parse_descriptor,
)
from rvvtune.tuning.records.targets import BUILT_IN

MAX_SIZE = 1 << 26
MAX_WORK = 1 << 36
MAX_ELEMENTS = 1 << 28
MAX_WORKLOADS = 1000
# Of a model's layer, which is timed in parts. Finding a part takes a step for each halving.
MAX_LAYER_ELEMENTS = 1 << 48
_PRODUCT = {"m", "n", "k", "batch"}
_TENSORS = (
    "batch m k",
    "batch k n",
    "batch m n",
    "mb ic id ih iw",
    "mb oc od oh ow",
    "mb ic od oh ow",
)


@dataclass(frozen=True)
class Workload:
    name: str  # as typed
    values: Mapping[str, int]
    chain: Chain = ()
    problem: str = ""  # complete, and the same for equal problems however they were typed

    @property
    def job(self) -> dict[str, int]:
        return {**self.values, **chain_job(self.chain)}

    def work(self, spec: Spec) -> float:
        return evaluate(spec.work, {**spec.names, **self.values})

    def features(self, spec: Spec) -> dict[str, int]:
        """By which a bundle chooses a winner."""
        return {x: int(evaluate(x, {**spec.names, **self.values})) for x in spec.choose_by}

    def largest_tensor(self, spec: Spec) -> float:
        """In elements, roughly."""
        return max(_largest_tensor(self.values), 0 if spec.unit == "MAC" else self.work(spec))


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
    return list(dict.fromkeys(expanded))


def matching_workloads(texts: Iterable[str], pattern: str) -> list[str]:
    try:
        regex = re.compile(pattern, re.IGNORECASE)
    except (re.error, OverflowError, RecursionError, ValueError) as error:
        raise UserError(f"match {pattern[:200]!r} is not a regular expression: {error}") from None
    expanded = expand_names(texts)
    matching = list(filter(regex.search, expanded))
    if expanded and not matching:
        raise UserError(f"no workload matches {pattern!r}")
    if len(matching) > MAX_WORKLOADS:
        raise UserError(
            f"there are {len(matching):,} workloads; the limit is {MAX_WORKLOADS:,}, "
            "so narrow them with --match"
        )
    return matching


def own_workloads(spec: Spec, texts: Iterable[str]) -> list[Workload]:
    """The spec's `workloads` or `screens`."""
    with blaming(f"{spec.path}: [{spec.name}]"):
        return [_parse(spec, text, {}) for text in expand_names(texts)]


def parse_workload(spec: Spec, text: str, is_limited: bool = True) -> Workload:
    """A user's workload. Independent sizes that it leaves out come from the spec's first."""
    return _parse(spec, text, _defaults(spec), is_limited)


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
                _refuse_other_chain(spec, text)
                shares.setdefault(spec.name, []).append(workload)
            except UserError as error:
                causes.append(str(error))
        if len(causes) == len(specs):
            refusals.append(causes[0])
    return shares, refusals


def _refuse_other_chain(spec: Spec, text: str) -> None:
    is_own = text in expand_names(spec.workloads)
    if spec.chain and not is_own and _parts(spec, text)[2] not in ((), parse_chain(spec.chain)):
        raise UserError(f"workload {text[:200]}: {spec.name} takes no chain but {spec.chain}")


@cache
def _defaults(spec: Spec) -> Sizes:
    with blaming(f"{spec.path}: [{spec.name}]"):
        text = expand_names(spec.workloads[:1])[0]
        with blaming(f"workload {text}"):
            return _sizes(spec, *_parts(spec, text)[:2], {})


def _parse(spec: Spec, text: str, defaults: Sizes, is_limited: bool = True) -> Workload:
    with blaming(f"workload {text[:200]}"):
        descriptor, named, chain = _parts(spec, text)
        # A fused kernel inherits workloads that name other chains.
        chain = parse_chain(spec.chain) or chain
        values = _sizes(spec, descriptor, named, defaults)
        workload = Workload(text, MappingProxyType(values), chain, problem_of(spec, values, chain))
        if is_limited and (cause := excess(spec, workload)):
            raise UserError(cause)
        if not is_limited and workload.largest_tensor(spec) > MAX_LAYER_ELEMENTS:
            raise UserError(f"a tensor is larger than the limit of {MAX_LAYER_ELEMENTS:,} elements")
        for condition in spec.accepts:
            if not evaluate(condition, spec.names | values):
                raise UserError(f"{spec.name} needs {condition}")
    return workload


def _parts(spec: Spec, text: str) -> tuple[str, Sizes, Chain]:
    """The descriptor, the sizes by name, and the chain."""
    descriptor, named = "", {}
    chain: Chain = ()
    parts = re.findall(r'(?:"[^"]*"|[^,])+', text)
    if not parts:
        raise UserError("it is empty; write sizes, such as n=1024")
    for part in parts:
        key, equals, value = (x.strip() for x in part.lower().partition("="))
        if spec.descriptor and (not equals or '"' in key):
            if descriptor:
                raise UserError("it has two descriptors; give each as a workload of its own")
            descriptor = part.strip()
        elif key == "post" and spec.takes_postops:
            chain = parse_chain(value)
        elif re.fullmatch(r"[a-z][a-z0-9_]*=[0-9]{1,18}", f"{key}={value}"):
            named[key] = int(value)
        else:
            raise UserError(f"{spec.name} takes whole numbers by name, as in n=1024")
    return descriptor, named, chain


def _sizes(spec: Spec, descriptor: str, named: Sizes, defaults: Sizes) -> Sizes:
    for key in named if defaults else ():
        own = (_parts(spec, text)[1] for text in expand_names(spec.workloads))
        if key not in defaults and not any(key in sizes for sizes in own):
            raise unknown(f"size of {spec.name}", key, defaults)
    if spec.descriptor in KEYS:
        return defaults | _window_sizes(spec.descriptor, descriptor, named)
    if not descriptor:
        return defaults | named
    product = parse_descriptor(spec.descriptor, descriptor)
    # A kernel that takes no batch is called for each product of one.
    if defaults and "batch" not in defaults:
        product.pop("batch", None)
    return {key: x for key, x in defaults.items() if key not in _PRODUCT} | product | named


def _window_sizes(kind: str, descriptor: str, named: Sizes) -> Sizes:
    """A convolution's or a pooling's depend on each other, so none is taken from a default."""
    if "dims" in named:
        raise UserError("dims follows from the axes that have sizes; leave it out")
    given = given_sizes(kind, descriptor) if descriptor else {}
    for key in SPATIAL:
        if key in given and named.get(key, given[key]) != given[key]:
            raise UserError(f"{key} is both {given[key]} and {named[key]}; change the descriptor")
    given |= {key: value for key, value in named.items() if key in KEYS[kind]}
    others = {key: value for key, value in named.items() if key not in given}
    return (complete(kind, given) if given else {}) | others


def problem_of(spec: Spec, values: Mapping[str, int], chain: Chain) -> str:
    parts, described = [], set()
    if spec.descriptor in KEYS and "dims" in values:
        described = {"dims", *KEYS[spec.descriptor]}
    elif spec.descriptor == "matmul" and values.keys() >= {"m", "n", "k"}:
        described = _PRODUCT
    if described:
        parts.append(descriptor_text(spec.descriptor, values))
    keys = dict.fromkeys([*_defaults(spec), *sorted(values)])
    parts += [f"{key}={values[key]}" for key in keys if key in values and key not in described]
    if chain and not spec.chain:
        parts.append(f"post={chain_text(chain)}")
    return ",".join(parts)


def _largest_tensor(values: Mapping[str, int]) -> int:
    return max(math.prod(values.get(key, 1) for key in x.split()) for x in _TENSORS)


def excess(spec: Spec, workload: Workload) -> str:
    """The limit that it passes, if any."""
    values = workload.values
    for key, value in values.items():
        if abs(value) > MAX_SIZE:
            return f"{key} is {value:,}; the limit is {MAX_SIZE:,}"
    if _largest_tensor(values) > MAX_ELEMENTS:
        return f"a tensor is larger than the limit of {MAX_ELEMENTS:,} elements"
    work = workload.work(spec)
    if not 0 < work <= MAX_WORK:
        return f"it has {work:,.0f} {spec.unit}s; the limits are 1 and {MAX_WORK:,}"
    return ""

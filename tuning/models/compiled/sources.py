"""A model's .c and .h files, and the plain C that runs them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from importlib.resources import files

from rvvtune.generator.includes import joined
from rvvtune.generator.layout import tidy
from rvvtune.generator.render import Renderer
from rvvtune.tuning.models.compiled.arena import Arena
from rvvtune.tuning.models.compiled.spelling import Spelling, c_string, c_type
from rvvtune.tuning.models.compiled.weights import Weights
from rvvtune.tuning.models.graph.nodes import Tensor
from rvvtune.tuning.models.lowering.program import Program
from rvvtune.tuning.models.lowering.steps import (
    WORK,
    Descriptor,
    Packed,
    PackedPointer,
    Pointer,
    Postops,
    Step,
    bytes_of,
)
from rvvtune.tuning.records.models import printable

_RUNTIME = files("rvvtune.runtime") / "model"


@dataclass(frozen=True)
class _Function:
    function: str
    name: str  # as a string
    comment: str
    descriptors: Sequence[str]
    post: Sequence[str]
    call: str
    gives_status: bool
    repeats: int
    shares: str
    rows: int
    works_alone: bool
    is_shared: bool


@dataclass(frozen=True)
class _Edge:
    """An input or an output."""

    parameter: str
    comment: str
    tensor: Tensor
    initialiser: str


def model_sources(
    renderer: Renderer, name: str, title: str, program: Program, arena: Arena, weights: Weights
) -> dict[str, str]:
    """Seals the weights."""
    constants = [x for step in program.packing for x in _packed_by(step)]
    spell = Spelling(arena.offsets | weights.offsets, {x: at for at, x in enumerate(constants)})
    steps = [_function(spell, "step", *each) for each in enumerate(program.steps)]
    packing = [_function(spell, "pack", *each) for each in enumerate(program.packing)]
    weights.seal(repr([(x.descriptors, x.post, x.call, x.repeats) for x in (*steps, *packing)]))
    graph = program.graph
    inputs = [_edge(f"input{at}", x.name, x) for at, x in enumerate(graph.inputs)]
    pairs = enumerate(zip(graph.output_names, graph.outputs, strict=True))
    outputs = [_edge(f"output{at}", each, x, is_input=False) for at, (each, x) in pairs]
    parameters = [
        "const void *prepared, void *memory, const rvvk_threads *threads",
        *(f"const {c_type(x.tensor.type)} *{x.parameter}" for x in inputs),
        *(f"{c_type(x.tensor.type)} *{x.parameter}" for x in outputs),
    ]
    names = {
        "name": name,
        "title": _comment(title),
        "steps": steps,
        "packing": packing,
        "needs": [*dict.fromkeys(_needs(spell, [*program.steps, *program.packing]))],
        "inputs": inputs,
        "outputs": outputs,
        "signature": f"rvvk_status {name}_run({', '.join(parameters)})",
        "arena_size": arena.size,
        "weights": weights,
    }
    declarations = tidy(renderer.render("bundle/model/declarations.h.j2", names))
    header = renderer.render("bundle/model/model.h.j2", names | {"declarations": declarations})
    code = tidy(renderer.render("bundle/model/model.c.j2", names))
    return {f"{name}.h": f"{header}\n", f"{name}.c": code}


def runtime_sources(name: str, can_use_ime: bool, main: str) -> dict[str, str]:
    """`main` is the file that has the program, which becomes one with its headers."""
    settings = (
        f"#define RVVK_MODEL {name}_graph\n" + "#define RVVK_MODEL_CAN_USE_IME\n" * can_use_ime
    )
    texts = {x.name: x.read_text() for x in _RUNTIME.iterdir() if x.name.endswith((".c", ".h"))}
    sources = {name: texts.pop(name) for name in ("rvvk_graph.h", "rvvk_graph.c")}
    program = re.sub(r"// lint:.*\n", "", joined(texts[main], texts))
    return sources | {"cli/main.c": f"{settings}\n{program}"}


def _comment(text: str) -> str:
    """Wherever its line is broken, it cannot continue that."""
    return re.sub(r"\\|\?(?=\?)", "_", printable(text))


def _function(spell: Spelling, kind: str, number: int, step: Step) -> _Function:
    parts = [*step.parts()]
    new = dict.fromkeys(
        x for x in parts if isinstance(x, Descriptor) and x not in spell.descriptors
    )
    descriptors = [spell.define(x, number) for x in new]
    shares = "" if step.shares == "repeats" and step.repeats == 1 else step.shares
    works_alone = shares == "repeats" and WORK in parts
    spell = replace(spell, work="&alone") if works_alone else spell
    call = spell(step.call)
    return _Function(
        function=f"{kind}_{number}",
        name=c_string(printable(step.name)),
        comment=_comment(f"{step.name}: {step.operators}"),
        descriptors=descriptors,
        post=[spell.postop(x) for each in parts if isinstance(each, Postops) for x in each.steps],
        call=f"*({spell(step.result)}) = (int64_t){call}"
        if isinstance(step.result, Pointer)
        else call,
        gives_status=step.result == "status",
        repeats=step.repeats,
        shares=shares,
        rows=step.rows,
        works_alone=works_alone,
        is_shared=bool(shares) and step.is_shared,
    )


def _packed_by(step: Step) -> Iterator[Packed]:
    return (x.packed for x in step.parts() if isinstance(x, PackedPointer))


def _needs(spell: Spelling, steps: Sequence[Step]) -> Iterator[str]:
    for step in steps:
        for packed in _packed_by(step):
            sizes = f"{packed.count}, {spell(packed.size)}"
            if packed.is_staged:
                yield f"rvvk_need_staging(needs, {sizes})"
            else:
                yield f"rvvk_need_packed(needs, {spell.packed[packed]}, {sizes})"
        if step.scratch:
            yield f"rvvk_need_scratch(needs, {spell(step.scratch)})"


def _edge(parameter: str, name: str, x: Tensor, is_input: bool = True) -> _Edge:
    shape = f"(const size_t[]){{{', '.join(map(str, x.shape))}}}" if x.shape else "NULL"
    fixed = "NULL"
    if is_input and x.value is not None:
        fixed = f"&(const {c_type(x.type)}){{{int(x.value.item())}}}"
    fields = [
        c_string(printable(name)),
        f'"{x.type.str}"',
        x.rank,
        shape,
        bytes_of(x.type, x.shape),
        fixed,
    ]
    return _Edge(parameter, _comment(name), x, f"{{{', '.join(map(str, fields))}}}")

"""XNNPACK's operators that our kernels serve, and how it names and registers a micro-kernel."""

from dataclasses import dataclass
from typing import Literal

from rvvtune.generator.catalog import Catalog
from rvvtune.generator.spec import Spec
from rvvtune.generator.variants import Variant

Kind = Literal["vunary", "vbinary", "ibilinear", "gemm", "igemm", "ppmm"]
_SAME_NAME = (
    "abs",
    "approxgelu",
    "cos",
    "elu",
    "exp",
    "gelu",
    "log",
    "sigmoid",
    "sin",
    "sqrt",
    "tanh",
)
_UNARY = {x: x for x in _SAME_NAME} | {
    "clip": "clamp",
    "hardswish": "hswish",
    "relu": "lrelu",
    "square": "sqr",
}
_BINARY = ("add", "div", "max", "min", "mul", "sub")
# XNNPACK's f16 products sum in f16.
_TWINS = {"f16_gemm": "f16_gemm_fast"}
_PARAMS = {"vclamp": "minmax", "velu": "elu", "vlrelu": "lrelu"}
# By the types in an operator's name: its packers' word for the weights.
_PACKED_AS = {"f32": "f32", "f16": "f16", "f32_qc8w": "f32_qs8w", "qd8_f32_qc8w": "qs8"}


@dataclass(frozen=True)
class Operator:
    types: str
    op: str
    kind: Kind

    @property
    def name(self) -> str:
        return f"{self.types}_{self.op}"

    @property
    def dashed(self) -> str:
        return self.name.replace("_", "-")

    @property
    def is_product(self) -> bool:
        return self.kind in ("gemm", "igemm", "ppmm")

    @property
    def isa(self) -> str:
        return "rvvfp16arith" if self.types == "f16" else "rvv"

    @property
    def config(self) -> str:
        """The file that chooses among its micro-kernels."""
        stem = {
            "vunary": "unary-elementwise",
            "vbinary": "binary-elementwise",
            "ibilinear": "ibilinear",
        }
        return f"src/configs/{stem.get(self.kind, 'gemm')}-config.c"


@dataclass(frozen=True)
class Microkernel:
    operator: Operator
    spec: Spec
    variant: Variant
    workload: str  # for which it was chosen
    tag: str  # which keeps it apart from those that XNNPACK ships

    @property
    def rows(self) -> int:
        return int(self.variant.params["rows"])

    @property
    def registers(self) -> int:
        """Those that a pass covers, or that a panel is wide."""
        params = self.variant.params
        return int(params["lmul"]) * int(
            params["vectors" if self.operator.is_product else "unroll"]
        )

    @property
    def name(self) -> str:
        op = self.operator
        if op.is_product:
            return f"xnn_{op.name}_minmax_ukernel_{self._tile}__{op.isa}_{self.tag}"
        return f"xnn_{op.name}_ukernel__{op.isa}_{self.tag}_{self._tile}"

    @property
    def path(self) -> str:
        op, tag = self.operator, self.tag.replace("_", "-")
        parts = (self._tile, "minmax", op.isa, tag) if op.is_product else (op.isa, tag, self._tile)
        is_grouped = op.kind == "vbinary" or op.op in ("vabs", "vsqr")
        folder = f"{op.types}-{op.kind}" if is_grouped else op.dashed
        return f"src/{folder}/gen/{op.dashed}-{'-'.join(parts)}.c"

    @property
    def registration(self) -> dict[str, str]:
        """By XNNPACK's file, the lines to add there."""
        op = self.operator
        if op.kind in ("vunary", "vbinary"):
            folder = f"{op.types}-vbinary" if op.kind == "vbinary" else op.dashed
            return {f"src/{folder}/{op.dashed}.inc": self._table_entry}
        stem = op.name + "_minmax" * op.is_product
        declaration = f"DECLARE_{stem.upper()}_UKERNEL_FUNCTION({self.name})"
        test = [f"- name: {self.name}"]
        if op.is_product:
            layout = "conv_goki" if op.kind == "igemm" else "gemm_goi"
            test += [
                f"  init: xnn_init_{self._element}_minmax_scalar_params",
                f"  pack: xnn_pack_{_PACKED_AS[op.types]}_{layout}_w",
                "  k-block: 1",
            ]
        yaml = f"test/{stem.replace('_', '-')}.yaml"
        return {f"src/xnnpack/{op.kind}.h": declaration, yaml: "\n".join(test)}

    @property
    def _element(self) -> str:
        return "f16" if self.operator.types == "f16" else "f32"

    @property
    def _tile(self) -> str:
        width = f"{self.registers}v"
        return f"{self.rows}x{width}" if self.operator.is_product else f"u{width}"

    @property
    def _table_entry(self) -> str:
        op, element = self.operator, self._element
        if element == "f16":
            guard = "XNN_ARCH_RISCV && XNN_ENABLE_RISCV_FP16_VECTOR"
            flag, c_type = "xnn_arch_riscv_vector_fp16_arith", "xnn_float16"
        else:
            guard = "XNN_ARCH_RISCV && XNN_ENABLE_RISCV_VECTOR"
            flag, c_type = "xnn_arch_riscv_vector", "float"
        if op.op in _PARAMS:
            init = f"xnn_init_{element}_{op.op[1:]}_scalar_params"
        else:
            init = (
                f"((xnn_init_{element}_default_params_fn) NULL)" if op.kind == "vbinary" else "NULL"
            )
        params = f"struct xnn_{element}_{_PARAMS.get(op.op, 'default')}_params"
        entry = (
            f"XNN_UKERNEL({flag}, {self.name}, {self.registers}, true, {c_type}, {params}, {init})"
        )
        return f"#if {guard}\n{entry}\n#endif  // {guard}"


def _operators() -> dict[str, tuple[Operator, ...]]:
    # XNNPACK's generator of ibilinear tests knows no f16 for RISC-V.
    found: dict[str, tuple[Operator, ...]] = {
        "f32_ibilinear": (Operator("f32", "ibilinear", "ibilinear"),),
        "f32_ppmm": (Operator("f32", "ppmm", "ppmm"),),
        "f32_qc8w_gemm": (Operator("f32_qc8w", "gemm", "gemm"),),
    }
    for types in ("f32", "f16", "qd8_f32_qc8w"):
        found[_TWINS.get(f"{types}_gemm", f"{types}_gemm")] = (
            Operator(types, "gemm", "gemm"),
            Operator(types, "igemm", "igemm"),
        )
    for types in ("f32", "f16"):
        for ours, theirs in _UNARY.items():
            found[f"{types}_{ours}"] = (Operator(types, f"v{theirs}", "vunary"),)
        for op in _BINARY:
            found[f"{types}_{op}"] = (Operator(types, f"v{op}", "vbinary"),)
            found[f"{types}_{op}_scalar"] = (Operator(types, f"v{op}c", "vbinary"),)
    return found


# By our kernel.
OPERATORS = _operators()


def kernel_for_xnnpack(catalog: Catalog, spec: Spec) -> Spec | None:
    """The kernel itself, or its twin that has XNNPACK's meaning. A user's has no operator."""
    name = _TWINS.get(spec.given_name, spec.given_name)
    is_ours = catalog.built_in.get(spec.given_name) is spec
    return catalog.built_in[name] if is_ours and name in OPERATORS else None

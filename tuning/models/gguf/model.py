"""What is known of the model in a GGUF file, and why the rest is not."""

import re
from dataclasses import dataclass, field
from enum import Flag, auto

from rvvtune.generator.errors import UserError
from rvvtune.tuning.models.gguf import names
from rvvtune.tuning.models.gguf.architectures import ARCHITECTURES, BY_BLOCKS, Architecture
from rvvtune.tuning.models.gguf.header import Header, Tensor

_NAME = re.compile(r"(?:blk\.([0-9]{1,9})\.)?(.*?)(?:\.weight)?", re.DOTALL)
# Older files have a tensor for each expert.
_ONE_EXPERT = re.compile(r"(ffn_(?:gate|up|down))\.[0-9]{1,9}")
# It stands in for an architecture of which no part is known, so no layer follows from it.
_UNKNOWN = Architecture("none")


class Part(Flag):
    ROPE = auto()
    ATTENTION = auto()
    FEED_FORWARD = auto()
    REST = auto()


# What a key or a tensor may change, by the start of its name. Any other may change anything.
_REACH = {
    ("rope.",): Part.ROPE,
    ("attention.", "attn_"): Part.ROPE | Part.ATTENTION,
    ("ffn_", "pre_ffw_", "post_ffw_"): Part.FEED_FORWARD,
}


@dataclass
class Block:
    number: int | None  # None holds the tensors before and after the blocks
    tensors: dict[str, Tensor] = field(default_factory=dict)  # by role, such as attn_q
    experts: dict[str, int] = field(default_factory=dict)  # how many each such role has
    unknown: dict[Part, str] = field(default_factory=dict)  # the parts that are, and why

    @property
    def name(self) -> str:
        return "the model" if self.number is None else f"blk.{self.number}"


class Transformer:
    def __init__(self, header: Header) -> None:
        name = str(header.metadata.get("general.architecture", ""))
        self._given = {
            key.removeprefix(f"{name}."): value
            for key, value in header.metadata.items()
            if key.startswith(f"{name}.")
        }
        blocks = _blocks(header.tensors)
        self.ends = blocks.pop(None)
        self.blocks = [*blocks.values()]
        count = self._given.get("block_count")
        self.block_count = count if isinstance(count, int) else len(self.blocks)
        known = BY_BLOCKS.get((name, self.block_count)) or ARCHITECTURES.get(name)
        self.architecture = known or _UNKNOWN
        self.is_causal = self.value("attention.causal") != 0 and not self.architecture.is_encoder
        self.generates = self.is_causal and not self.size("pooling_type")

        unknown = self.ends.unknown
        if not known:
            _mark(unknown, "", f"rvvtune does not know the architecture {name[:80]!r}")
        if (key := names.TRANSFORMED_WEIGHTS) in header.metadata:
            _mark(unknown, key, f"rvvtune does not know what {key} changes")
        for key in filter(self._is_strange, self._given):
            _mark(unknown, key, f"rvvtune does not know what {name}.{key} changes")
        for block in self.blocks:
            block.unknown = dict(unknown)
            for role in block.tensors:
                is_usual = role in names.USUAL or names.FEED_FORWARD.fullmatch(role)
                if not is_usual and role not in self.architecture.tensors:
                    _mark(block.unknown, role, f"rvvtune does not know what {role} changes")

    def value(self, key: str, block: Block | None = None) -> object:
        """The file's, or the architecture's. Some files have one for each block."""
        value = self._given.get(key, self.architecture.options.get(key))
        if isinstance(value, list) and block and block.number is not None:
            return value[block.number] if block.number < len(value) else value
        return value

    def size(self, key: str, block: Block | None = None, usual: int = 0) -> int:
        """0 if what the file gives is no size."""
        value = self.value(key, block)
        if value is None:
            return usual
        return value if isinstance(value, int) and value > 0 else 0

    def option(self, key: str) -> float | None:
        """0 if it is off, or is not this architecture's. None if its value is not known."""
        value = self.value(key) if key in self.architecture.options else 0
        if isinstance(value, int | float) and (value == 0 or 1e-8 < value < 1e8):
            return float(value)
        return None

    def _is_strange(self, key: str) -> bool:
        value = self._given[key]
        is_off = not any(value) if isinstance(value, list) else value == 0
        if is_off and names.SWITCHES.fullmatch(key):
            return False
        return not (names.KEYS.fullmatch(key) or key in self.architecture.options)


def _mark(unknown: dict[Part, str], name: str, cause: str) -> None:
    reach = next((x for starts, x in _REACH.items() if name.startswith(starts)), ~Part(0))
    for part in reach:
        unknown.setdefault(part, cause)


def _blocks(tensors: list[Tensor]) -> dict[int | None, Block]:
    # Biases are packed with their weights.
    weights = [x for x in tensors if not x.name.endswith(".bias") and all(x.shape)]
    if not weights:
        raise UserError("it holds no weights; name the model, not its vocabulary")
    blocks: dict[int | None, Block] = {None: Block(None)}
    for tensor in weights:
        parts = _NAME.fullmatch(tensor.name)
        assert parts
        number, role = int(parts[1]) if parts[1] else None, parts[2]
        block = blocks.setdefault(number, Block(number))
        if (expert := _ONE_EXPERT.fullmatch(role)) and len(tensor.shape) == 2:
            role = f"{expert[1]}_exps"
            block.experts[role] = block.experts.get(role, 0) + 1
        elif role.endswith("_exps") and len(tensor.shape) == 3:
            block.experts[role] = tensor.shape[2]
        block.tensors.setdefault(role, tensor)
    return blocks

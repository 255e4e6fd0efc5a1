"""One run of a language model: a prompt at once, and then tokens one by one."""

from dataclasses import dataclass

from rvvtune.generator.errors import UserError
from rvvtune.tuning.models.dimensions import Dimensions
from rvvtune.tuning.models.gguf.model import Transformer

# As llama-bench has them.
_PROMPT, _GENERATE = 512, 128


@dataclass(frozen=True)
class Stage:
    name: str
    tokens: int  # in one pass
    past: int  # the tokens before the first pass
    passes: int

    @property
    def end(self) -> int:
        return self.past + self.tokens * self.passes

    def context(self, window: int) -> int:
        """The tokens that a pass sees, on average, since attention's time is linear in them."""
        growing = min(max(window - self.past, 0) // self.tokens, self.passes)
        seen = growing * self.past + self.tokens * growing * (growing + 1) // 2
        return (seen + (self.passes - growing) * window) // self.passes


def stages_of(model: Transformer, dimensions: Dimensions) -> tuple[list[Stage], dict[str, int]]:
    """With the free dimensions' sizes."""
    defaults = {"prompt": min(_PROMPT, model.size("context_length") or _PROMPT)}
    if model.generates:
        defaults["generate"] = _GENERATE
    given = {name: dimensions.get(name) for name in defaults}
    sizes = defaults | {name: size for name, size in given.items() if size is not None}
    prompt, generate = sizes["prompt"], sizes.get("generate", 0)
    if not prompt + generate:
        raise UserError("with no tokens there is nothing to run; give --dim prompt=N")
    stages = (Stage("prompt", prompt, 0, 1), Stage("generate", 1, prompt, generate))
    return [x for x in stages if x.tokens and x.passes], sizes

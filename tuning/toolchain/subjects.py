"""What is checked and timed."""

from collections.abc import Callable
from dataclasses import dataclass, field

from rvvtune.generator.extensions import Extensions
from rvvtune.generator.variants import Variant
from rvvtune.tuning.toolchain.builder import Unit


@dataclass(frozen=True)
class Subject:
    """A function with the kernel's signature."""

    name: str
    source: str  # a hash of its C
    key: str  # of that and of any outside headers that it includes
    # Given a C name, defines a static function of that name, or makes it stand for another.
    define: Callable[[str], str] = field(compare=False)
    variant: Variant | None = None
    requires: Extensions = ()
    ships: bool = True  # False for one that is only there to compare with
    flags: tuple[str, ...] = ()
    units: tuple[Unit, ...] = ()
    libraries: tuple[str, ...] = ()
    # Variants that differ only in cache blocks share one function, and the job gives the blocks.
    shared_key: str = ""
    blocks: tuple[int, ...] = ()

    @property
    def function(self) -> str:
        """The key of what is compiled."""
        return self.shared_key or self.key

    @property
    def symbol(self) -> str:
        return f"s{self.function}"

"""The user's options: rvvtune.toml, and over it the command line."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any, Literal

from rvvtune.generator.catalog import Fusion, load_catalog
from rvvtune.generator.documents import (
    blaming,
    drop_optional_format,
    fold_keys,
    read_toml,
    structure,
)
from rvvtune.generator.errors import UserError
from rvvtune.generator.retired import drop_retired_keys, with_present_names
from rvvtune.tuning.records.platforms import built_in_platforms
from rvvtune.tuning.records.targets import is_file_name

FORMAT = 1
DEFAULT_FILE = Path("rvvtune.toml")


@dataclass(frozen=True)
class Selection:
    """What a bundle holds, and its form. None leaves the matter to the bundle that is there."""

    kernels: tuple[str, ...] = ()
    targets: tuple[str, ...] = ()
    postops: tuple[str, ...] | None = None
    prefix: str | None = None
    single_file: bool | None = None
    format: Literal["rvvk", "xnnpack", "ggml"] | None = None
    variant: str | None = None
    prefer: tuple[str, ...] = ()
    # A model's, each as "KERNEL WORKLOAD". Those kernels get only the winners of these.
    workloads: tuple[str, ...] = ()

    def over(self, other: "Selection") -> "Selection":
        given = {
            k: v for k, v in vars(self).items() if v is not None and (v != () or k == "postops")
        }
        return replace(other, **given)

    def with_present_names(self, present: Callable[[], Iterable[str]]) -> "Selection":
        kernels = with_present_names(self.kernels, present)
        workloads = with_present_names(self.workloads, present)
        return replace(self, kernels=kernels, workloads=workloads)


@dataclass(frozen=True)
class Config:
    # What
    target: tuple[str, ...] = ()
    kernel: tuple[str, ...] = ()
    where: tuple[str, ...] = ()
    workload: tuple[str, ...] = ()
    shape: tuple[str, ...] = ()
    batch: tuple[str, ...] = ()
    match: str = ""
    model: tuple[str, ...] = ()
    dim: tuple[str, ...] = ()
    winograd: bool = False
    try_all: bool = False
    forget: tuple[str, ...] = ()
    attr_post_ops: str = ""
    baseline: str = ""
    include: tuple[str, ...] = ()
    templates: tuple[str, ...] = ()
    fused: dict[str, Fusion] = field(default_factory=dict)
    # Where, and with which tools
    ssh: str = ""
    exec: str = ""
    bare_metal: str = ""
    picolibc: str = ""
    compile_on: Literal["host", "target"] = "host"
    sweeps: Literal["target", "qemu"] = "target"
    cc: str = ""
    also_cc: str = ""
    cflags: str = "-O2"
    qemu: str = ""
    llvm_mca: str = ""
    ninja: str = ""
    budget: float | None = None
    timeout: float = 60.0
    queue_wait: float | None = None
    jobs: int | None = None
    fresh: bool = False
    # Files
    results: tuple[str, ...] = ("tuning/results",)
    out: str = "out"
    work_dir: str = "build/rvvtune"
    require: Literal["", "vector", "measured"] = ""
    against: str = ""
    max_slowdown: float | None = None
    bundle: Selection = field(default_factory=Selection)


def load_config(path: Path | None, options: Mapping[str, Any]) -> Config:
    """`options` are the command line's; those left out there are None or empty."""
    config = Config()
    if path or DEFAULT_FILE.exists():
        path = path or DEFAULT_FILE
        document = read_toml(path)
        with blaming(path):
            document = fold_keys(document)
            drop_optional_format(document, FORMAT)
            drop_retired_keys(document.get("bundle"), "bundle")
            config = _validated(_beside(structure(document, Config), path.parent))
    given = {key: value for key, value in options.items() if value not in (None, ())}
    whole = _validated(replace(config, **given))

    @cache
    def kernels() -> Iterable[str]:
        return load_catalog([*map(Path, whole.templates)], whole.fused).specs

    # Only a file may use a name that has been retired.
    kernel = given.get("kernel") or with_present_names(config.kernel, kernels)
    return replace(whole, kernel=kernel, bundle=whole.bundle.with_present_names(kernels))


def _beside(config: Config, folder: Path) -> Config:
    """Paths in a file are relative to it."""

    def paths(names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(str(folder / name) for name in names)

    platform = config.bare_metal
    is_folder = platform and platform.lower() not in built_in_platforms()
    return replace(
        config,
        bare_metal=f"{folder}/{platform}" if is_folder and platform[0] != "/" else platform,
        picolibc=config.picolibc and str(folder / config.picolibc),
        target=tuple(str(folder / x) if is_file_name(x) else x for x in config.target),
        batch=paths(config.batch),
        model=paths(config.model),
        include=paths(config.include),
        templates=paths(config.templates),
        results=paths(config.results),
        baseline=config.baseline and str(folder / config.baseline),
        against=config.against and str(folder / config.against),
        out=str(folder / config.out),
        work_dir=str(folder / config.work_dir),
    )


def _validated(config: Config) -> Config:
    for key in ("budget", "timeout", "queue_wait"):
        seconds = getattr(config, key)
        if seconds is not None and not 0.001 <= seconds <= 1e6:
            raise UserError(f"{key} is {seconds:g}; it must be seconds, from 0.001 to a million")
    if config.jobs is not None and not 1 <= config.jobs <= 4096:
        raise UserError(f"jobs is {config.jobs}; it must be from 1 to 4,096")
    if config.exec and "{elf}" not in config.exec:
        raise UserError(
            f"exec is {config.exec!r}; it must hold {{elf}}, as in 'taskset -c 3 {{elf}}'"
        )
    if config.max_slowdown is not None and not config.max_slowdown >= 0:
        raise UserError(f"max_slowdown is {config.max_slowdown:g}; it must be a percentage from 0")
    if not config.results:
        raise UserError("results is empty; name a folder")
    return config

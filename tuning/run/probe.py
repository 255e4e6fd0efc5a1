"""Finds out what kinds of core a board has."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from rvvtune.generator.errors import UserError
from rvvtune.generator.extensions import EXTENSIONS, IME_BY_VLEN, detected
from rvvtune.tuning.records.targets import GENERIC, ID_KEYS, Target, built_in_targets, validated
from rvvtune.tuning.run.answers import Answer
from rvvtune.tuning.run.board import ATTEMPTS, Board
from rvvtune.tuning.run.isa import extensions_beyond_baseline, illegal_instruction_cause


@dataclass(frozen=True)
class Core:
    """One kind of core, as found."""

    target: Target
    cpus: tuple[int, ...]
    usable: tuple[int, ...]  # those that this process may run on
    known: bool
    kernel: str = ""  # Linux's release
    emulator: str = ""  # how one gave itself away
    with_ime: tuple[int, ...] = ()  # the usable CPUs on which vmadot has worked

    @property
    def facts(self) -> tuple[object, ...]:
        """By which its answers are kept apart from another core's."""
        return self.target.ids, self.target.vlen, self.emulator

    def runner(self, board: Board) -> Board:
        # CPU 0 takes most interrupts.
        cpu = (self.with_ime or self.usable)[-1]
        return replace(board, cpu=cpu, vlen=self.target.vlen, core=self.facts)


def _probe_answers(board: Board, program: Path) -> list[Answer]:
    for _ in range(ATTEMPTS):
        conversation = board.converse(program, [], 0)
        answers = list(conversation)
        is_spoilt = conversation.garbled or board.lost_link(conversation)
        if any(answer.kind == "core" for answer in answers) and not is_spoilt:
            return answers
        board.recover(conversation, program)
        if conversation.fell_silent:
            break
    if is_spoilt or conversation.fell_silent:
        raise board.failure(conversation)
    cause = conversation.complaint
    if conversation.status == 0 and extensions_beyond_baseline(program):
        # It describes each CPU from a child process, whose crash it does not report.
        cause += f"; perhaps {illegal_instruction_cause(program)}"
    through = "" if board.command == "{elf}" else " by way of --exec"
    raise UserError(
        f"the probe did not run on {board.host.name}{through}: {cause}; it needs riscv64 Linux"
    )


def probe(board: Board, program: Path, known: Iterable[Target]) -> list[Core]:
    return cores_in(_probe_answers(board, program), known, board.host.name)


def cores_in(answers: list[Answer], known: Iterable[Target], place: str) -> list[Core]:
    system = {x.kind: x.text for x in answers if x.kind in ("kernel", "emulator")}
    cpus = {
        x.job: {k: int(v) for k, v in (f.split("=") for f in x.text.split())}
        for x in answers
        if x.kind == "core"
    }
    if "emulator" in system:  # Its speed is its host's.
        cpus = {cpu: facts | {"khz": 0} for cpu, facts in cpus.items()}
    cores = cores_of(cpus, known)
    if not any(core.usable for core in cores):
        cause = ", or its kernel has vector state off" * ("kernel" in system)
        raise UserError(f"{place} has no RVV 1.0{cause}")
    kernel, emulator = system.get("kernel", ""), system.get("emulator", "")
    return [replace(core, kernel=kernel, emulator=emulator) for core in cores]


def cores_of(cpus: dict[int, dict[str, int]], known: Iterable[Target]) -> list[Core]:
    by_ids = {target.ids: target for target in known if target.has_ids}
    # A CPU that we may not run on cannot tell its VLEN.
    vlens = {ids: target.vlen for ids, target in by_ids.items()}
    vlens |= {_ids(facts): facts["vlen"] for facts in cpus.values() if facts["reachable"]}
    kinds: dict[tuple[tuple[int, ...], int], list[int]] = {}
    for cpu, facts in cpus.items():
        vlen = facts["vlen"] if facts["reachable"] else vlens.get(_ids(facts), 0)
        if vlen:
            kinds.setdefault((_ids(facts), vlen), []).append(cpu)
    cores = []
    for (ids, vlen), members in kinds.items():
        usable = tuple(cpu for cpu in members if cpus[cpu]["reachable"])
        match = by_ids.get(ids)
        match = match if match and match.vlen == vlen else None
        with_ime = tuple(cpu for cpu in usable if cpus[cpu].get("ime"))
        target = _describe(cpus[(with_ime or usable or members)[0]], vlen, match)
        cores.append(Core(target, tuple(members), usable, match is not None, with_ime=with_ime))
    return cores


def core_for(target: Target, cores: list[Core], host: str) -> Core:
    """Refuses a target that the board is not."""
    fitting = [core for core in cores if _could_be(core.target, target)]
    for core in fitting:
        if core.usable:
            return core
    if fitting:
        raise UserError(
            f"the {target.name} cores of {host} are out of this process's reach; "
            "give the command that moves it there with --exec"
        )
    found = " and ".join(f"{core.target.name} (VLEN {core.target.vlen})" for core in cores)
    if any(target.ids) and not any(any(core.target.ids) for core in cores):
        found += ", with no IDs" + (", under an emulator" if cores[0].emulator else "")
    raise UserError(f"{host} is {found}, not {target.name}; leave out --target, or name that one")


def _ids(facts: dict[str, int]) -> tuple[int, ...]:
    return tuple(facts[key] for key in ID_KEYS)


def _could_be(found: Target, named: Target) -> bool:
    differ = any(own and seen != own for seen, own in zip(found.ids, named.ids, strict=True))
    return named.name == GENERIC or (found.vlen == named.vlen and not differ)


def _describe(facts: dict[str, int], vlen: int, match: Target | None) -> Target:
    vendor, architecture, implementation = _ids(facts)
    base = match or Target(
        name=f"core-{vendor:x}-{architecture:x}-vlen{vlen}",
        vlen=vlen,
        mvendorid=vendor,
        marchid=architecture,
        mimpid=implementation,
    )
    # Vendors' kernels leave some out, and a target file here may be older than ours.
    implied = [x for x in built_in_targets() if x.has_ids and x.ids == base.ids]
    extensions = [name for target in (base, *implied) for name in target.extensions]
    reported = detected(EXTENSIONS.values())
    extensions += [x.name for x in reported if facts["hwprobe"] >> x.hwprobe_bit & 1]
    # Only trying it tells, since one kind of core may have it on some CPUs alone.
    if facts["reachable"] and (ime := IME_BY_VLEN.get(vlen)):
        extensions = [x for x in extensions if x != ime.name] + [ime.name] * facts.get("ime", 0)
    return validated(
        replace(
            base,
            extensions=tuple(extensions),
            l1d_kib=facts["l1d_kib"] or base.l1d_kib,
            l2_kib=facts["l2_kib"] or base.l2_kib,
            ghz=round(facts["khz"] / 1e6, 2) or base.ghz,
        )
    )

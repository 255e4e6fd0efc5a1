"""The `verify` command: checks the stored winners again, or on the user's own problems."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from rvvtune.generator.chains import Chain, parse_chain
from rvvtune.generator.documents import blaming
from rvvtune.generator.errors import UserError
from rvvtune.generator.spec import Spec
from rvvtune.generator.variants import Variant, conform
from rvvtune.tuning.bundle.contents import gone_warning, pick
from rvvtune.tuning.console import Progress
from rvvtune.tuning.problems.workloads import Workload, assign_workloads, chain_job
from rvvtune.tuning.records.results import KernelResult, Winner
from rvvtune.tuning.records.targets import Target
from rvvtune.tuning.search.backends import Rig
from rvvtune.tuning.toolchain.harness import Effort, Lab, Verdict


@dataclass
class Verified:
    rows: list[tuple[str, ...]] = field(default_factory=list)  # target, kernel, cases, error, note
    cases: int = 0
    failures: list[str] = field(default_factory=list)

    def add(self, target: Target, spec: Spec, cases: int, worst: str, note: str) -> None:
        self.cases += cases
        self.rows.append((target.name, spec.name, f"{cases:,}", worst or "none", note))


def verify(rig: Rig, refresh: bool, exhaustive: bool) -> Verified:
    project, config = rig.project, rig.config
    specs = project.catalog.select(config.kernel)
    texts, chains = project.workload_texts(), _chains(config.attr_post_ops)
    if chains:
        specs = [spec for spec in specs if spec.takes_postops and not spec.chain]
        if not specs:
            raise UserError("none of these kernels takes a run-time chain of post-ops")
    shares, refusals = assign_workloads(specs, texts)
    specs = [spec for spec in specs if spec.name in shares or not texts]
    names = config.target or tuple(x.name for x in (rig.board_targets() if rig.has_board else ()))
    verified = Verified(failures=[f"refused {refusal}" for refusal in refusals])
    plans = [(x, rig.runnable(specs, x)) for x in project.tuned_targets(names) if specs]
    with Progress(sum(len(runnable) for _, runnable in plans)) as progress:
        for target, runnable in plans:
            changed: dict[str, KernelResult] = {}
            try:
                for spec in runnable:
                    progress.start(f"{target.name} {spec.name}")
                    check = _Check(rig, rig.lab(spec, target, progress.tick), target, verified)
                    if texts or chains:
                        check.problems(shares.get(spec.name, []), chains)
                    else:
                        changed |= check.winners(refresh, exhaustive)
            finally:
                project.save(target, changed)
    if not verified.rows and not verified.failures:
        raise UserError("these kernels have no results to verify; run `rvvtune tune`")
    return verified


def _chains(option: str) -> dict[str, Chain]:
    with blaming("--attr-post-ops"):
        return {text.strip(): parse_chain(text) for text in option.split(",") if option}


@dataclass(frozen=True)
class _Check:
    rig: Rig
    lab: Lab
    target: Target
    verified: Verified

    def problems(self, workloads: Sequence[Workload], chains: dict[str, Chain]) -> None:
        """Through the function that users call, with the target selected."""
        lab, spec = self.lab, self.lab.spec
        if not pick(spec, self.target.name, self.rig.project.results):
            self._fail("it has no vector code yet; run `rvvtune tune`")
            return
        problems = {x.name: {"effort": int(Effort.GIVEN), **x.job} for x in workloads}
        jobs = {
            " with ".join(filter(None, (name, text))): problem | chain_job(chain)
            for name, problem in (problems or {"": {"effort": int(Effort.QUICK)}}).items()
            for text, chain in (chains or {"": ()}).items()
        }
        runner = self.rig.checkers(self.target).near
        [verdicts] = lab.check([lab.workshop.public()], runner, list(jobs.values()))
        for name, verdict in zip(jobs, verdicts, strict=True):
            if verdict.cause:
                self._fail(f"{name}: {verdict.cause}")
        total = sum(verdicts, Verdict())
        note = f"vector path at VLEN {runner.vlen}; problems and chains: {len(jobs):,}"
        self.verified.add(self.target, spec, total.cases, total.worst, note)

    def winners(self, refresh: bool, exhaustive: bool) -> dict[str, KernelResult]:
        """The kernel's result, if that has changed."""
        project, lab, spec = self.rig.project, self.lab, self.lab.spec
        result = project.results[self.target.name].kernels.get(spec.name)
        if result is None:
            return {}
        variants = [conform(spec, Variant.parse(name)) for name in result.winners]
        subjects = [lab.subjects([variant])[0] for variant in variants if variant]
        if len(subjects) < len(variants):
            project.warn(gone_warning(spec, self.target))
            return {}
        stale = [x.source for x in result.winners.values()] != [x.key for x in subjects]
        if stale and not refresh:
            self._fail("its template has changed; run `rvvtune verify --refresh`")
            return {}
        effort = Effort.EXHAUSTIVE if exhaustive else Effort.THOROUGH
        checkers = self.rig.checkers(self.target)
        if (
            refresh
            and not stale
            and all(set(checkers.vlens) <= set(x.vlens) for x in result.winners.values())
        ):
            self.verified.add(self.target, spec, 0, "", "up to date")
            return {}
        records = dict(zip(result.winners, checkers.confirm(lab, subjects, effort), strict=True))
        [portable] = lab.check_at([lab.workshop.portable()], checkers.near, Effort.QUICK)
        causes = {name: x for name, x in records.items() if isinstance(x, str)}
        for name, cause in (
            causes | ({"portable": portable.cause} if portable.cause else {})
        ).items():
            self._fail(f"{name}: {cause}")
        if causes or portable.cause:
            return {}
        winners = {name: x for name, x in records.items() if isinstance(x, Winner)}
        worst = max(winners.values(), key=lambda winner: winner.error).worst
        note = f"VLEN {', '.join(map(str, checkers.vlens))}" + ("; carried" if stale else "")
        self.verified.add(self.target, spec, sum(x.cases for x in winners.values()), worst, note)
        updated = _carried(result, winners) if stale else _widened(result, winners)
        project.remember(self.target, {spec.name: updated})
        return {spec.name: updated} if updated != result else {}

    def _fail(self, cause: str) -> None:
        self.verified.failures.append(f"{self.lab.spec.name} on {self.target.name}: {cause}")


def _carried(result: KernelResult, winners: dict[str, Winner]) -> KernelResult:
    if result.is_measured:
        return replace(result, evidence="carried", carried_from="measured", winners=winners)
    return replace(result, evidence="carried", carried_from="estimated", winners=winners)


def _widened(result: KernelResult, winners: dict[str, Winner]) -> KernelResult:
    """With any VLEN, or longer sweep, that the stored checks lacked."""
    merged = {}
    for name, old in result.winners.items():
        new = winners[name]
        longer = new if new.cases > 2 * old.cases else old
        merged[name] = replace(longer, vlens=tuple(sorted({*old.vlens, *new.vlens})))
    return replace(result, winners=merged)

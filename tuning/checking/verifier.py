"""Checks what is stored again: as it ships, or on the user's own problems."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from rvvtune.generator.chains import Chain, parse_chain
from rvvtune.generator.documents import blaming
from rvvtune.generator.errors import UserError
from rvvtune.generator.extensions import Extensions, V
from rvvtune.generator.spec import Spec
from rvvtune.generator.variants import requirements
from rvvtune.tuning.bundle.upstream.operators import kernel_for_xnnpack
from rvvtune.tuning.checking.backends import Backends
from rvvtune.tuning.checking.checks import Checker, Verdict
from rvvtune.tuning.checking.exhaustive import check_exhaustively
from rvvtune.tuning.checking.xnnpack import check_xnnpack
from rvvtune.tuning.console import Progress
from rvvtune.tuning.problems.workloads import Workload, assign_workloads, chain_job, parse_workload
from rvvtune.tuning.project import Project
from rvvtune.tuning.records.results import KernelResult, Winner
from rvvtune.tuning.records.targets import Target
from rvvtune.tuning.records.winners import find_winners, present_winners
from rvvtune.tuning.run.runners import Job
from rvvtune.tuning.timing.simulation import Simulation
from rvvtune.tuning.toolchain.harness import Effort
from rvvtune.tuning.toolchain.subjects import Subject


@dataclass
class Verified:
    rows: list[tuple[str, ...]] = field(default_factory=list)  # target, kernel, cases, error, note
    cases: int = 0
    failures: list[str] = field(default_factory=list)

    def add(self, target: Target, spec: Spec, cases: int, worst: str, note: str) -> None:
        self.cases += cases
        self.rows.append((target.name, spec.name, f"{cases:,}", worst or "none", note))


def verify(backends: Backends, refresh: bool, exhaustive: bool) -> Verified:
    project, config = backends.project, backends.config
    specs = project.catalog.select(config.kernel)
    texts, chains = project.workload_texts(), _chains(config.attr_post_ops)
    if chains:
        specs = [spec for spec in specs if spec.takes_postops and not spec.chain]
        if not specs:
            raise UserError("none of these kernels takes a run-time chain of post-ops")
    shares, refusals = assign_workloads(specs, texts)
    specs = [spec for spec in specs if spec.name in shares or not texts]
    if refresh and not (texts or chains):
        # What they call ships with them, and a twin may go to XNNPACK for them.
        twins = filter(None, (kernel_for_xnnpack(project.catalog, spec) for spec in specs))
        specs = project.catalog.with_needs([*specs, *twins])
    found = backends.board_targets() if backends.has_board else ()
    names = config.target or tuple(target.name for target in found)
    verified = Verified(failures=[f"refused {refusal}" for refusal in refusals])
    plans = [(x, _runnable(backends, specs, x)) for x in project.tuned_targets(names)]
    with Progress(sum(len(runnable) for _, runnable in plans)) as progress:
        for target, runnable in plans:
            try:
                for spec in runnable:
                    progress.start(f"{target.name} {spec.name}")
                    checker = backends.checker(spec, target, progress.tick)
                    kernel = _KernelVerifier(backends, checker, target, verified)
                    if texts or chains:
                        kernel.check_problems(shares.get(spec.name, []), chains)
                    else:
                        kernel.check_stored(refresh, exhaustive)
            finally:
                project.library.save()
    if not verified.rows and not verified.failures:
        raise UserError("these kernels have no results to verify; run `rvvtune tune`")
    return verified


def check_common(
    project: Project, checker: Checker, target: Target, again: bool = False
) -> Verdict:
    """Records a pass of what ships beside the winners. Unless `again`, an earlier one will do."""
    common_hash = checker.sources.portable().source
    has_passed = project.library.has_passed(common_hash)
    verdict = checker.check_common() if again or not has_passed else Verdict()
    if not verdict.cause and not has_passed:
        project.library.add_pass(target, checker.spec.name, common_hash)
    return verdict


def check_untuned(backends: Backends, specs: Sequence[Spec], target: Target) -> None:
    """A bundle may hold kernels that have only portable C so far. `emit` names any that fail."""
    project = backends.project
    for spec in specs:
        if not find_winners(spec, target, project.library):
            check_common(project, backends.checker(spec, target), target)
    project.library.save()


def _chains(option: str) -> dict[str, Chain]:
    with blaming("--attr-post-ops"):
        return {text.strip(): parse_chain(text) for text in option.split(",") if option}


def _runnable(backends: Backends, specs: Sequence[Spec], target: Target) -> list[Spec]:
    """Those of which some winner, if they have any, can be built and run."""
    obstacles = {}
    for spec in specs:
        winner_set = find_winners(spec, target, backends.project.library)
        sets: list[Extensions] = [*winner_set.by_requirements(spec)] if winner_set else [(V,)]
        if all(causes := [backends.obstacle(required, target) for required in sets]):
            obstacles[spec] = causes[0]
    backends.report_skipped(list(obstacles.values()), len(specs))
    return [spec for spec in specs if spec not in obstacles]


class _KernelVerifier:
    def __init__(
        self, backends: Backends, checker: Checker, target: Target, verified: Verified
    ) -> None:
        self._backends, self._checker, self._target = backends, checker, target
        self._project, self._spec, self._verified = backends.project, checker.spec, verified

    def check_problems(self, workloads: Sequence[Workload], chains: Mapping[str, Chain]) -> None:
        """Through the function that users call, with the target selected."""
        checker, spec = self._checker, self._spec
        if not find_winners(spec, self._target, self._project.library):
            self._fail("it has no vector code yet; run `rvvtune tune`")
            return
        problems = {x.name: {"effort": int(Effort.GIVEN), **x.job} for x in workloads}
        jobs = {
            " with ".join(filter(None, (name, text))): problem | chain_job(chain)
            for name, problem in (problems or {"": {"effort": int(Effort.QUICK)}}).items()
            for text, chain in (chains or {"": ()}).items()
        }
        [verdicts] = checker.run_jobs([checker.sources.public()], list(jobs.values()))
        for name, verdict in zip(jobs, verdicts, strict=True):
            if verdict.cause:
                self._fail(f"{name}: {verdict.cause}")
        total = sum(verdicts, Verdict())
        note = (
            f"vector path at VLEN {checker.runners.near.vlen}; problems and chains: {len(jobs):,}"
        )
        self._verified.add(self._target, spec, total.cases, total.worst, note)
        if workloads and not total.cause:
            self._simulate({name: (checker.sources.public(), job) for name, job in jobs.items()})

    def check_stored(self, refresh: bool, exhaustive: bool) -> None:
        project, spec, target = self._project, self._spec, self._target
        result = project.library.result(target.name, spec.name)
        subjects = {
            name: self._checker.sources.variant(variant)
            for name, variant in (present_winners(spec, result) if result else {}).items()
            if not self._backends.obstacle(requirements(spec, variant), target)
        }
        stored = result.winners if result else {}
        stale = {name for name, x in subjects.items() if x.source != stored[name].source}
        if stale and not refresh:
            self._fail("its template has changed; run `rvvtune verify --refresh`")
            return
        if refresh and not exhaustive:
            runners = self._checker.runners
            subjects = {
                name: x
                for name, x in subjects.items()
                if name in stale
                or not {*runners.able_to_run(x).vlens} <= {*stored[name].vlens}
                or (stored[name].ime == "emulated" and self._backends.checks_on_board)
            }
        if exhaustive:
            records = check_exhaustively(self._backends, self._checker, [*subjects.values()])
        else:
            records = self._checker.check_winners([*subjects.values()])
        winners: dict[str, Winner] = {}
        for name, record in zip(subjects, records, strict=True):
            if isinstance(record, str):
                self._fail(f"{name}: {record}")
            else:
                winners[name] = record
        if len(winners) < len(subjects):
            return
        again = bool(result) and not refresh
        common = check_common(project, self._checker, target, again)
        if common.cause:
            self._fail(common.cause)
            return
        if result and (updated := result.with_winners(winners)) != result:
            project.library.add(target, spec.name, updated)
        if result or common.cases:
            self._add_row(list(winners.values()), common, bool(stale))
        if result and self._backends.config.bare_metal:
            self._simulate(self._winning_calls(result, subjects))
        # A failure here stops no other bundle.
        forms = check_xnnpack(self._backends, spec, target, again)
        if forms.cause:
            self._fail(forms.cause)
        elif forms.cases:
            self._verified.add(target, spec, forms.cases, forms.worst, "its files for XNNPACK")

    def _winning_calls(
        self, result: KernelResult, subjects: Mapping[str, Subject]
    ) -> dict[str, tuple[Subject, Job]]:
        calls: dict[str, tuple[Subject, Job]] = {}
        for outcome in result.workloads:
            job = parse_workload(self._spec, outcome.problem or outcome.name).job
            for name in subjects.keys() & outcome.winners:
                calls[f"{name} on {outcome.name}"] = subjects[name], job
        return calls

    def _simulate(self, calls: Mapping[str, tuple[Subject, Job]]) -> None:
        """On bare metal the checks have run under qemu, which leaves the hardware to be tried."""
        if not (calls and self._backends.config.bare_metal):
            return
        simulation = self._backends.timer(self._target)
        assert isinstance(simulation, Simulation)
        counts = simulation.count(self._checker.harness, [*calls.values()])
        for name, count in zip(calls, counts, strict=True):
            if count.cause:
                self._fail(f"{name}: {count.cause}")
        if not any(count.cause for count in counts):
            self._verified.add(
                self._target, self._spec, len(calls), "", "the hardware agrees with qemu"
            )

    def _add_row(self, winners: Sequence[Winner], common: Verdict, is_carried: bool) -> None:
        worst = max(winners, key=lambda winner: winner.error).worst if winners else common.worst
        note = "the portable C and the selector" if common.cases else "up to date"
        if winners:
            at_any = [winner for winner in winners if not winner.ime] or winners
            vlens = sorted(set.intersection(*({*winner.vlens} for winner in at_any)))
            note = f"VLEN {', '.join(map(str, vlens))}" + "; carried" * is_carried
            note += "".join(
                sorted({f"; all inputs, on the {x.all_inputs}" for x in winners if x.all_inputs})
            )
            note += "".join({f"; vmadot {winner.ime}" for winner in winners if winner.ime})
        cases = common.cases + sum(winner.cases for winner in winners)
        self._verified.add(self._target, self._spec, cases, worst, note)

    def _fail(self, cause: str) -> None:
        self._verified.failures.append(f"{self._spec.name} on {self._target.name}: {cause}")

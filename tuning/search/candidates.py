"""The variants of one kernel that have been built, and what is known of each."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from rvvtune.generator.errors import UserError
from rvvtune.generator.variants import Variant
from rvvtune.tuning.checking.checks import Checker, Verdict
from rvvtune.tuning.records.results import Trial
from rvvtune.tuning.toolchain.subjects import Subject


class NoWinnerError(UserError):
    """One kernel has come to nothing. The others can still be tuned."""


class Candidates:
    def __init__(self, checker: Checker) -> None:
        self._checker = checker
        self.rejected: dict[str, str] = {}
        self._passed: dict[str, tuple[Subject, Verdict]] = {}
        self._subjects: dict[Variant, Subject] = {}
        self._by_key: dict[str, Subject] = {}
        # By variant, and then by workload
        self._times: dict[str, dict[str, float]] = {}
        self._estimates: dict[str, dict[str, float]] = {}
        self._screens: dict[str, dict[str, float]] = {}

    def __getitem__(self, name: str) -> Subject:
        return self._passed[name][0]

    @property
    def spilling(self) -> set[str]:
        return {name for name, (_, verdict) in self._passed.items() if verdict.spills}

    def subject(self, variant: Variant) -> Subject:
        """Of variants that render the same C, the first stands for all."""
        if variant not in self._subjects:
            subject = self._checker.sources.variant(variant)
            self._subjects[variant] = self._by_key.setdefault(subject.key, subject)
        return self._subjects[variant]

    def build(self, variants: Iterable[Variant]) -> list[Subject]:
        """Those that pass."""
        return self.admit([*dict.fromkeys(map(self.subject, variants))])

    def admit(self, subjects: Sequence[Subject]) -> list[Subject]:
        """No variant is timed until it has passed."""
        new = [x for x in subjects if x.name not in self._passed and x.name not in self.rejected]
        for subject, verdict in zip(new, self._checker.check(new), strict=True):
            if verdict.cause:
                self.rejected[subject.name] = verdict.cause
            else:
                self._passed[subject.name] = subject, verdict
        return [subject for subject in subjects if subject.name not in self.rejected]

    def require_some(self, subjects: Sequence[Subject]) -> list[Subject]:
        if alive := self.admit(subjects):
            return alive
        cause = Counter(self.rejected.values()).most_common(1)[0][0]
        raise NoWinnerError(f"{self._checker.spec.name}: no variant passed; most often: {cause}")

    def note_times(self, workload: str, times: Mapping[str, float]) -> None:
        _note(self._times, workload, times)

    def note_estimates(self, workload: str, cycles: Mapping[str, float]) -> None:
        _note(self._estimates, workload, cycles)

    def note_screen(self, screen: str, times: Mapping[str, float]) -> None:
        _note(self._screens, screen, times)

    def trials(self, screens: Sequence[str]) -> dict[str, Trial]:
        return {
            name: Trial(
                subject.source,
                self._times.get(name, {}),
                verdict.error,
                verdict.spills,
                tuple(map(self._screens[name].get, screens)) if name in self._screens else (),
                self._estimates.get(name, {}),
            )
            for name, (subject, verdict) in self._passed.items()
            if subject.variant and name not in self.rejected
        }


def _note(table: dict[str, dict[str, float]], column: str, values: Mapping[str, float]) -> None:
    for name, value in values.items():
        table.setdefault(name, {})[column] = rounded(value)


def rounded(time: float) -> float:
    """Always a float, as it will be when read back."""
    return round(float(time), 0 if time >= 1000 else 1) or 0.1

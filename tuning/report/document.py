"""The report as JSON."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict

from rvvtune.tuning.records.results import Results
from rvvtune.tuning.report.agreement import Agreement, agreement_of
from rvvtune.tuning.report.comparison import Change
from rvvtune.tuning.report.rows import rows_of
from rvvtune.tuning.report.worth import CoreWorth, worth_of

FORMAT = 1


def json_report(
    shown: Sequence[Results],
    everything: Mapping[str, Results],
    kernels: Collection[str],
    changes: Sequence[Change],
) -> str:
    by_row = {change.row: _change(change) for change in changes}
    rows, worths, errors = [], {}, {}
    for results in shown:
        name, worth = results.target.name, worth_of(results, everything, kernels)
        for row in rows_of(results, kernels):
            losses = {"tuning_worth": worth.at((row.kernel, row.workload))} if worth else {}
            rows.append(asdict(row) | losses | by_row.get(row, {}))
        if worth:
            worths[name] = {core: _worth(each) for core, each in worth.cores.items()}
        if (agreement := agreement_of(results, kernels)) and agreement.pairs:
            errors[name] = _errors(agreement)
    document = {"format": FORMAT, "rows": rows, "tuning_worth": worths, "model_error": errors}
    return json.dumps(document, indent=1)


def _change(change: Change) -> dict[str, object]:
    gain = {"over_earlier": change.shown_speed_up} if change.shown_speed_up else {}
    return {**gain, "comparable": change.comparable}


def _worth(core: CoreWorth) -> dict[str, object]:
    return {"mean": core.mean, "worst": core.worst, "rows": len(core.losses)}


def _errors(agreement: Agreement) -> dict[str, object]:
    worst = abs(agreement.worst.error)
    return {"mean": agreement.mean_error, "worst": worst, "times": len(agreement.pairs)}

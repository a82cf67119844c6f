"""A backtest's scores in words and tables, for both the terminal and the report."""

from datetime import datetime
from zoneinfo import ZoneInfo

from softsensor.config.unit import UnitSettings
from softsensor.domain.durations import parse_duration
from softsensor.evaluation.metrics import Comparison, Metrics, PeriodCounts, TargetMetrics
from softsensor.evaluation.scores import Scores, ratio
from softsensor.evaluation.tables import ABSENT, Cell, Table, apart, cell_text, exact, percent

MAX_EXCEEDANCES = 40  # rows for each limit


def local(moment: datetime, timezone: str) -> str:
    return f"{moment.astimezone(ZoneInfo(timezone)):%Y-%m-%d %H:%M}"


def headline(metrics: Metrics, timezone: str) -> str:
    model = f"{metrics.network} bundle {metrics.bundle_id}" if metrics.bundle_id else "no bundle"
    span = f"{local(metrics.start, timezone)} to {local(metrics.end, timezone)} ({timezone})"
    return f"{span}, steps of {metrics.step}, {model}"


def titled(name: str, uom: str | None) -> str:
    return f"{name} ({uom})" if uom else name


def change(comparison: Comparison) -> str:
    share = ratio(comparison.model.mae, comparison.last_reading.mae)
    return ABSENT if share is None else f"{100 * (share - 1):+.0f} %"


def estimate_table(title: str, target: TargetMetrics, full: bool) -> Table:
    def cells(scores: Scores) -> dict[str, Cell]:
        mape = ABSENT if scores.mape is None else f"{cell_text(scores.mape)} %"
        usual: dict[str, Cell] = {
            "MAE": scores.mae,
            "RMSE": scores.rmse,
            "R²": scores.r2,
            "bias": scores.bias,
        }
        more = {"MSE": scores.mse, "RMAE": scores.rmae, "RRMSE": scores.rrmse}
        return usual | {"MAPE": mape} | (more if full else {})

    rivals = {
        "estimate": target.estimate.model,
        "last reading": target.estimate.last_reading,
        "uncorrected network": target.uncorrected,
    }
    note = f"On the same {target.estimate.model.count:,} steps."
    if full:
        note += " Bias is estimate minus reading. RMAE and RRMSE are MAE and RMSE over the mean reading."
    return Table(
        title, ["", *cells(Scores())], [[name, *cells(s).values()] for name, s in rivals.items()], note
    )


def question_table(title: str, target: TargetMetrics) -> Table:
    leads = sorted(target.forecast)
    questions: dict[str, Comparison] = {
        "estimate": target.estimate,
        "highest tenth of readings": target.highest_tenth,
        **{f"forecast, lead {lead}": target.forecast[lead] for lead in leads[:1] + leads[-1:]},
        **{f"analyser hidden {length} ({h.outages}×)": h for length, h in target.analyser_hidden.items()},
    }
    rows = [
        [name, one.model.count, one.model.mae, one.last_reading.mae, change(one), percent(one.coverage)]
        for name, one in questions.items()
    ]
    columns = ["", "steps", "MAE", "last reading", "change", "in interval"]
    return Table(title, columns, rows, "The interval is meant to hold 90 % of the readings.")


def lead_table(title: str, target: TargetMetrics) -> Table:
    """Of a long horizon, evenly spaced leads back from the last."""
    leads = sorted(target.forecast)[:: -(1 + len(target.forecast) // 12)]
    rows = [
        [str(lead), q.model.mae, q.last_reading.mae, q.model.r2, q.last_reading.r2, percent(q.coverage)]
        for lead, q in sorted(target.forecast.items())
        if lead in leads
    ]
    return Table(title, ["lead", "MAE", "last reading", "R²", "last reading", "in interval"], rows)


def average_table(title: str, target: TargetMetrics) -> Table:
    averages = sorted(target.averages.items(), key=lambda item: parse_duration(item[0]))
    rows = [
        [period, one.periods, one.valid, _highest(one), exact(one.limit), one.over_limit]
        for period, one in (*averages, *target.rolling.items())
    ]
    note = "Of clock periods, only the valid ones count as over the limit here."
    if mass := target.mass:
        note += (
            f" Mass: {mass.measured_kg:.6g} kg measured and {mass.substituted_kg:.6g} ± "
            f"{mass.substituted_kg_uncertainty:.2g} kg substituted."
        )
        if mass.hours_unknown >= 0.05:
            note += f" That of {mass.hours_unknown:.1f} operating hours is unknown."
    return Table(title, ["period", "averages", "valid", "highest valid", "limit", "over limit"], rows, note)


def _highest(counts: PeriodCounts) -> Cell:
    if counts.highest is None or counts.limit is None:
        return counts.highest
    return apart(counts.highest, counts.limit)[0]


def exceedance_table(target: TargetMetrics, period: str, timezone: str) -> Table:
    found = [own for own in target.exceedances if own.period == period]
    highest = sorted(found, key=lambda own: -own.value)[:MAX_EXCEEDANCES]
    rows = [
        [
            local(own.time, timezone),
            local(own.warned, timezone) if own.warned else "no warning",
            "yes" if own.valid else f"no: {own.reason}",
            apart(own.value, own.limit, 4)[0],
        ]
        for own in sorted(highest, key=lambda own: own.time)
    ]
    note = f"The {len(rows)} highest of {len(found):,}; metrics.json has all." * (len(rows) < len(found))
    title = f"Over the {period} limit of {exact(found[0].limit)}"
    return Table(title, ["period from", "warned at", "valid", "value"], rows, note, words=3)


def warning_table(title: str, target: TargetMetrics) -> Table:
    rows: list[list[Cell]] = []
    for period, scores in target.warnings.items():
        for name, rule in (("outlook", scores.outlook), ("mean so far", scores.mean_so_far)):
            caught = f"{rule.caught} of {scores.exceeded}"
            notice = ABSENT if rule.notice_minutes is None else f"{rule.notice_minutes:.0f} min"
            early = rule.caught_by_mid_period
            rows.append([period, name, caught, early, notice, rule.false_warnings, rule.mid_period_mae])
    columns = ["limit", "warned by", "caught", "by halfway", "notice", "false", "MAE at halfway"]
    note = "Of valid periods. Notice: the median time from warning to the period's last reading."
    return Table(title, columns, rows, note, words=2)


def print_summary(metrics: Metrics, unit: UnitSettings) -> None:
    for name, target in metrics.targets.items():
        label = titled(unit.label(name), target.uom)
        if target.estimate.model.count:
            estimate_table(f"{label}: estimates", target, full=False).print()
            question_table(f"{label}: against the last reading", target).print()
        if target.averages:
            average_table(f"{label}: averages", target).print()
        if target.warnings:
            warning_table(f"{label}: limit warnings", target).print()

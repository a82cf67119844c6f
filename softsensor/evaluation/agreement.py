"""Whether estimates agree with a reference, in the manner of EPA PS-16 and 40 CFR 75.41."""

from dataclasses import dataclass

import numpy as np
from scipy.special import fdtri, stdtrit

from softsensor.config.conversion import MOLAR_MASS, ConversionSettings
from softsensor.config.unit import TargetSettings
from softsensor.domain.samples import Floats
from softsensor.evaluation.scores import ratio
from softsensor.evaluation.tables import ABSENT, Cell, Table, cell_text

MIN_CORRELATION = 0.8
INDICATIVE = "These results are indicative. They are not a certification, and your permit's own rules decide."


@dataclass(frozen=True)
class Criteria:
    """What PS-16's limits depend on. Where one is unknown, the stricter limit applies."""

    per_ppm: float | None = None  # the target's unit of measure to one ppm
    standard: float | None = None
    span: float | None = None

    @classmethod
    def of(cls, name: str, target: TargetSettings) -> "Criteria":
        gas = next((gas for gas in MOLAR_MASS if gas.casefold() == name.casefold()), None)
        uom = (target.uom or "").casefold()
        as_read = None
        if uom.startswith("ppm"):
            as_read = 1.0
        elif gas and uom.startswith("mg/"):
            as_read = ConversionSettings(from_ppm=gas).spec().factor
        factor = target.convert.spec().factor if target.convert else 1.0
        return cls(
            per_ppm=factor if target.convert and target.convert.from_ppm else as_read,
            standard=min(target.limits.values(), default=None),
            span=factor * (target.range[1] - target.range[0]) if target.range else None,
        )


@dataclass(frozen=True)
class Agreement:
    pairs: int
    reference: float  # the mean
    estimate: float
    difference: float  # reference minus estimate
    confidence: float  # half the width of the difference's 95 % interval
    relative_accuracy: float | None  # %
    of_standard: bool  # its denominator is the emission standard
    accuracy_limit: str
    accurate: bool
    unbiased: bool  # only reading low counts as bias
    bias_factor: float | None
    f: float | None
    f_critical: float
    precise: bool | None
    correlation: float | None
    waived: bool  # emissions are too low for the bias test and the F-test


def agreement(reference: Floats, estimate: Floats, criteria: Criteria, runs: bool) -> Agreement | None:
    """None with under two pairs. PS-16's floor and waiver are for a stack test's `runs`, not for hours."""
    count = len(reference)
    if count < 2:
        return None
    level, estimated = float(reference.mean()), float(estimate.mean())
    difference = level - estimated
    confidence = float(stdtrit(count - 1, 0.975) * (reference - estimate).std(ddof=1) / count**0.5)
    standard, ppm = criteria.standard or 0.0, ratio(level, criteria.per_ppm)
    of_standard = level < standard / 2
    accuracy = ratio(100 * (abs(difference) + confidence), standard if of_standard else abs(level))
    if ppm is not None and ppm < 10:
        limit, accurate = "2 ppm", abs(difference) <= 2 * (criteria.per_ppm or 0)
    else:
        most = 20 if ppm is not None and ppm <= 100 else 10
        limit, accurate = f"{most} %", accuracy is not None and accuracy <= most
    floor = max(5 * (criteria.per_ppm or 0), 0.03 * (criteria.span or 0)) if runs else 0.0
    f = ratio(estimate.var(ddof=1), max(reference.std(ddof=1) if np.ptp(reference) else 0, floor) ** 2)
    f_critical = float(fdtri(count - 1, count - 1, 0.95))
    unbiased = difference <= confidence
    return Agreement(
        pairs=count,
        reference=level,
        estimate=estimated,
        difference=difference,
        confidence=confidence,
        relative_accuracy=accuracy,
        of_standard=of_standard,
        accuracy_limit=limit,
        accurate=accurate,
        unbiased=unbiased,
        bias_factor=1.0 if unbiased else ratio(level, estimated),
        f=f,
        f_critical=f_critical,
        precise=None if f is None else f <= f_critical,
        correlation=correlation(reference, estimate),
        waived=runs and ((ppm is not None and ppm < 10) or level < 0.05 * standard),
    )


def correlation(one: Floats, other: Floats) -> float | None:
    return float(np.corrcoef(one, other)[0, 1]) if len(one) > 2 and np.ptp(one) and np.ptp(other) else None


def correlated(r: float | None) -> bool | None:
    return None if r is None else r >= MIN_CORRELATION


def agreement_table(title: str, columns: dict[str, Agreement], note: str, with_correlation: bool) -> Table:
    def cells(one: Agreement) -> dict[str, Cell]:
        accuracy = ABSENT if one.relative_accuracy is None else f"{cell_text(one.relative_accuracy)} %"
        rows: dict[str, Cell] = {
            "pairs": one.pairs,
            "mean reference": one.reference,
            "mean estimate": one.estimate,
            "mean difference": one.difference,
            "confidence coefficient": one.confidence,
            "relative accuracy": accuracy + (" of limit" if one.of_standard else ""),
            "allowed": one.accuracy_limit,
            "accuracy test": one.accurate,
            "bias factor": None if one.bias_factor is None else f"{one.bias_factor:.3f}",
            "bias test": "waived" if one.waived else one.unbiased,
            "F": one.f,
            "critical F": one.f_critical,
            "F-test": "waived" if one.waived else one.precise,
        }
        if with_correlation:
            rows |= {"correlation": one.correlation, "correlation test": correlated(one.correlation)}
        return rows

    by_column = [cells(one) for one in columns.values()]
    rows = [[name, *(column[name] for column in by_column)] for name in by_column[0]]
    return Table(title, ["", *columns], rows, note)

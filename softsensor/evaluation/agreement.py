"""Whether estimates agree with a reference, in the manner of EPA PS-16 and 40 CFR 75.41."""

import re
from dataclasses import dataclass

import numpy as np
from scipy.special import fdtri, stdtrit

from softsensor.config.conversion import MOLAR_MASS, ConversionSettings
from softsensor.config.unit import TargetSettings
from softsensor.domain.samples import Floats
from softsensor.evaluation.scores import ratio
from softsensor.evaluation.tables import ABSENT, Cell, Table, apart, figure

MIN_CORRELATION = 0.8
_LB_PER_MMBTU_A_PPM = 0.2 / 100  # as PS-16 pairs its limits
INDICATIVE = "These results are indicative. They are not a certification, and your permit's own rules decide."


@dataclass(frozen=True)
class Criteria:
    """What PS-16's limits depend on. Where one is unknown, the stricter limit applies."""

    per_ppm: float | None = None  # the target's unit of measure to one ppm
    standard: float | None = None
    span: float | None = None
    diluent: bool = False  # O2 or CO2, in %

    @classmethod
    def of(cls, name: str, target: TargetSettings) -> "Criteria":
        factor = target.convert.spec().factor if target.convert else 1.0
        as_read = cls.in_uom(name, target.uom)
        return cls(
            per_ppm=factor if target.convert and target.convert.from_ppm else as_read.per_ppm,
            standard=min(target.limits.values(), default=None),
            span=factor * (target.range[1] - target.range[0]) if target.range else None,
            diluent=as_read.diluent,
        )

    @classmethod
    def in_uom(cls, name: str, uom: str | None) -> "Criteria":
        """From the gas and its unit of measure alone."""
        gas = next((gas for gas in MOLAR_MASS if gas.casefold() == name.casefold()), None)
        in_mg = ConversionSettings(from_ppm=gas).spec().factor if gas else None
        per_ppm = {"ppm": 1.0, "mg/m3": in_mg, "lb/MMBtu": _LB_PER_MMBTU_A_PPM}.get(kind_of(uom) or "")
        return cls(per_ppm, diluent=name.casefold() in ("o2", "co2") and "%" in (uom or ""))


def kind_of(uom: str | None) -> str | None:
    """Which of the usual three a text names, however it is spelled."""
    spellings = {"ppm": r"\bppm", "mg/m3": r"\bmg\s*/", "lb/MMBtu": r"\blbs?\s*/\s*mm\s*btu"}
    return next((kind for kind, one in spellings.items() if re.search(one, uom or "", re.IGNORECASE)), None)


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
    allowed: float  # that limit: in % of relative accuracy, or as a difference
    absolute: bool  # it is a difference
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
    low = ppm is not None and ppm < 10
    if criteria.diluent:
        allowed, limit = 1.0, "1 % absolute"
    elif low:
        allowed, limit = 2 * (criteria.per_ppm or 0), "2 ppm"
    else:
        allowed = 20 if ppm is not None and ppm <= 100 else 10
        limit = f"{allowed} %"
    absolute = low or criteria.diluent
    judged = abs(difference) if absolute else accuracy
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
        allowed=allowed,
        absolute=absolute,
        accurate=judged is not None and judged <= allowed,
        unbiased=unbiased,
        bias_factor=1.0 if unbiased else ratio(level, estimated),
        f=f,
        f_critical=f_critical,
        precise=None if f is None else f <= f_critical,
        correlation=correlation(reference, estimate),
        waived=runs and (low or level < 0.05 * standard),
    )


def correlation(one: Floats, other: Floats) -> float | None:
    return float(np.corrcoef(one, other)[0, 1]) if len(one) > 2 and np.ptp(one) and np.ptp(other) else None


def correlated(r: float | None) -> bool | None:
    return None if r is None else r >= MIN_CORRELATION


def accuracy_texts(one: Agreement) -> tuple[str, str]:
    """What the accuracy test goes by, and what it allows."""
    if one.absolute:
        return (
            f"off by {apart(abs(one.difference), one.allowed)[0]}",
            f"{one.allowed:.4g} ({one.accuracy_limit})",
        )
    if one.relative_accuracy is None:
        return ABSENT, one.accuracy_limit
    return apart(one.relative_accuracy, one.allowed)[
        0
    ] + " %" + " of limit" * one.of_standard, one.accuracy_limit


def correlation_text(r: float | None) -> str:
    return ABSENT if r is None else apart(r, MIN_CORRELATION)[0]


def agreement_table(
    title: str, columns: dict[str, Agreement], note: str, bias_at: str | None = None
) -> Table:
    """`bias_at` is the level of a stack test that is tested for bias. Levels share one correlation."""

    def cells(name: str, one: Agreement) -> dict[str, Cell]:
        accuracy, allowed = accuracy_texts(one)
        difference, confidence = apart(one.difference, one.confidence)
        f, critical = (ABSENT, f"{one.f_critical:.2f}") if one.f is None else apart(one.f, one.f_critical)
        tested = bias_at in (None, name) and not one.waived
        rows: dict[str, Cell] = {
            "pairs": one.pairs,
            "mean reference": figure(one.reference),
            "mean estimate": figure(one.estimate),
            "mean difference": difference,
            "confidence coefficient": confidence,
            "relative accuracy": accuracy,
            "allowed": allowed,
            "accuracy test": one.accurate,
            "bias factor": f"{one.bias_factor:.3f}" if tested and one.bias_factor else None,
            "bias test": one.unbiased if tested else "waived" if one.waived else "not tested",
            "F": f,
            "critical F": critical,
            "F-test": "waived" if one.waived else one.precise,
        }
        if bias_at is None:
            r = one.correlation
            rows |= {"correlation": correlation_text(r), "correlation test": correlated(r)}
        return rows

    by_column = [cells(name, one) for name, one in columns.items()]
    rows = [[name, *(column[name] for column in by_column)] for name in by_column[0]]
    return Table(title, ["", *columns], rows, note)

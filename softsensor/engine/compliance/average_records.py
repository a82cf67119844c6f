"""A target's period as the record that goes out."""

from softsensor.domain.durations import format_duration, to_datetime
from softsensor.domain.records import Average
from softsensor.engine.spec import UnitSpec
from softsensor.engine.state.schema import Result


def average_record(
    spec: UnitSpec, name: str, start: int, period: int, result: Result, revision: int
) -> Average:
    average = Average(
        to_datetime(start), format_duration(period), name, result.value, result.coverage, not result.reason,
        revision, result.filled, result.estimated_share, result.reason, spec.tag(name).uom,
        result.operating_time, result.raw, result.filled_uncertainty,
    )  # fmt: skip
    if own := result.emission:
        average.lb_per_mmbtu = own.lb_per_mmbtu
        if mass := spec.targets[name].mass:
            average.mass_rate = None if own.kg_an_hour is None else own.kg_an_hour / mass.kg
            average.mass_rate_uom = spec.uom(name, "mass_rate")
            average.measured_kg, average.substituted_kg = own.measured_kg, own.substituted_kg
            average.substituted_kg_uncertainty = own.uncertainty_kg
            if result.operating_time:
                average.mass_coverage = min(own.covered / result.operating_time, 1.0)
    return average

"""Settings for stating a target's readings as its permit does."""

from typing import Literal, Self

from pydantic import Field, model_validator

from softsensor.config.section import Section
from softsensor.engine.state.schema import Conversion, Oxygen
from softsensor.engine.validity.conversion import MAX_WATER

Gas = Literal["NOx", "NO2", "NO", "SO2", "CO", "HCl", "HF", "NH3"]

MOLAR_MASS: dict[Gas, float] = {
    "NOx": 46.0055, "NO2": 46.0055, "NO": 30.006, "SO2": 64.064, "CO": 28.010, "HCl": 36.461, "HF": 20.006,
    "NH3": 17.031,
}  # fmt: skip
LITRES_A_MOLE_AND_KELVIN = 22.414 / 273.15  # an ideal gas at 101.325 kPa


class ConversionSettings(Section):
    from_ppm: Gas | None = None
    """The gas, to turn ppm into mg/Nm3. NOx counts as NO2."""
    celsius: float = Field(default=0, ge=0, le=25)
    """The temperature of the normal cubic metre."""
    water: str | float | None = None
    """Water vapour in % by volume: a tag, or a constant."""
    wet: tuple[Literal["target", "oxygen"], ...] = ("target", "oxygen")
    """Which analysers measure wet gas, where `water` is given."""
    oxygen: str | None = None
    """The tag of the stack's O2 in %."""
    reference_oxygen: float | None = Field(default=None, ge=0)
    """The O2 that the limit refers to, such as 11 for waste."""
    air_oxygen: float = Field(default=21, ge=20.9, le=21)
    """The O2 of air in the permit's formula: 21, or 20.9 as usual in the US."""
    max_oxygen: float = Field(default=19, le=20.5)
    """Dry O2 above which the correction is not believed."""
    above_max_oxygen: Literal["invalid", "cap"] = "invalid"
    """`cap` corrects such a reading as if O2 were `max_oxygen`."""
    each: Literal["reading", "mean"] = "reading"
    """`mean` converts a period's mean by its mean O2 and water, as US rules ask."""

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if (self.oxygen is None) != (self.reference_oxygen is None):
            raise ValueError("oxygen and reference_oxygen go together. Give both or neither")
        if (self.reference_oxygen or 0) >= self.max_oxygen:
            raise ValueError(f"max_oxygen = {self.max_oxygen:g} is not above reference_oxygen. Mend either")
        if isinstance(self.water, float) and not 0 <= self.water <= MAX_WATER:
            raise ValueError(f"water = {self.water:g} is no share of flue gas. Give 0 to {MAX_WATER:g} %")
        return self

    def spec(self) -> Conversion:
        litres = LITRES_A_MOLE_AND_KELVIN * (273.15 + self.celsius)
        oxygen = None
        if self.oxygen is not None and self.reference_oxygen is not None:
            oxygen = Oxygen(
                self.oxygen,
                self.reference_oxygen,
                self.air_oxygen,
                wet="oxygen" in self.wet,
                ceiling=self.max_oxygen,
                capped=self.above_max_oxygen == "cap",
            )
        factor = MOLAR_MASS[self.from_ppm] / litres if self.from_ppm else 1.0
        return Conversion(factor, self.water, "target" in self.wet, oxygen)

    def uom(self, as_read: str | None) -> str | None:
        """The converted unit of measure, such as "mg/Nm3 dry at 11% O2"."""
        volume = f"mg/m3 ({self.celsius:g} C)" if self.celsius else "mg/Nm3"
        parts = [
            volume if self.from_ppm else as_read,
            None if self.water is None else "dry",
            None if self.oxygen is None else f"at {self.reference_oxygen:g}% O2",
        ]
        return " ".join(filter(None, parts)) or None

"""Settings for a target's rolling limits, its confidence interval, and its mass and heat-input rates."""

import re
from collections.abc import Iterator, Mapping
from math import inf
from typing import Annotated, Literal, Self

from msgspec.structs import replace
from pydantic import AfterValidator, Field, model_validator

from softsensor.config.conversion import LITRES_A_MOLE_AND_KELVIN, MOLAR_MASS, ConversionSettings, Gas
from softsensor.config.section import Section
from softsensor.engine.permit import KG_A_POUND, Confidence, Mass, Quantity, Rate, Window
from softsensor.engine.state.schema import Conversion, Oxygen
from softsensor.engine.validity.conversion import MAX_WATER

_WINDOW = re.compile(r"([1-9]\d{0,3})([hd])")
_LONGEST = {"h": 8760, "d": 366}
_BY_VOLUME, _BY_MASS = re.compile(r"ppm", re.IGNORECASE), re.compile(r"([mµμun])g/(dscm|[Nn]?m[3³])")
_CORRECTED = re.compile(r"O[2₂]", re.IGNORECASE)
_KG = {"m": 1e-6, "µ": 1e-9, "μ": 1e-9, "u": 1e-9, "n": 1e-12}
_M3_A_FOOT, _US_KELVIN = 0.3048**3, 293.15
_POUNDS_A_FOOT_AND_PPM = {gas: mass / 385.3e6 for gas, mass in MOLAR_MASS.items()}
_POUNDS_A_FOOT_AND_PPM |= {"NOx": 1.194e-7, "NO2": 1.194e-7, "SO2": 1.660e-7}  # as 40 CFR 75 rounds them
_AN_HOUR = {"Nm3/h": 1, "kNm3/h": 1000, "Nm3/min": 60, "Nm3/s": 3600, "scfh": 1, "kscfh": 1000, "scfm": 60}


def _window(text: str) -> str:
    if not (match := _WINDOW.fullmatch(text)) or int(match[1]) > _LONGEST[match[2]]:
        raise ValueError(f'{text!r} is not a window. Write operating hours or days, such as "4h" or "30d"')
    return text


Windows = dict[Annotated[str, AfterValidator(_window)], Annotated[float, Field(gt=0)]]
Water = str | Annotated[float, Field(ge=0, le=MAX_WATER)] | None


def windows(limits: Mapping[str, float], quantity: Quantity) -> Iterator[Window]:
    for text, limit in limits.items():
        yield Window(int(text[:-1]), "h" if text.endswith("h") else "d", quantity, limit)


class ConfidenceSettings(Section):
    amount: float | None = Field(default=None, gt=0)
    """What is subtracted, in the target's unit."""
    share_of_limit: float | None = Field(default=None, gt=0, lt=1)
    """The same as a share of the `24h` limit, such as 0.2."""
    share_of_mean: float | None = Field(default=None, gt=0, lt=1)
    """A share of each mean. Beside one of the others, the lesser is subtracted."""

    def spec(self, daily_limit: float | None) -> Confidence:
        if not (self.amount or self.share_of_limit or self.share_of_mean):
            raise ValueError("confidence is empty. Give amount, share_of_limit or share_of_mean")
        if self.share_of_limit and (self.amount or not daily_limit):
            raise ValueError("confidence.share_of_limit needs a 24h limit, and no amount beside it")
        amount = self.amount or (self.share_of_limit or 0) * (daily_limit or 0)
        return Confidence(amount or inf, self.share_of_mean or 1.0)


class _RateSettings(Section):
    gas: Gas | None = None
    """For readings in ppm. Default: `convert.from_ppm`, or the target's name."""
    limits: Windows = {}
    """On the rate, by operating hours or days, such as `{ "1h" = 12, "30d" = 9 }`."""

    def _kg_a_volume(self, name: str, uom: str | None, convert: ConversionSettings, feet: bool) -> float:
        """For a reading of 1, in a standard cubic foot or a normal cubic metre."""
        kelvin = 273.15 + convert.celsius
        if convert.from_ppm or _BY_VOLUME.match(uom or ""):
            if not (gas := self.gas or convert.from_ppm or next((g for g in MOLAR_MASS if g == name), None)):
                raise ValueError('ppm of which gas? Give it, as in gas = "NOx"')
            litres = LITRES_A_MOLE_AND_KELVIN * kelvin
            return _POUNDS_A_FOOT_AND_PPM[gas] * KG_A_POUND if feet else 1e-6 * MOLAR_MASS[gas] / litres
        if not (match := _BY_MASS.match(uom or ("" if feet else "mg/Nm3"))):
            raise ValueError('the target\'s uom must start with "ppm" or "mg/Nm3". Give the analyser\'s own')
        volume = _M3_A_FOOT / _US_KELVIN if feet else 1 / kelvin
        return _KG[match[1]] * volume * (_US_KELVIN if match[2] == "dscm" else kelvin)


class MassSettings(_RateSettings):
    flow: str
    """The tag of the stack's flow, at standard conditions."""
    flow_uom: Literal["Nm3/h", "kNm3/h", "Nm3/min", "Nm3/s", "scfh", "kscfh", "scfm"]
    """Its unit."""
    flow_is: Literal["wet", "dry"] | None = None
    """Needed where `water` or `convert.water` is given. Default: as the readings are."""
    water: Water = None
    """Water vapour in %, for dry readings and a wet flow: a tag, or a constant. Default: `convert.water`."""
    flow_at_reference: bool = False
    """The flow is stated at the same reference O2 as the target."""
    corrected_to: float | None = Field(default=None, ge=0, lt=19)
    """The reference O2 of readings that arrive corrected. An actual flow needs that undone."""
    oxygen: str | None = None
    """The tag of the dry O2 that they were corrected by."""
    uom: Literal["kg", "lb"] | None = None
    """Of rates, an hour, and of the cap. Default: `lb` with a flow in cubic feet, else `kg`."""
    yearly_cap: float | None = Field(default=None, gt=0)
    """The most that a calendar year may emit."""
    emitted_before: dict[int, Annotated[float, Field(ge=0)]] = {}
    """By year, what counts towards the cap from before softsensor measured it: `{ 2025 = 8200 }`."""

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if (self.oxygen is None) != (self.corrected_to is None) or (self.oxygen and self.flow_at_reference):
            raise ValueError("give oxygen and corrected_to together, and only with an actual flow")
        return self

    def spec(self, name: str, uom: str | None, convert: ConversionSettings) -> Mass:
        feet, read = "scf" in self.flow_uom, convert.spec()
        water = read.water if self.water is None else self.water
        wet = read.wet and read.water is not None
        if (water is not None) != (self.flow_is is not None) and self.flow_is != "dry":
            raise ValueError(
                'say whether flow_is = "wet" or "dry"'
                if self.flow_is is None
                else "a wet flow needs water. Where the readings are wet too, leave flow_is out"
            )
        if _CORRECTED.search(uom or "") and not (self.oxygen or self.flow_at_reference):
            raise ValueError(
                f"readings in {uom!r} are corrected, and an actual flow is not. "
                "Give oxygen and corrected_to, or flow_at_reference = true"
            )
        factor = self._kg_a_volume(name, uom, convert, feet) * _AN_HOUR[self.flow_uom]
        times, over = Conversion(factor), Conversion()
        if self.flow_at_reference and read.oxygen:
            times = replace(read, factor=factor, wet=False)
        if wet and self.flow_is == "dry":
            times = replace(times, water=water, wet=True)
        if not wet and self.flow_is == "wet":
            over = Conversion(water=water, wet=True)
        if self.oxygen and self.corrected_to is not None:
            oxygen = Oxygen(self.oxygen, self.corrected_to, 20.9 if feet else 21.0, ceiling=20.5)
            over = replace(over, oxygen=oxygen)
        return Mass(self.flow, Rate(times, over), self.uom or ("lb" if feet else "kg"), self.emitted_before)

    def windows(self) -> list[Window]:
        year = [Window(1, "year", "mass", self.yearly_cap)] if self.yearly_cap else []
        return [*windows(self.limits, "mass_rate"), *year]


class FFactorSettings(_RateSettings):
    fd: float | None = Field(default=None, gt=0)
    """The fuel's dry flue gas in scf/MMBtu, such as 8710 for natural gas."""
    oxygen: str | Annotated[float, Field(ge=0, lt=19)] | None = None
    """With `fd`: the O2 tag, or the reference O2 of readings that arrive corrected. Default: `convert`'s."""
    max_oxygen: float = Field(default=19, gt=0, le=20.5)
    """A higher mean counts as this: 19 for turbines, 14 for boilers."""
    fc: float | None = Field(default=None, gt=0)
    """In place of `fd`: the fuel's CO2 in scf/MMBtu, such as 1040."""
    carbon_dioxide: str | None = None
    """With `fc`: the CO2 tag in %, as wet or dry as the readings."""
    min_carbon_dioxide: float = Field(default=1, gt=0)
    """A lower mean counts as this: 1 for turbines, 5 for boilers."""

    def spec(self, name: str, uom: str | None, convert: ConversionSettings) -> Rate:
        pounds, read = self._kg_a_volume(name, uom, convert, feet=True) / KG_A_POUND, convert.spec()
        oxygen = convert.oxygen if self.oxygen is None else self.oxygen
        if _CORRECTED.search(uom or "") and not (self.fd and isinstance(oxygen, float)):
            raise ValueError(f"readings in {uom!r} are corrected. Give fd, and their reference O2 as oxygen")
        if self.fc and self.carbon_dioxide and not self.fd:
            factor = 100 * pounds * self.fc
            return Rate(Conversion(factor), Conversion(), self.carbon_dioxide, self.min_carbon_dioxide)
        if not self.fd or oxygen is None or self.fc or self.carbon_dioxide:
            raise ValueError("give either fd with oxygen, or fc with carbon_dioxide")
        if isinstance(oxygen, float):
            return Rate(replace(read, factor=pounds * self.fd * 20.9 / (20.9 - oxygen), oxygen=None))
        to_no_excess_air = Oxygen(oxygen, 0, 20.9, "oxygen" in convert.wet, self.max_oxygen, capped=True)
        return Rate(replace(read, factor=pounds * self.fd, oxygen=to_no_excess_air))

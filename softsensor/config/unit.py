"""Settings of one unit, and their translation for the engine."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Any, Literal, Self

from pydantic import Field, ModelWrapValidatorHandler, PrivateAttr, field_validator, model_validator

from softsensor.config.averages import AverageSettings, Period
from softsensor.config.clocks import ClockSettings
from softsensor.config.controls import ControlSettings
from softsensor.config.conversion import ConversionSettings
from softsensor.config.history import HistorySettings
from softsensor.config.outputs import OutputSettings
from softsensor.config.permit import ConfidenceSettings, FFactorSettings, MassSettings, Windows, windows
from softsensor.config.retraining import RetrainingSettings
from softsensor.config.section import ConditionText, Duration, OneOrMany, RelativePath, Section, TimeZone
from softsensor.config.selection import SelectionSettings
from softsensor.config.topics import TopicSettings
from softsensor.config.training import TrainingSettings
from softsensor.domain.conditions import Condition
from softsensor.domain.durations import DAY, HOUR, SECOND, format_duration, parse_time
from softsensor.domain.references import Fact, in_force
from softsensor.domain.responses import Responses
from softsensor.engine.spec import ControlSpec, Role, TagSpec, TargetSpec, UnitSpec

MAX_DELAY_STEPS = 10_000
# The keys that say where a unit runs and how it is trained, and not what it makes of a history.
_OF_THE_SITE = (
    "topics", "bundle", "responses", "clocks", "max_skew", "outputs", "report_head", "selection", "training",
    "retraining",
)  # fmt: skip


class TagSettings(Section):
    label: str | None = Field(None, pattern=r"\S", max_length=100)
    """What pages, reports and alarm messages call it."""
    source: Annotated[list[str], OneOrMany] = []
    """The tag's other names in payloads and files."""
    role: Role = "process"
    """`analyser` fails with the analyser, so never feeds the estimator; a `totaliser` is differenced."""
    cadence: Duration | None = Field(None, gt=0)
    """How often it reports. Default: as in the bundle's history, else as its samples show."""
    max_age: Duration | None = None
    """How long it keeps its last value. Default: three cadences, or with `on_change` without end."""
    range: tuple[float, float] | None = None
    """Physical bounds. A sample outside them is missing; no estimate or interval leaves them."""
    on_change: bool = False
    """It reports only when it changes, and is averaged by time."""
    stamp: Literal["instant", "end"] = "instant"
    """`end` declares samples that are means of the time before their stamp."""
    uom: str | None = None
    """Its unit of measure."""

    @field_validator("range")
    @classmethod
    def _ascending(cls, bounds: tuple[float, float] | None) -> tuple[float, float] | None:
        if bounds and bounds[0] >= bounds[1]:
            raise ValueError(f"{list(bounds)} is empty. Write the lower bound first")
        return bounds

    def spec(self, usual_cadence: int) -> TagSpec:
        cadence = self.cadence or usual_cadence
        usual_age = HOUR if self.on_change else 3 * cadence
        max_age = usual_age if self.max_age is None else self.max_age
        return TagSpec(
            cadence, max_age, tuple(self.source), self.role, self.range, self.on_change, self.stamp, self.uom,
            self.label, self.on_change and self.max_age is None,
        )  # fmt: skip


class TargetSettings(TagSettings):
    analyser: bool = True
    """`false` for a gas that has only lab results."""
    delay: Duration = Field("0s")  # type: ignore[assignment]
    """The analyser's dead time."""
    invalid_when: Annotated[list[ConditionText], OneOrMany] = []
    """Readings count for nothing while any of these holds, such as `"CAL == 1"`."""
    calibration_failed_when: ConditionText | None = None
    """Holds from a failed calibration until one passes. It also voids the period's earlier readings."""
    settle: Duration = Field("0s")  # type: ignore[assignment]
    """How long readings stay invalid afterwards."""
    limits: dict[Period, float] = {}
    """Emission limits by averaging period: `10m`, `30m`, `1h` or `24h`."""
    rolling_limits: Windows = {}
    """Limits on the mean of the last operating hours or days, such as `{ "4h" = 25, "30d" = 15 }`."""
    convert: ConversionSettings | None = None
    """Turns readings into the [permit's unit](reporting.md#conversions)."""
    confidence: ConfidenceSettings | None = None
    """The EU's confidence interval, to subtract from each mean."""
    mass: MassSettings | None = None
    """Mass rates and totals, from a flow tag."""
    f_factor: FFactorSettings | None = None
    """The rate in lb/MMBtu."""
    column_b: float | None = Field(None, gt=0)
    """For the `eu-waste` report: what 97 % of a year's half-hours may reach. The `30m` limit is column A."""
    monthly_limit: float | None = Field(None, gt=0)
    """For the `eu-combustion` report: the limit on a month's mean."""

    @property
    def flags(self) -> tuple[Condition, ...]:
        """All that void its readings."""
        return (*self.invalid_when, *filter(None, [self.calibration_failed_when]))

    def spec(self, usual_cadence: int) -> TagSpec:
        tag = super().spec(usual_cadence)
        return replace(tag, uom=self.convert.uom(self.uom)) if self.convert else tag

    def target_spec(self, name: str) -> TargetSpec:
        convert, mass, f_factor = self.convert or ConversionSettings(), self.mass, self.f_factor
        return TargetSpec(
            self.delay,
            self.flags,
            self.settle,
            self.limits,
            convert.spec() if self.convert else None,
            analyser=self.analyser,
            converts_means=convert.each == "mean",
            calibration_failed=self.calibration_failed_when,
            confidence=self.confidence.spec(self.limits.get(DAY)) if self.confidence else None,
            mass=mass.spec(name, self.uom, convert) if mass else None,
            f_factor=f_factor.spec(name, self.uom, convert) if f_factor else None,
            windows=(
                *windows(self.rolling_limits, "rolling"),
                *(mass.windows() if mass else ()),
                *windows(f_factor.limits if f_factor else {}, "lb_per_mmbtu"),
            ),
        )


class UnitSettings(Section):
    topics: Annotated[list[TopicSettings], OneOrMany] = Field(min_length=1)
    """MQTT filters, each a string or a table with `filter` and `format`."""
    step: Duration
    """The interval at which the model runs, `1s` to `1h`."""
    targets: dict[str, TargetSettings] = Field(min_length=1)
    """The analyser tags to estimate and forecast."""
    tags: dict[str, TagSettings] = {}
    """Other tags that need more than the defaults."""
    timezone: TimeZone = "UTC"
    """The zone of times that name none, and of the clock that averages follow."""
    horizon: int = Field(6, ge=1, le=240)
    """How many steps ahead to forecast."""
    bundle: RelativePath | None = None
    """The trained model's folder. Without it, there are no estimates until `model retrain`."""
    inputs: list[str] | None = Field(None, min_length=1)
    """The model's inputs. Default: selected from all process tags in training."""
    running_when: ConditionText | None = None
    """The unit is off unless this holds, such as `"steam > 10"`."""
    load: str | None = Field(None, min_length=1)
    """The tag at whose levels `advise` compares gains and ways of running, such as the steam flow."""
    controls: dict[str, ControlSettings] = {}
    responses: RelativePath | None = None
    """The responses.json that `advise` wrote. Live advice and what-ifs rest on it."""
    correction: Literal["online", "frozen"] = "online"
    """`frozen` stops the correction from learning, as between audits."""
    explain: bool = False
    """Publish an [explanation](records.md#explanation) with each estimate."""
    grace: Duration = Field("10s", gt=0)  # type: ignore[assignment]
    """How long a step waits for a tag that is due."""
    max_skew: Duration = Field("5m")  # type: ignore[assignment]
    """A sample stamped further ahead is refused, unless its clock is corrected."""
    clocks: Annotated[list[ClockSettings], OneOrMany] = []
    """Sources whose clock is wrong, or that deliver late. The first that names a tag applies."""
    hurst_window: int = Field(256, ge=64, le=16384)
    """Readings in the rolling Hurst window."""
    report_head: dict[str, str] = {}
    """Lines that open its reports, such as `{ Company = "...", Permit = "..." }`."""
    averages: AverageSettings = Field(default_factory=AverageSettings)
    outputs: dict[str, OutputSettings] = {}
    history: HistorySettings = Field(default_factory=HistorySettings)
    selection: SelectionSettings = Field(default_factory=SelectionSettings)
    training: TrainingSettings = Field(default_factory=TrainingSettings)
    retraining: RetrainingSettings = Field(default_factory=RetrainingSettings)
    _written: Any = PrivateAttr(None)
    _marks: tuple[Fact, ...] = PrivateAttr(())
    _responses: Responses | None = PrivateAttr(None)

    @model_validator(mode="wrap")
    @classmethod
    def _remember_what_was_written(cls, written: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        unit = validate(written)
        if isinstance(written, dict):
            unit._written = written
        return unit

    @field_validator("step")
    @classmethod
    def _usable_step(cls, step: int) -> int:
        if not SECOND <= step <= HOUR or step % SECOND:
            raise ValueError(f"{format_duration(step)!r} is not a step. Use whole seconds from 1s to 1h")
        return step

    @model_validator(mode="after")
    def _consistent_tags(self) -> Self:
        for name, target in self.targets.items():
            if name in self.tags:
                raise ValueError(f"{name!r} is under both targets and tags. Move its keys to the target")
            if target.role in ("ignore", "totaliser") or target.on_change:
                raise ValueError(f"target {name!r} must be a plain reading. Remove its role or on_change")
            if target.delay > MAX_DELAY_STEPS * self.step:
                raise ValueError(f"target {name!r} has a delay of over {MAX_DELAY_STEPS} steps. Shorten it")
            try:
                own = target.target_spec(name)
            except ValueError as error:
                raise ValueError(f"target {name!r}: {error}") from None
            flow = self.tags.get(own.mass.flow) if own.mass else None
            if flow and flow.role in ("ignore", "totaliser"):
                raise ValueError(f"the flow of target {name!r} must be a rate, and its role is {flow.role!r}")
        for name in self.inputs or ():
            if not self.may_feed_estimator(name):
                raise ValueError(f"{name!r} is a target, an analyser tag or ignored. Remove it from inputs")
        owners = {name: name for name in self.declared}
        for name, tag in self.declared.items():
            for source in tag.source:
                if owners.setdefault(source, name) != name:
                    raise ValueError(f"{source!r} names both {owners[source]!r} and {name!r}. Use one name")
        return self

    @model_validator(mode="after")
    def _advises_on_process_tags(self) -> Self:
        for name in self.advice_tags:
            if name in self.targets or self.declared[name].role == "ignore":
                raise ValueError(f"{name!r} is a target or ignored. It cannot be load, a control or moved_by")
        return self

    @model_validator(mode="after")
    def _one_spelling_a_tag(self) -> Self:
        """History matches names in any letter case, and would give all samples to one of the two."""
        listed = {*self.targets, *self.tags}
        spellings: dict[str, tuple[str, str]] = {}
        for name, tag in self.declared.items():
            for spelling in (name, *tag.source):
                other, owner = spellings.setdefault(spelling.casefold(), (spelling, name))
                apart = {name, owner} <= listed or {name, owner} <= {*(self.inputs or ())}
                if owner != name and not apart:
                    raise ValueError(
                        f"{spelling!r} and {other!r} differ only in letter case. Write {owner!r} for both, "
                        "or, if they are two tags, list each under tags"
                    )
        return self

    @model_validator(mode="after")
    def _exclusions_ascend(self) -> Self:
        for start, stop in self.training.exclude:
            if parse_time(start, self.timezone) >= parse_time(stop, self.timezone):
                raise ValueError(f"training.exclude: {[start, stop]} is empty. Write the earlier time first")
        return self

    @property
    def declared(self) -> dict[str, TagSettings]:
        """Every tag that the configuration mentions, targets first."""
        mentioned = [*(self.inputs or ()), *([self.running_when.tag] if self.running_when else ())]
        targets = [target.target_spec(name) for name, target in self.targets.items()]
        judging = [
            name for own in targets for name in (*(c.tag for c in own.invalid_when), *own.conversion_tags)
        ]
        # A rate leaves its tags' roles alone, so that adding one needs no new training.
        of_rates = [
            name for own in targets for name in (*own.diluents, *([own.mass.flow] if own.mass else ()))
        ]
        tags: dict[str, TagSettings] = {**self.targets, **self.tags}
        tags |= {name: TagSettings() for name in mentioned if name not in tags}
        # What judges or converts a reading comes from the analyser, unless the configuration says otherwise.
        tags |= {name: TagSettings(role="analyser") for name in judging if name not in tags}
        return tags | {name: TagSettings() for name in (*of_rates, *self.advice_tags) if name not in tags}

    @property
    def advice_tags(self) -> list[str]:
        named = [self.load, *self.controls, *(control.moved_by for control in self.controls.values())]
        return list(dict.fromkeys(filter(None, named)))

    @property
    def expected(self) -> list[str]:
        """The declared tags whose samples must come."""
        lab_only = [name for name, target in self.targets.items() if not target.analyser]
        return [name for name, tag in self.declared.items() if tag.role != "ignore" and name not in lab_only]

    @property
    def state_sources(self) -> set[str]:
        """The names under which tags arrive whose latest message is their present state."""
        flags = {condition.tag for target in self.targets.values() for condition in target.flags}
        held = {name: tag for name, tag in self.declared.items() if tag.on_change or name in flags}
        return {
            each for name, tag in held.items() if name not in self.targets for each in (name, *tag.source)
        }

    @property
    def written(self) -> dict[str, Any]:
        """Its table in the configuration."""
        return self._written

    @property
    def portable(self) -> dict[str, Any]:
        """The part of that table which goes with its bundle."""
        return {
            key: value for key, value in self.written.items() if key not in _OF_THE_SITE and value is not None
        }

    def with_marks(self, marks: Sequence[Fact]) -> Self:
        """And with lab results and factors."""
        unit = self.model_copy()
        unit._marks = tuple(filter(in_force, marks))
        return unit

    def with_responses(self, responses: Responses | None) -> Self:
        unit = self.model_copy()
        unit._responses = responses
        return unit

    def label(self, name: str) -> str:
        """What people call the tag."""
        tag = self.targets.get(name) or self.tags.get(name)
        return (tag and tag.label) or name

    def may_feed_estimator(self, name: str) -> bool:
        tag = self.declared.get(name)
        return name not in self.targets and (tag is None or tag.role in ("process", "totaliser"))

    def spec(
        self, cadences: Mapping[str, int] | None = None, learned: Mapping[str, int] | None = None
    ) -> UnitSpec:
        """`cadences` are those seen in history, and stand where the configuration gives none. After them
        come those `learned` from live samples."""
        tags, cadences = self.declared, cadences or {}
        given = {*cadences, *(name for name, tag in tags.items() if tag.cadence or tag.on_change)}
        learned = {name: max(own, self.step) for name, own in (learned or {}).items() if name not in given}
        cadences = {**cadences, **learned}
        sources = {source for tag in tags.values() for source in tag.source}
        tags |= {name: TagSettings() for name in cadences if name not in tags and name not in sources}
        return UnitSpec(
            step=self.step,
            targets={
                name: target.target_spec(name).knowing([own for own in self._marks if own.target == name])
                for name, target in self.targets.items()
            },
            tags={name: tag.spec(cadences.get(name, self.step)) for name, tag in tags.items()},
            timezone=self.timezone,
            grace=self.grace,
            running_when=self.running_when,
            frozen=self.correction == "frozen",
            explain=self.explain,
            hurst_window=self.hurst_window,
            averages=self.averages.rules(),
            learned=frozenset(learned),
            controls={name: ControlSpec(each.range, each.max_move) for name, each in self.controls.items()},
            responses=self._responses,
            has_bundle=self.bundle is not None,
            missing=None if self.history.missing is None else tuple(self.history.missing),
        )

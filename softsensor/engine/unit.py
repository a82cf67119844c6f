"""The engine of one unit. The daemon, the backtest and training all go through its stages.

Its whole input is a sequence of samples and ticks. The same sequence gives the same records however it is
cut into batches, and a record labelled t depends on nothing stamped later.
"""

from collections import Counter
from collections.abc import Iterable

from msgspec.structs import replace

from softsensor.domain.durations import SECOND
from softsensor.domain.records import Explanation, Record, StepMeans
from softsensor.domain.samples import Ints, Samples
from softsensor.engine import status
from softsensor.engine.advice.adviser import Adviser
from softsensor.engine.alarms import Alarms
from softsensor.engine.compliance.averages import Averages
from softsensor.engine.compliance.limits import exceedance_name, warning_name
from softsensor.engine.history import Recorder
from softsensor.engine.hurst.rolling import RollingHurst
from softsensor.engine.ingest.release import Ingest, Release
from softsensor.engine.ingest.tags import Tags
from softsensor.engine.model.explanation import explain
from softsensor.engine.model.input_alarms import RANGE, TOGETHER, alarm_names
from softsensor.engine.model.sensor import Sensor
from softsensor.engine.model.trained import Model
from softsensor.engine.spec import LATE_STEPS, REVISION_SPAN, UnitSpec
from softsensor.engine.state import learned, schema
from softsensor.engine.state.changes import adapt, fingerprints, found_slow
from softsensor.engine.state.encoding import decode, encode
from softsensor.engine.steps.closing import Steps
from softsensor.engine.tables.blocks import Series
from softsensor.engine.validity.screening import JudgedSamples, Screening
from softsensor.engine.values import NEVER

_SHORTEST_SILENCE = 30 * SECOND
_OF_TARGETS = ("analyser/", "hurst_regime/", "readings_invalid/")  # alarms


class Engine:
    def __init__(
        self, spec: UnitSpec, model: Model | None = None, step_means: bool = True, history: bool = False
    ) -> None:
        """Without `step_means`, those records are not made. With `history`, that grows until it is taken."""
        self.spec, self._model, self._step_means, self._keeps_history = spec, model, step_means, history
        self._assemble(schema.Unit(schema.Steps(spec.step)))

    def _process(self, releases: Iterable[Release]) -> list[Record]:
        """The pipeline."""
        records: list[Record] = []
        for release in releases:
            judged = self._screening.judge(release)
            records += self._take_means(self._steps.add(judged))
            self._averages.add(self._screening.factored(judged))
            self._note_late_facts(judged)
            if self._keeps_history:
                self.history.add_samples(release)
            for issued in self._estimates.values():
                issued.forget(judged.closed - self._estimates_kept)
            for closed in self._steps.close(judged.closed, judged.through):
                predictions = self._sensor.run(closed) if self._sensor else None
                records += predictions.records if predictions else ()
                records += self._take_means(closed.steps)
                records += (averages := self._averages.run(closed, predictions))
                records += self.adviser.run(closed, averages) if self.adviser else ()
                for name, readings in closed.readings.items():
                    records += self._hurst[name].update(readings)
            if judged.through == judged.closed > NEVER:  # only late samples came
                records += self._averages.close(judged.closed * self.spec.step)
        return [*records, *self.alarms.drain()]

    def feed(self, samples: Samples) -> list[Record]:
        if len(samples) and "silence" in self.alarms.active:
            self.alarms.set("silence", False, self._now + self._patience + 1, "Samples arrive again.")
        return self._process(self._ingest.feed(samples))

    def tick(self, elapsed: int) -> list[Record]:
        """`elapsed` passed while the source was connected and nothing was queued."""
        records, patience = self._process(self._ingest.tick(elapsed)), self._patience
        if (quiet := self._ingest.watermark.quiet) < patience or self._now == NEVER:
            return records
        if "silence" not in self.alarms.active:
            message = "Samples have stopped coming. Check the gateway and the topics."
            self.alarms.set("silence", True, self._now + patience, message)
            records += self._as_they_stand()
        return [*records, *self._averages.in_silence(self._now + quiet), *self.alarms.drain()]

    def close_through(self, time: int) -> list[Record]:
        """Every sample stamped up to `time` has been fed."""
        return self._process(self._ingest.close_through(time))

    def replay(self, samples: Samples, through: int) -> list[Record]:
        """Feeds what `history` has kept, as if all of it had come on time."""
        return self._process([self._ingest.replay(samples, through)])

    def take_outdated(self) -> int | None:
        """The time from which late facts have outdated its results, since the last call."""
        time, self._state.outdated_from = self._state.outdated_from, None
        return time

    def finish(self) -> list[Record]:
        """No more samples will come."""
        return self.close_through(self._now) + self._as_they_stand()

    def predict_from(self, time: int) -> None:
        """Steps before `time` only fill the windows."""
        if model := self._state.model:
            model.first_step = -(-time // self.spec.step)

    def watch_moments(self) -> list[learned.Moment]:
        """From now on, what each step's estimates rest on is added to this list, and not explained."""
        moments: list[learned.Moment] = []
        if self._sensor:
            self._sensor.explainer.watched = moments
        return moments

    def explain(self, start: learned.Moment, end: learned.Moment) -> list[Explanation]:
        return explain(self.spec, self._model, start, end) if self._model else []

    def status(self, tags: bool = False) -> status.Status:
        """Its `tags` only on request, as there may be thousands."""
        spec, model, ingest = self.spec, self._model, self._ingest
        return status.Status(
            spec,
            model.id if model else None,
            tuple(model.inputs.names) if model else (),
            {tag for tag, own in self._state.inputs.flaws.items() if own.alarmed_at == ingest.closed > NEVER},
            self.newest_step,
            ingest.watermark.quiet,
            ingest.stalled,
            self.newest_step is None or self._steps.ran_in(ingest.closed),
            dict(self.alarms.active),
            status.accuracy(self._state.model),
            {
                name: status.target(
                    spec, name, ingest.closed, self._screening, self._steps, hurst, self._state.averages
                )
                for name, hurst in self._hurst.items()
            },
            status.absent_tags(spec, self._tags, ingest),
            status.newest_samples(ingest, self._steps, spec.step) if tags else {},
        )

    @property
    def dropped(self) -> Counter[str]:
        return self._ingest.dropped + self._averages.dropped

    @property
    def newest_step(self) -> int | None:
        """The time of the last closed step."""
        return None if (time := self._state.ingest.closed_time) == NEVER else time

    def compact(self) -> None:
        """Shrinks what is kept only for late samples, which is most of a running engine's memory."""
        self._screening.compact(self._state.ingest.closed_time)
        self._averages.compact()

    def state(self) -> bytes:
        self._state.tags = fingerprints(self.spec, self._tags.names)
        return encode(self._state)

    def snapshot(self) -> bytes | None:
        """The part of its state that a rework starts from. None while it holds samples of open steps."""
        state, closed = self._state, self._state.ingest.closed_time
        if state.steps.occupied and state.steps.occupied[-1] * self.spec.step > closed:
            return None
        state.tags = fingerprints(self.spec, self._tags.names)
        averages = replace(state.averages, cells={}, due={}, revisions={}, held={})
        ingest = schema.Ingest(closed_time=closed)
        return encode(replace(state, ingest=ingest, averages=averages, outdated_from=None))

    def restore(self, state: bytes | memoryview) -> None:
        """Raises ValueError for a damaged one. Under another model, windows and averages are kept."""
        self._assemble(decode(state, schema.Unit))

    def _assemble(self, state: schema.Unit) -> None:
        spec, model, slow = self.spec, self._model, found_slow(state, self.spec)
        changed = {name: comparable for name, comparable in adapt(state, spec).items() if name not in slow}
        inputs, depth = (model.inputs.names, model.depth) if model else ((), 0)
        if state.model and (not model or state.model.id != model.id):
            state.model = None
        unwatched: tuple[str, ...] = () if state.model else ("drift/",)
        if model or not spec.has_bundle:  # or its next model will judge them
            unwatched += ("input/", TOGETHER, RANGE)
        state.steps.estimates = schema.for_each(spec.targets, state.steps.estimates, dict)
        state.hurst = schema.for_each(spec.targets, state.hurst, schema.Hurst)
        self._state, self._tags, self.alarms = state, Tags(spec, state.tags), Alarms(state.alarms)
        tags, alarms = self._tags, self.alarms
        self._ingest = Ingest(spec, tags, inputs, state.ingest, alarms)
        self._screening = Screening(spec, tags, state.validity, depth)
        self._steps = Steps(spec, tags, self._screening, state.steps, alarms, inputs, depth)
        self._estimates = issued = {name: Series(blocks) for name, blocks in state.steps.estimates.items()}
        self._estimates_kept = spec.steps_kept(depth) + REVISION_SPAN // spec.step
        self._sensor = Sensor(spec, model, state, issued, alarms) if model else None
        self._averages = Averages(spec, tags, self._screening, issued, state.averages, alarms, changed)
        self._averages.weigh_again(slow)
        self._hurst = {name: RollingHurst(spec, name, own, alarms) for name, own in state.hurst.items()}
        self.adviser = Adviser(spec, self._steps.table, state.advised, alarms) if spec.controls else None
        self.history = Recorder(spec, tags, tuple(inputs))
        self._clear_alarms(unwatched, alarm_names(inputs))

    def _take_means(self, steps: Ints) -> list[StepMeans]:
        """Read once, for the history and the records."""
        if not (len(steps) and (self._keeps_history or self._step_means)):
            return []
        means = self._steps.table.means_at(steps)
        if self._keeps_history:
            self.history.add_means(steps, means)
        return self._steps.table.records(steps, means) if self._step_means else []

    def _note_late_facts(self, judged: JudgedSamples) -> None:
        """Those are flags that change a judgement, and readings too late for the correction to match."""
        if not judged.late:
            return
        spec, late, times = self.spec, judged.samples[: judged.late], judged.contradicting[:1].tolist()
        for name in spec.targets if self._model else ():
            own = late[late.rows_of(self._tags.column[name])]
            newest = (judged.closed + 1 - LATE_STEPS + spec.lag(name)) * spec.step
            times += own.time[(own.time <= newest) & (own.value == own.value)][:1].tolist()
        if times:
            self._state.outdated_from = min(*times, self._state.outdated_from or times[0])

    def _clear_alarms(self, kinds: tuple[str, ...], watched: set[str]) -> None:
        """Those of these kinds that are not watched, and those of targets and limits that are gone."""
        targets = self.spec.targets
        watched |= {kind + name for name in targets for kind in _OF_TARGETS}
        for alarm in (warning_name, exceedance_name):
            watched |= {alarm(name, period) for name in targets for period in targets[name].limits}
            watched |= {alarm(name, window.name) for name in targets for window in targets[name].windows}
        for name in sorted(self.alarms.active.keys() - watched):
            if name.startswith((*kinds, *_OF_TARGETS, "limit_")):
                now = max(self._now, self._state.ingest.closed_time)  # a snapshot has only the second
                self.alarms.set(name, False, now, "The model or the configuration has changed.")

    @property
    def _now(self) -> int:
        return int(self._ingest.watermark.newest.max())

    @property
    def _patience(self) -> int:
        return max(3 * self.spec.pace, _SHORTEST_SILENCE, 2 * self.spec.grace)

    def _as_they_stand(self) -> list[Record]:
        everything = self._ingest.release(self._ingest.closed, everything=True)
        return [*self._process([everything]), *self._averages.as_they_stand()]

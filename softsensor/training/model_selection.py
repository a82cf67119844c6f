"""Picks one task's lookback and network, or a blend, by forward validation with the correction running."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import torch

from softsensor.config.training import TrainingSettings
from softsensor.domain.samples import Ints
from softsensor.training.ensemble import Ensemble
from softsensor.training.fitting import Examples, fit
from softsensor.training.networks import NO_NETWORK, Network, build_network
from softsensor.training.regression import regress
from softsensor.training.tasks import Task, Validation

OnEpoch = Callable[[str, int, float], None]  # what is being fitted, the epoch, its validation error

_FEW_READINGS = 100  # too few to choose among networks by
TIME_RAN_SHORT = "Time ran short"  # how the note on that begins
_MAX_BLEND = 4
_CLEAR_GAIN = 0.99  # a blend must lose by more than this to give way to a smaller one
_REFIT_SHARE = 0.3  # of the time


@dataclass(frozen=True)
class Candidate:
    name: str
    lookback: int
    model: Ensemble
    epochs: int
    seconds: float
    cut_short: bool
    validation: Validation

    def __str__(self) -> str:
        return (
            "the correction alone" if self.name == NO_NETWORK else f"{self.name} (lookback {self.lookback})"
        )


@dataclass(frozen=True)
class Selected:
    candidates: list[Candidate]
    model: Ensemble  # fitted on all rows
    held_out: Ensemble  # before it saw the held-out ones
    validation: Validation
    notes: list[str]


class ModelSelection:
    def __init__(self, task: Task, settings: TrainingSettings, seconds: float, on_epoch: OnEpoch) -> None:
        self._task, self._settings, self._on_epoch = task, settings, on_epoch
        self._seconds, self._end = seconds, time.monotonic() + seconds
        self._skipped_some = False
        self.candidates: list[Candidate] = []

    def run(self, lookback: int | None) -> Selected:
        name = self._settings.network
        if name == "auto" and len(self._task.dataset.read) < _FEW_READINGS:
            name, lookback = ("linear", lookback or 1) if self._task.regresses else (NO_NETWORK, lookback)
        if name == "auto":
            chosen, validation = self._search_all(lookback)
        else:
            candidate = self._search_named(name, lookback)
            chosen, validation = [candidate], candidate.validation
        held_out = self._blend([candidate.model for candidate in chosen])
        examples = self._task.final_examples(held_out, validation)
        members = [
            self.refit(candidate, self._task.rows, 1 / (len(chosen) - place), examples)
            for place, candidate in enumerate(chosen)
        ]
        notes = self._notes(chosen, validation)
        if examples is not self._task.examples and members[0] is not chosen[0].model:
            notes.append(f"The {self._task.name} has also learned from the incumbent, which still holds.")
        return Selected(chosen, self._blend(members), held_out, validation, notes)

    def evaluate(self, name: str, lookback: int, share: float) -> Candidate:
        """Fits on the earlier rows, in `share` of the time that is left for that, and stops on the later."""
        started, task = time.monotonic(), self._task
        deadline = started + share * (self._end - _REFIT_SHARE * self._seconds - started)
        split = task.dataset.split(task.rows, task.leads)
        model, epochs = self._fit(name, lookback, task.examples, *split, self._settings.epochs, deadline)
        seconds = time.monotonic() - started
        cut_short = started + seconds > deadline
        candidate = Candidate(name, lookback, model, epochs, seconds, cut_short, task.validate(model))
        self.candidates.append(candidate)
        return candidate

    def refit(
        self, candidate: Candidate, rows: Ints, share: float, examples: Examples | None = None
    ) -> Ensemble:
        """As long as its validation said, on other rows. Where time is too short, the candidate stands."""
        now = time.monotonic()
        deadline = now + share * (self._end - now)
        if now + candidate.seconds / 3 > deadline:
            return candidate.model
        examples, labelled = (
            examples or self._task.examples,
            self._task.dataset.labelled(rows, self._task.leads),
        )
        model, epochs = self._fit(
            candidate.name, candidate.lookback, examples, labelled, labelled[:0], candidate.epochs, deadline
        )
        return model if epochs == candidate.epochs else candidate.model

    def _search_named(self, name: str, lookback: int | None) -> Candidate:
        if lookback or name == NO_NETWORK:
            return self.evaluate(name, lookback or 1, share=1)
        # The cheapest network that can tell looks for the lookback.
        proxy = name if name in ("linear", "wiener") else "mlp"
        best = self._search_lookbacks(proxy, self._task.lookbacks, share=0.4 if name == proxy else 0.15)
        return best if name == proxy else self.evaluate(name, best.lookback, share=1)

    def _search_all(self, lookback: int | None) -> tuple[list[Candidate], Validation]:
        lookbacks = [lookback] if lookback else self._task.lookbacks
        best = self._search_lookbacks(self._task.likeliest, lookbacks, share=0.2).lookback
        others = [
            ("linear", best),
            ("linear", lookbacks[-1]),
            (NO_NETWORK, 1),
            ("mlp", best),
            ("wiener", best),
            ("gru", best),
            ("itransformer", best),
        ]
        for name, steps in others:
            if self._has_time():
                self.evaluate(name, steps, share=0.7 if name == "itransformer" else 0.4)
        ranked = sorted(self.candidates, key=lambda candidate: candidate.validation.score)
        blends = [(ranked[:1], ranked[0].validation)]
        for size in range(2, min(_MAX_BLEND, len(ranked)) + 1):
            blend = self._blend([candidate.model for candidate in ranked[:size]])
            blends.append((ranked[:size], self._task.validate(blend)))
        least = min(validation.score for _, validation in blends)
        return [blend for blend in blends if blend[1].score * _CLEAR_GAIN <= least][-1]

    def _search_lookbacks(self, name: str, lookbacks: Sequence[int], share: float) -> Candidate:
        first, *rest = sorted(lookbacks, key=lambda steps: abs(steps - 10))  # the likeliest while time lasts
        tried = [
            self.evaluate(name, first, share),
            *(self.evaluate(name, steps, share) for steps in rest if self._has_time()),
        ]
        return min(tried, key=lambda candidate: candidate.validation.score)

    def _has_time(self) -> bool:
        enough = time.monotonic() < self._end - (_REFIT_SHARE + 0.05) * self._seconds
        self._skipped_some |= not enough
        return enough

    def _fit(
        self,
        name: str,
        lookback: int,
        examples: Examples,
        rows: Ints,
        validation: Ints,
        epochs: int,
        deadline: float,
    ) -> tuple[Ensemble, int]:
        task, seed = self._task, 1000 * self._settings.seed + len(self.candidates)
        changes: dict = {"seed": seed, "epochs": epochs}
        if name != self._settings.network:  # these were set for that network alone
            changes |= {"sizes": {}, "learning_rate": None}
        settings = self._settings.model_copy(update=changes)
        torch.manual_seed(seed)
        model = task.ensemble([build_network(name, task.shape(lookback), settings.sizes)])
        if name == "linear" and task.regresses:
            regress(model, examples, rows)
            return model, 1
        what = f"{task.name}, {name}, lookback {lookback}"
        best = fit(model, examples, rows, validation, settings, deadline, partial(self._on_epoch, what))
        return model, best

    def _blend(self, models: Sequence[Ensemble]) -> Ensemble:
        members: list[Network] = [member for model in models for member in model.networks]
        blend = self._task.ensemble(members)
        blend.shift = torch.stack([model.shift for model in models]).mean(dim=0)
        return blend.eval()

    def _notes(self, chosen: list[Candidate], validation: Validation) -> list[str]:
        task = self._task
        last = task.last_reading_error()
        if len(task.dataset.targets) == 1:
            error, last, measure = validation.error * task.dataset.scale[0], last * task.dataset.scale[0], ""
        else:
            error, measure = validation.error, " standard deviations"
        kinds = [kind if n == 1 else f"{n} × {kind}" for kind, n in Counter(map(str, chosen)).items()]
        what = kinds[0] if len(chosen) == 1 else f"a blend of {', '.join(kinds)}"
        scores = (
            f"Its mean error on held-out steps is {error:.3g}{measure}; the last reading's is {last:.3g}."
        )
        if task.follows_estimates:  # an error against those would flatter it
            scores = (
                "Readings skip steps, so it learns from the estimates. A backtest scores it on the readings."
            )
        notes = [f"The {task.name} is {what}. {scores}"]
        if last <= error and not task.follows_estimates:
            notes.append(f"The last reading wins: the {task.name} is no better than it.")
        elif self._settings.network == "auto" and len(task.dataset.read) < _FEW_READINGS:
            notes.append(f"With under {_FEW_READINGS} readings, no network is tried for the {task.name}.")
        elif self._settings.network == "auto" and chosen[0].name in ("linear", NO_NETWORK):
            notes.append(
                f"The linear model wins: no deeper network made a better {task.name} than {chosen[0]}."
            )
        if self._skipped_some or any(candidate.cut_short for candidate in chosen):
            notes.append(f"{TIME_RAN_SHORT} for the {task.name}. A larger --budget may give a better one.")
        return notes

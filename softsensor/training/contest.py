"""Picks one role's lookback and network, or a blend, by forward validation with the correction running."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import torch

from softsensor.config.training import TrainingSettings
from softsensor.domain.samples import Ints
from softsensor.training.fitting import fit
from softsensor.training.networks import NO_NETWORK, Network, build_network
from softsensor.training.roles import Role, Validation
from softsensor.training.scaled import Scaled

Listener = Callable[[str, int, float], None]  # what is being fitted, the epoch, its validation error

_MAX_BLEND = 4
_CLEAR_GAIN = 0.99  # a blend must lose by more than this to give way to a smaller one
_REFIT_SHARE = 0.3  # of the time


@dataclass(frozen=True)
class Entry:
    name: str
    lookback: int
    model: Scaled
    epochs: int
    seconds: float
    cut_short: bool
    validation: Validation

    def __str__(self) -> str:
        return (
            "the correction alone" if self.name == NO_NETWORK else f"{self.name} (lookback {self.lookback})"
        )


@dataclass(frozen=True)
class Winner:
    entries: list[Entry]
    model: Scaled  # fitted on all rows
    held_out: Scaled  # before it saw the held-out ones
    validation: Validation
    notes: list[str]


class Contest:
    def __init__(self, role: Role, settings: TrainingSettings, seconds: float, listener: Listener) -> None:
        self._role, self._settings, self._listener = role, settings, listener
        self._seconds, self._end = seconds, time.monotonic() + seconds
        self._hurried = False
        self.entries: list[Entry] = []

    def run(self, lookback: int | None) -> Winner:
        name = self._settings.network
        if name == "auto":
            chosen, validation = self._open_contest(lookback)
        else:
            entry = self._named_network(name, lookback)
            chosen, validation = [entry], entry.validation
        members = [
            self.refit(entry, self._role.rows, 1 / (len(chosen) - place))
            for place, entry in enumerate(chosen)
        ]
        model, held_out = self._blend(members), self._blend([entry.model for entry in chosen])
        return Winner(chosen, model, held_out, validation, self._notes(chosen, validation))

    def enter(self, name: str, lookback: int, share: float) -> Entry:
        """Fits on the earlier rows, in `share` of the time that is left for that, and stops on the later."""
        started, role = time.monotonic(), self._role
        deadline = started + share * (self._end - _REFIT_SHARE * self._seconds - started)
        model, epochs = self._fit(
            name, lookback, *role.study.split(role.rows, role.leads), self._settings.epochs, deadline
        )
        seconds = time.monotonic() - started
        cut_short = started + seconds > deadline
        entry = Entry(name, lookback, model, epochs, seconds, cut_short, role.validate(model))
        self.entries.append(entry)
        return entry

    def refit(self, entry: Entry, rows: Ints, share: float) -> Scaled:
        """As long as its validation said, on other rows. Where time is too short, the entry stands."""
        now = time.monotonic()
        deadline = now + share * (self._end - now)
        if now + entry.seconds / 3 > deadline:
            return entry.model
        labelled = self._role.study.labelled(rows, self._role.leads)
        model, epochs = self._fit(entry.name, entry.lookback, labelled, labelled[:0], entry.epochs, deadline)
        return model if epochs == entry.epochs else entry.model

    def _named_network(self, name: str, lookback: int | None) -> Entry:
        if lookback or name == NO_NETWORK:
            return self.enter(name, lookback or 1, share=1)
        # The cheapest network that can tell looks for the lookback.
        scout = "linear" if name == "linear" else "mlp"
        best = self._scan(scout, self._role.lookbacks, share=0.4 if name == scout else 0.15)
        return best if name == scout else self.enter(name, best.lookback, share=1)

    def _open_contest(self, lookback: int | None) -> tuple[list[Entry], Validation]:
        lookbacks = [lookback] if lookback else self._role.lookbacks
        best = self._scan("mlp", lookbacks, share=0.2).lookback
        others = [
            ("linear", best),
            ("linear", lookbacks[-1]),
            (NO_NETWORK, 1),
            ("mlp", best),
            ("gru", best),
            ("itransformer", best),
        ]
        for name, steps in others:
            if self._has_time():
                self.enter(name, steps, share=0.7 if name == "itransformer" else 0.4)
        ranked = sorted(self.entries, key=lambda entry: entry.validation.error)
        blends = [(ranked[:1], ranked[0].validation)]
        for size in range(2, min(_MAX_BLEND, len(ranked)) + 1):
            blend = self._blend([entry.model for entry in ranked[:size]])
            blends.append((ranked[:size], self._role.validate(blend)))
        least = min(validation.error for _, validation in blends)
        return [blend for blend in blends if blend[1].error * _CLEAR_GAIN <= least][-1]

    def _scan(self, name: str, lookbacks: Sequence[int], share: float) -> Entry:
        first, *rest = sorted(lookbacks, key=lambda steps: abs(steps - 10))  # the likeliest while time lasts
        tried = [
            self.enter(name, first, share),
            *(self.enter(name, steps, share) for steps in rest if self._has_time()),
        ]
        return min(tried, key=lambda entry: entry.validation.error)

    def _has_time(self) -> bool:
        enough = time.monotonic() < self._end - (_REFIT_SHARE + 0.05) * self._seconds
        self._hurried |= not enough
        return enough

    def _fit(
        self, name: str, lookback: int, rows: Ints, validation: Ints, epochs: int, deadline: float
    ) -> tuple[Scaled, int]:
        role, seed = self._role, 1000 * self._settings.seed + len(self.entries)
        changes: dict = {"seed": seed, "epochs": epochs}
        if name != self._settings.network:  # these were set for that network alone
            changes |= {"sizes": {}, "learning_rate": None}
        settings = self._settings.model_copy(update=changes)
        torch.manual_seed(seed)
        model = role.blend([build_network(name, role.shape(lookback), settings.sizes)])
        what = f"{role.name}, {name}, lookback {lookback}"
        best = fit(model, role.examples, rows, validation, settings, deadline, partial(self._listener, what))
        return model, best

    def _blend(self, models: Sequence[Scaled]) -> Scaled:
        members: list[Network] = [member for model in models for member in model.networks]
        blend = self._role.blend(members)
        blend.shift = torch.stack([model.shift for model in models]).mean(dim=0)
        return blend.eval()

    def _notes(self, chosen: list[Entry], validation: Validation) -> list[str]:
        role = self._role
        last = role.last_reading_error()
        if len(role.study.targets) == 1:
            error, last, measure = validation.error * role.study.scale[0], last * role.study.scale[0], ""
        else:
            error, measure = validation.error, " standard deviations"
        kinds = [kind if n == 1 else f"{n} × {kind}" for kind, n in Counter(map(str, chosen)).items()]
        what = kinds[0] if len(chosen) == 1 else f"a blend of {', '.join(kinds)}"
        notes = [
            f"The {role.name} is {what}. Its mean error on held-out steps is {error:.3g}{measure}; "
            f"the last reading's is {last:.3g}."
        ]
        if last <= error:
            notes.append(f"The last reading wins: the {role.name} is no better than it.")
        elif self._settings.network == "auto" and chosen[0].name in ("linear", NO_NETWORK):
            notes.append(
                f"The linear model wins: no deeper network made a better {role.name} than {chosen[0]}."
            )
        if self._hurried or any(entry.cut_short for entry in chosen):
            notes.append(f"Time ran short for the {role.name}. A larger --budget may give a better one.")
        return notes

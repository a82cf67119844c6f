"""Commands that change the state, whether or not a daemon runs.

A command puts a request into `state_dir`, so only someone who may write there can give one. A running daemon
carries it out and leaves an answer. Otherwise the command opens the state and does the same itself.
"""

import time
from collections.abc import Mapping
from contextlib import closing, suppress
from math import inf
from pathlib import Path
from typing import get_args
from uuid import uuid4

import msgspec

from softsensor.config.settings import Settings
from softsensor.domain.errors import UserError
from softsensor.domain.marks import Mark
from softsensor.domain.records import Acknowledgement
from softsensor.service.counters import Counters, Drops
from softsensor.service.models import orders
from softsensor.service.models.choice import in_service
from softsensor.service.models.orders import Order
from softsensor.service.storage.outbox import Outbox
from softsensor.service.storage.store import InUse, Store, StoreFailed, commands_turn, explained
from softsensor.service.units import marks, references
from softsensor.service.units.handling import Ack
from softsensor.service.units.recipe import Recipe
from softsensor.service.units.unit import LiveUnit

Command = Mark | references.Change | Ack | Order
_KINDS: dict[str, type[Command]] = {kind.__name__: kind for kind in get_args(Command)}


class Answer(msgspec.Struct):
    id: int = 0
    revised: int = 0  # averages
    reach: int | None = None  # the time after which the unit's history could be worked out again
    daemon_runs: bool = True
    acknowledgement: Acknowledgement | None = None
    error: str | None = None


def give(command: Command, settings: Settings) -> Answer:
    """Returns once it has taken effect."""
    folder = settings.state_dir
    request = folder / f"{time.time_ns()}-{uuid4().hex}.request"
    answer = request.with_suffix(".answer")
    try:
        turn = commands_turn(folder)
        _write(request, (type(command).__name__, command))
        while not answer.exists():
            with turn, explained(folder), suppress(InUse), closing(Store(folder)) as store:
                _stand_in(settings, command.unit, store, request)
            time.sleep(0.1)
        found = msgspec.json.decode(answer.read_bytes(), type=Answer)
    except StoreFailed as error:
        raise UserError(str(error)) from None
    except UnicodeEncodeError:
        raise UserError("An argument is not valid text. Check the terminal's encoding.") from None
    finally:
        for file in (request, answer):
            file.unlink(missing_ok=True)
    if found.error:
        raise UserError(found.error)
    return found


def acknowledge(ack: Ack, unit: LiveUnit, outbox: Outbox) -> Acknowledgement:
    unit.alarms.handling.check(ack)  # apart, as an error in a transaction shuts the store
    with outbox.transaction():
        return unit.alarms.handling.apply(ack)


class Requests:
    """Carries out late facts one at a time, in the order given. An acknowledgement waits for none of them."""

    def __init__(self, folder: Path, store: Store, outbox: Outbox, daemon_runs: bool = True) -> None:
        self._folder, self._store, self._outbox, self._daemon_runs = folder, store, outbox, daemon_runs
        self._open: tuple[Path, int] | None = None  # with a mark's number
        self._swaps: dict[str, Path] = {}  # by unit: the request whose model was last set to warm up

    def serve(self, units: Mapping[str, LiveUnit], only: Path | None = None) -> None:
        if self._open and not self._open[0].exists():  # the command was interrupted
            self._open = None
        for file in [only] if only else sorted(self._folder.glob("*.request")):
            try:
                answer = self._advance(file, units)
            except FileNotFoundError:
                continue
            except (UserError, msgspec.DecodeError, PermissionError) as error:
                answer = Answer(error=str(error))
            if answer:
                if file.exists():
                    _write(file.with_suffix(".answer"), answer)
                file.unlink(missing_ok=True)
        for unit in units.values():
            if unit.models.register.training:
                with self._outbox.transaction():
                    orders.notice_killed_training(unit, self._folder)

    def _advance(self, file: Path, units: Mapping[str, LiveUnit]) -> Answer | None:
        kind, body = msgspec.json.decode(file.read_bytes(), type=tuple[str, msgspec.Raw])
        if kind not in _KINDS:
            raise UserError("The daemon is older than this command. Restart it.")
        command = msgspec.json.decode(body, type=_KINDS[kind])
        if (unit := units.get(command.unit)) is None:
            raise UserError(
                f"The daemon on {self._folder} does not run {command.unit!r}. Give that unit's state_dir."
            )
        if isinstance(command, Ack):
            return Answer(acknowledgement=acknowledge(command, unit, self._outbox))
        if isinstance(command, Order):
            return self._order(file, command, unit)
        return self._rework(file, command, unit)

    def _order(self, file: Path, order: Order, unit: LiveUnit) -> Answer | None:
        """Each waits for a swap that is under way, and one that begins a swap for its end."""
        register = unit.models.register
        if not register.incoming and self._swaps.get(unit.name) != file:
            orders.carry_out(order, unit, self._store, self._outbox)
            self._swaps[unit.name] = file
        if register.incoming:
            return None
        if order.id and register.serving != order.id:
            raise UserError(f"The model {order.id} failed while it warmed up, and is not used. See the log.")
        return Answer(daemon_runs=self._daemon_runs)

    def _rework(self, file: Path, fact: Mark | references.Change, unit: LiveUnit) -> Answer | None:
        self._open = self._open or (file, self._apply(fact, unit))
        if file != self._open[0] or unit.past.outdated_from is not None:
            return None
        if unit.past.revised is None:
            raise UserError("It is stored, but the past could not be worked out again. See the log.")
        return Answer(self._open[1], unit.past.revised, unit.past.history.reach, self._daemon_runs)

    def _apply(self, fact: Mark | references.Change, unit: LiveUnit) -> int:
        """Checked apart, as an error in a transaction shuts the store."""
        if isinstance(fact, Mark):
            marks.check(fact, unit)
            with self._outbox.transaction():
                return marks.apply(fact, unit, self._store).id
        references.check(fact, unit, self._store)
        with self._outbox.transaction():
            references.apply(fact, unit, self._store, self._outbox)
        return 0


def _stand_in(settings: Settings, name: str, store: Store, request: Path) -> None:
    """The records wait in the outbox for the daemon's next start."""
    counters, outbox = Counters(), Outbox(store)
    outbox.configure(settings.store, influx="influxdb" in outbox.queues)
    configured = settings.pick_one(name)[1]
    # A unit that has never run may be marked before its first training.
    recipe = Recipe.load(configured) if outbox.has_records(name) else Recipe(configured, None)
    recipe = marks.marked(in_service(recipe, name, store), name, store)
    unit = LiveUnit(name, recipe, store, outbox, counters, Drops(counters))
    with outbox.transaction():
        unit.resume()
        if recipe.configured or not configured.bundle:
            unit.models.take_up()
        unit.alarms.handling.end_lapsed_shelving()
    requests = Requests(settings.state_dir, store, outbox, daemon_runs=False)
    requests.serve({name: unit}, only=request)
    while request.exists():
        with outbox.transaction():
            unit.rework(inf)
        requests.serve({name: unit}, only=request)


def _write(path: Path, content: object) -> None:
    draft = path.with_suffix(".draft")
    draft.write_bytes(msgspec.json.encode(content))
    draft.chmod(0o644)  # the daemon and the command may be different users
    draft.replace(path)

"""The daemon's units and store without its sockets, and the commands beside it."""

import json
from contextlib import redirect_stdout
from io import StringIO

from softsensor.domain.marks import Signature
from softsensor.service.commands import Requests
from softsensor.service.models.orders import Order, carry_out
from softsensor.service.options import Options
from softsensor.service.storage.store import Store
from softsensor.service.units.hub import Hub
from tests.service.site import in_process


class Served:
    """One unit, named `a`, under the configuration plant.toml in its folder."""

    def __init__(self, folder):
        self.folder, self.config, self.records = folder, folder / "plant.toml", []
        self.start()

    def start(self):
        settings, recipes = Options(self.config).load()
        self.hub = Hub(Store(settings.state_dir), settings, recipes, replay=False)
        self.requests = Requests(settings.state_dir, self.hub.store, self.hub.outbox)
        self.unit = self.hub.units["a"]
        self.unit.followers.append(self.records.extend)

    def kill(self):
        self.hub.store.close()

    def reload(self):
        self.hub.configure(*Options(self.config).load())

    def feed(self, scans, batch=100):
        """Pairs of a time and its values."""
        messages = [
            (b"plant/a", json.dumps({"ts": time, "values": own}).encode(), False) for time, own in scans
        ]
        for first in range(0, len(messages), batch):
            self.hub.take(messages[first : first + batch], 0)
            self.hub.tidy()

    def settle(self):
        while self.hub.rework():
            pass

    def order(self, model_id):
        """The model begins to warm up."""
        carry_out(
            Order("a", "promote", Signature("tester", 0, ""), model_id),
            self.unit,
            self.hub.store,
            self.hub.outbox,
        )

    def swap(self, model_id):
        self.order(model_id)
        self.settle()
        assert self.unit.recipe.bundle_id == model_id

    def command(self, *words):
        """It is given while the daemon is down, and returns what it prints."""
        self.kill()
        place = 2 if words[0] == "model" else 1
        try:
            with redirect_stdout(printed := StringIO()):
                in_process(*words[:place], self.config, *words[place:])
        finally:
            self.start()
        return printed.getvalue()

    def of_kind(self, kind):
        return [record for record in self.records if record.kind == kind]

"""A limit's warning that it is likely to be exceeded."""

from math import tanh

from softsensor.domain.durations import MINUTE, to_time
from softsensor.domain.records import Outlook
from softsensor.engine.alarms import Alarms
from softsensor.engine.compliance.calibration import NINETY
from softsensor.engine.compliance.periods import Calendar
from softsensor.engine.spec import UnitSpec
from softsensor.engine.state import schema


def probability_over(most: float, projected: float, half_width: float) -> float:
    excess = projected - most
    return (1 + tanh(excess * NINETY / half_width / 2)) / 2 if half_width else float(excess > 0)


class LimitWarning:
    def __init__(
        self,
        spec: UnitSpec,
        name: str,
        its_limit: str,
        length: int,
        state: schema.Limit | schema.Window,
        alarms: Alarms,
    ) -> None:
        self._spec, self._its_limit, self._state, self._alarms = spec, its_limit, state, alarms
        self._name, self._length, self._calm = name, length, min(length // 6, 30 * MINUTE)

    def update(self, outlook: Outlook, time: int, running: bool) -> None:
        """It clears after a calm stretch, or at once with a shutdown or a new period that looks safe."""
        name, rules = self._name, self._spec.averages
        probability, active = (outlook.probability or 0.0) * running, name in self._alarms.active
        lasting = active and running and self._state.at_risk >= to_time(outlook.period_start)
        if probability >= rules.warn_above or (lasting and probability > rules.clear_below):
            self._state.at_risk = time
            if not active and outlook.allowed is not None:  # the period's last reading is no warning
                message = (
                    f"{self._spec.label(outlook.target)} is likely to pass {self._its_limit}. "
                    "Its outlook gives the level that is still allowed."
                )
                self._alarms.set(name, True, time, message)
        elif active and (not lasting or time - self._state.at_risk >= self._calm):
            blind = outlook.projected is None
            reason = "Readings have stayed away." if blind else "An exceedance is no longer likely."
            message = reason if lasting else "The period has ended."
            self._alarms.set(name, False, time, message if running else "The unit is off.")

    def in_silence(self, time: int) -> None:
        """No step comes that could end it with its period."""
        if self._name in self._alarms.active:
            _, end = Calendar(self._spec.timezone).around(self._state.at_risk, self._length)
            if end <= time:
                self._alarms.set(self._name, False, end, "The period has ended, and samples have stopped.")

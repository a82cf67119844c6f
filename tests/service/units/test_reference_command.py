"""Lab results through the command, MQTT and a real daemon. The plant is synthetic."""

import io
import shlex
from contextlib import redirect_stdout

import pandas as pd
import pytest

from softsensor.bundle.folder import load_bundle
from softsensor.domain.durations import MINUTE, format_time
from softsensor.domain.errors import UserError
from tests.service.site import START, dropped, in_process, patched, scans, unit, whole_hours

TOPICS = '"plant/a/#"', '"plant/a/#", { filter = "lab/a", format = "reference" }'


@pytest.fixture
def reference(site):
    def give(*arguments):
        with redirect_stdout(io.StringIO()) as said:
            in_process("reference", site.config, *arguments)
        return said.getvalue()

    return give


def test_a_stack_test_gives_a_factor_that_is_applied_on_request_and_outlives_a_kill(site, reference):
    killing = "import os\nfrom softsensor.service.units import past\npast.take_over = lambda *_: os._exit(9)"
    daemon, runs = site.run(launcher=patched(killing)), site.folder / "runs.csv"
    site.send(daemon, scans(0, 185))
    runs.write_text(  # the analyser's means are 110.5, 130.5 and 150.5
        "start,end,target,value,uncertainty\n2025-03-03 01:00,2025-03-03 01:20,NOx,132.6,4 %\n"
        "2025-03-03 01:20,2025-03-03 01:40,NOx,156.6,4 %\n2025-03-03 01:40,2025-03-03 02:00,NOx,180.6,4 %\n"
    )
    said = reference(runs)
    assert daemon.process.wait(60) == 9
    assert "3 new result(s)." in said and "factor of 1.200 ± 0.048" in said and "0 average(s)" in said
    daemon = site.run()
    assert "0 new result(s), and 3 given before" in reference(runs)
    [offered] = [line for line in said.splitlines() if "--factor" in line]
    assert "2 average(s) revised" in reference(*shlex.split(offered)[3:])
    site.send(daemon, scans(186, 245))
    assert [value for value, _ in site.hours().values()] == pytest.approx([129.5, 156.6, 157.8, 159.0])
    assert "so it agrees under its factor of 1.2" in reference("--list") and daemon.events("Factor given")
    assert not site.alarm("analyser/NOx")

    daemon.stop()
    assert "when the daemon starts" in reference("--withdraw", 4, "--reason", "their probe leaked")
    site.drain(daemon.start())
    assert site.hours() == whole_hours(4)
    assert "their probe leaked" in reference("--list")
    with pytest.raises(UserError, match="withdrawn already"):
        reference("--withdraw", 4)


def test_results_over_mqtt_teach_a_gas_without_an_analyser(site, trained, reference):
    site.configure(trained.unit().replace(*TOPICS) + "analyser = false\n")
    daemon, table, messages = site.run(), trained.table, trained.scans(0, 719)
    for _, scan in messages:
        del scan["values"]["NOx"]
    site.send(daemon, messages[:660])
    times, truth = [time.isoformat() for time in table.index], table["NOx"] + 25
    lab = [
        {"target": "NOx", "start": times[n], "end": times[n + 20], "value": truth[n : n + 20].mean()}
        for n in range(20, 650, 30)
    ]
    lab.append({"target": "NOx", "time": times[100], "value": 1200, "uncertainty": "5 %"})
    wrong = [lab[0] | {"target": "SO2"}, lab[0] | {"end": "2999-01-01"}, lab[0] | {"value": "high"}]
    site.send(daemon, [("lab/a", [*wrong, *lab]), ("lab/a", lab[0])])
    daemon.wait_until(lambda: daemon.events("Worked out again"))
    site.send(daemon, messages[660:])
    errors = [own["value"] - truth[own["time"]] for own in site.client.records("softsensor/a/estimate/NOx")]
    assert pd.Series(errors[600:655]).mean() < -10 and abs(pd.Series(errors[665:]).mean()) < 3
    assert site.alarm("analyser/NOx") is None and dropped(daemon)["bad_result"] == 3
    assert "22" in site.alarm("reference") and "22  NOx  1200 ± 60" in reference("--list")
    reference("--reject", 22)
    site.drain(daemon)
    assert site.alarm("reference") is False and reference("--list").count("given by MQTT lab/a") == 22


def test_train_and_backtest_honour_results_and_factors(site, trained, reference):
    table, out, folder = trained.table, site.folder / "out", site.folder
    site.configure(trained.unit())
    reference("--factor", 1.5, "--target", "NOx", "--from", table.index[360].isoformat(), "--reason", "x")
    in_process("backtest", site.config, trained.history, "--out", out)
    hours = pd.read_csv(out / "averages.csv").query("tag == 'NOx'")["value"]
    assert hours.iloc[5:7].tolist() == pytest.approx(
        [table["NOx"][300:360].mean(), 1.5 * table["NOx"][360:420].mean()]
    )
    estimated = pd.read_csv(out / "estimates.csv")["value"]
    assert estimated[360:400].mean() == pytest.approx(1.5 * table["NOx"][362:402].mean(), rel=0.02)

    site.configure(
        unit(settings=f'bundle = "{folder / "new"}"\ntraining.budget = "2s"') + "analyser = false\n"
    )
    table.drop(columns="NOx").to_csv(folder / "process.csv")
    spans = {"start": table.index[:-5:5], "end": table.index[5::5], "target": "NOx"}
    values = table["NOx"].groupby(pd.RangeIndex(720) // 5).mean()[:-1].to_numpy()
    pd.DataFrame(spans | {"value": values}).to_csv(folder / "lab.csv", index=False)
    reference("--withdraw", 1)
    reference(folder / "lab.csv")
    in_process("train", site.config, folder / "process.csv", "--network", "linear")
    assert load_bundle(folder / "new").manifest.targets[0].mean == pytest.approx(values[:115].mean(), abs=0.1)
    in_process("backtest", site.config, folder / "process.csv", "--out", out)
    estimated = pd.read_csv(out / "estimates.csv")["value"]
    assert abs(estimated[-100:].to_numpy() - table["NOx"][-100:]).mean() < table["NOx"].std() / 2


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ((), "Give one of"),
        (("--factor", "1.1", "--target", "NOx"), "needs --from, --reason"),
        (
            ("--factor", "15", "--target", "NOx", "--from", format_time(START + MINUTE), "--reason", "x"),
            "1.15",
        ),
        (("--confirm", "1"), "no result or factor 1"),
    ],
)
def test_a_wrong_command_is_refused(tmp_path, arguments, words):
    (tmp_path / "plant.toml").write_text(unit())
    with pytest.raises(UserError, match=words):
        in_process("reference", tmp_path / "plant.toml", *arguments)

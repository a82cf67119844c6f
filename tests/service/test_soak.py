"""Kills, outages of the broker and 60 days of running. With SOAK=1 they are long, and print their figures."""

import random
import re
import signal
import time
from pathlib import Path
from statistics import median

import pandas as pd
import pytest

from tests.commands import call
from tests.rabbitmq import RabbitMQ
from tests.service.oracle import assert_equals_backtest, from_influx, from_mqtt
from tests.service.site import MARKER, SOAK, dropped, in_process

KILLS = 100 if SOAK else 5
OUTAGES = 8  # restarts and freezes in turn
SECONDS_A_KILL = 3 if SOAK else 1.5  # roughly; it only sets the replay's speed


@pytest.fixture(scope="module")
def boiler(tmp_path_factory):
    """The synthetic boiler, 31 tags at 30 s: its unit with a bundle, and the 30 days after the training."""
    folder = tmp_path_factory.mktemp("boiler")
    call("softsensor-sim", "generate", "boiler", "--days", 34, "--out", folder)
    table = pd.read_csv(folder / "history.csv", index_col="time").iloc[4 * 2880 :]
    arguments = "--until", table.index[0], "--network", "linear"
    in_process("train", folder / "plant.toml", folder / "history.csv", *arguments)
    units = "[units" + (folder / "plant.toml").read_text().split("[units", 1)[1]
    return units.replace('"bundles/', f'"{folder}/bundles/').replace('/#"', f'/#", "{MARKER}"'), table


@pytest.fixture(params=["mosquitto", "rabbitmq"] if SOAK else ["mosquitto"])
def plant(bare_site, request):
    """A site with InfluxDB and one unit, some days of that unit's history, and their backtest."""
    site = bare_site
    if request.param == "rabbitmq":
        site.use_broker(site.enter_context(RabbitMQ(site.folder, settings="mqtt.prefetch = 1000")))
    else:
        site.open_broker()
    influx, mqtt = site.open_influx(), 'timeout = "5s"'
    if not SOAK:
        trained = request.getfixturevalue("trained")
        site.configure(trained.unit(), mqtt, influx)
        return site, influx, "a", 0.5, trained.history, trained.results
    units, table = request.getfixturevalue("boiler")
    days, history, results = 4, site.folder / "days.csv", site.folder / "results"
    table.iloc[: days * 2880].to_csv(history)
    site.configure(units, mqtt, influx)
    in_process("backtest", site.config, history, "--out", results)
    return site, influx, "boiler", days, history, results


def compared_with_backtest(plant, daemon):
    site, influx, name, _, _, results = plant
    site.drain(daemon, ("mqtt", "influxdb"), patience=900)
    found = assert_equals_backtest(from_mqtt(site.client, f"softsensor/{name}/"), results)
    assert_equals_backtest(from_influx(influx), results, nulls_arrive=False)
    assert found["estimate"][0] > 600 and "Traceback" not in daemon.log
    alarms = {entry["name"] for entry in daemon.events("Alarm")}
    assert not alarms & {"broker", "instance", "rejected", "samples_lost", "subscription"}
    records = [message for message in site.client.messages if f"/{name}/" in message[0]]
    return (
        f"{len(set(records))} records, {len(records) - len(set(records))} sent again; "
        f"rows and largest difference {found}"
    )


def test_kills_at_random_moments_leave_every_record_as_in_the_backtest(plant):
    site, _, _, days, history, _ = plant
    daemon, dice, restarts = site.run(), random.Random(1), []
    speed = days * 86_400 / (KILLS * SECONDS_A_KILL)
    finish = site.replay([history], "--per-tag", "--topic-prefix", "", "--speed", str(speed))
    daemon.wait_until(lambda: daemon.status()["counters"]["samples"])
    for kill in range(KILLS):
        daemon.kill()
        started, starts = time.monotonic(), len(daemon.events("Started"))
        daemon.start(wait=False)
        if kill % 5 == 3:  # in the middle of its recovery
            time.sleep(restarts[-1] * dice.uniform(0.7, 1))
            continue
        daemon.wait_until(lambda starts=starts: len(daemon.events("Started")) > starts)
        restarts.append(time.monotonic() - started)
        if kill % 2:  # otherwise while it is catching up
            daemon.wait_until(daemon.is_ready)
        time.sleep(dice.uniform(0, 0.7) ** 2)
    finish()
    verdict = compared_with_backtest(plant, daemon)
    repeats = sum(entry["reason"] == "repeated" for entry in daemon.events("Dropped"))
    print(
        f"\n{KILLS} kills on {type(site.broker).__name__}: {verdict}; "
        f"{repeats} starts were given stored samples again; "
        f"restart median {pd.Series(restarts).median():.1f} s, longest {max(restarts):.1f} s"
    )


@pytest.mark.skipif(not SOAK, reason="part of `make soak`")
def test_outages_of_the_broker_leave_every_record_as_in_the_backtest(plant):
    site, _, _, days, history, _ = plant
    daemon, dice = site.run(), random.Random(1)
    finish = site.replay([history], "--topic-prefix", "", "--speed", str(days * 86_400 / (OUTAGES * 15)))
    daemon.wait_until(lambda: daemon.status()["counters"]["samples"])
    for outage in range(OUTAGES):
        time.sleep(dice.uniform(0, 2))
        losses = len(daemon.events("Lost the broker"))
        if outage % 2:
            site.broker.send(signal.SIGSTOP)
            daemon.wait_until(lambda losses=losses: len(daemon.events("Lost the broker")) > losses)
            site.broker.send(signal.SIGCONT)
        else:
            site.broker.stop()
            site.broker.start()
            site.client.wait_for_new_connection()
        daemon.wait_until(daemon.is_ready)
    finish()
    print(f"\n{OUTAGES} outages of {type(site.broker).__name__}: {compared_with_backtest(plant, daemon)}")


@pytest.mark.skipif(not SOAK, reason="part of `make soak`")
def test_memory_stays_flat_and_only_the_history_grows_over_60_simulated_days(site, boiler):
    units, table = boiler
    site.configure(units, influx=site.open_influx())
    daemon, history, memory, disk = site.run(), site.folder / "day.csv", {}, {}
    table = pd.concat([table, table])
    table.index = pd.date_range(table.index[0], periods=len(table), freq="30s", name="time")
    for day in range(1, 61):
        table.iloc[(day - 1) * 2880 : day * 2880].to_csv(history)
        site.replay([history], "--topic-prefix", "", "--speed", "20000")()
        site.drain(daemon, ("mqtt", "influxdb"))
        site.client.messages.clear()
        status = Path(f"/proc/{daemon.process.pid}/status").read_text()
        memory[day] = int(re.search(r"VmRSS:\s*(\d+)", status)[1]) / 1000
        disk[day] = sum(path.stat().st_size for path in (site.folder / "state").iterdir()) / 1e6
    print(
        "\n" + pd.DataFrame({"memory, MB": memory, "state, MB": disk}).round(1).rename_axis("day").to_string()
    )
    assert dropped(daemon).keys() == {"own_output"}
    # Memory settles in the first two weeks, and single days swing by 10 MB with the allocator's reserve.
    settled, last = (median(memory[day] for day in days) for days in (range(16, 31), range(46, 61)))
    assert last < 1.03 * settled
    # The history is meant to grow, by under half a megabyte a day. Records that stayed would add over two.
    assert (disk[60] - disk[20]) / 40 < 0.5

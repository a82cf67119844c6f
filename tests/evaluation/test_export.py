import pandas as pd

from softsensor.domain.durations import HOUR, MINUTE, format_time
from tests.service.site import START, Site, scans, unit
from tests.service.units.in_process import SETTINGS, Running, plant


def test_export_writes_what_the_running_daemon_published(command, tmp_path):
    """Synthetic NOx averages 129.5, 130.5 and 131.5; a late reading then revises the first hour."""
    with Site(tmp_path) as site:
        site.open_broker().configure(unit() + 'limits = { "1h" = 131 }\n')
        daemon = site.run()
        site.send(daemon, scans(0, 9) + scans(11, 185))
        site.send(daemon, scans(10, 10) + scans(186, 190))
        assert "its 1h limit of 131" in site.alarm("limit_exceeded_1h/NOx")
        command("export", site.config, "--out", "all")
        span = "--from", format_time(START + HOUR), "--until", format_time(START + 2 * HOUR)
        command("export", site.config, *span, "--out", "hour")
        published = {
            kind: site.client.records(f"softsensor/a/{kind}/#") for kind in ("average", "outlook", "alarm")
        }
    for kind, records in published.items():
        written = pd.read_csv(tmp_path / f"all/{kind}s.csv")
        expected = pd.DataFrame(records)[written.columns].drop_duplicates(ignore_index=True)
        pd.testing.assert_frame_equal(written.fillna(-1), expected.fillna(-1), check_dtype=False)
    first_hour = (
        pd.read_csv(tmp_path / "all/averages.csv").query("tag == 'NOx'").groupby("time").last().iloc[0]
    )
    assert (first_hour["value"], first_hour["revision"]) == (129.5, 1)
    times = pd.read_csv(tmp_path / "hour/outlooks.csv")["time"]
    assert times.tolist() == [format_time(START + minute * MINUTE) for minute in range(60, 120)]
    assert "is not after" in command(
        "export", site.config, "--from", span[3], "--until", span[1], "--out", "x", refused=True
    )


def test_a_removed_unit_is_exported_in_the_time_zone_that_it_had(command, tmp_path):
    running = Running(tmp_path / "state", 'timezone = "Asia/Tokyo"\n' + SETTINGS)
    running.feed(plant(130))
    running.store.close()
    (tmp_path / "plant.toml").write_text('[units.b]\ntopics = "#"\nstep = "1m"\ntargets.CO = {}\n')
    in_tokyo = format_time(START + (9 + 1) * HOUR).removesuffix("Z")
    command("export", "plant.toml", "--unit", "a", "--from", in_tokyo, "--out", "old")
    assert set(pd.read_csv(tmp_path / "old/averages.csv")["time"]) == {format_time(START + HOUR)}
    assert "but stored: a." in command("export", "plant.toml", "--unit", "c", "--out", "x", refused=True)

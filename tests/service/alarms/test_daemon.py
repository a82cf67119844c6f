"""`ack`, `check` and a real daemon, with real SMTP and HTTP servers. Synthetic data."""

import pandas as pd

from tests.commands import call, refusal
from tests.service.alarms.receivers import SECRET, Mailbox, Webhook, channel
from tests.service.site import in_process, patched, scans, unit, whole_hours

EXCEEDED = "limit_exceeded_1h/NOx"
LIMITED = unit() + "limits = { 1h = 100 }\n"
QUICK = """
from softsensor.service import daemon
from softsensor.service.notifications import notifier
notifier._GATHER, notifier._FIRST_WAIT, daemon._LONGEST_DISCONNECTION = 0.2, 0.01, {}
"""


def test_channels_that_fail_or_hang_hold_up_nothing_and_lose_nothing(site):
    mail, failing, hanging = (site.enter_context(each) for each in (Mailbox(), Webhook(500), Webhook(None)))
    critical = 'severity = "critical"'
    channels = channel("failing", failing.url, critical) + channel("hanging", hanging.url, critical)
    site.configure(LIMITED + channel("mail", mail.url) + channels)
    daemon = site.run(launcher=patched(QUICK.format(300)))
    site.send(daemon, scans(0, 70))
    daemon.wait_until(lambda: hanging.requests and any("'failing'" in own["plain"] for own in mail.messages))
    assert "500" in site.alarm("notification")
    site.send(daemon, scans(71, 125))
    assert site.hours() == whole_hours(2)
    assert daemon.stop() == 0 and not failing.messages + hanging.messages
    failing.status = hanging.status = 200
    daemon.start().wait_until(lambda: failing.messages and hanging.messages)
    assert [own["type"] for own in failing.messages if EXCEEDED in own["message"]] == ["failure"]
    daemon.wait_until(lambda: any("period from 2025-03-03 01:00" in own["plain"] for own in mail.messages))
    assert [own["to"] for own in mail.messages if EXCEEDED in own["plain"]] == [["shift@plant.example"]] * 2
    site.drain(daemon)
    assert site.alarm("notification") is False
    assert SECRET not in daemon.log + daemon.get("/status")[1] + daemon.get("/live")[1] + str(mail.messages)


def test_ack_with_and_without_the_daemon_ends_the_repeats_and_is_in_the_history(site):
    hook, influx = site.enter_context(Webhook()), site.open_influx()
    site.configure(LIMITED + unit("b") + channel("hook", hook.url, 'repeat = "1s"'), influx=influx)
    daemon = site.run(launcher=patched(QUICK.format(300)))
    site.send(daemon, scans(0, 70))
    daemon.wait_until(lambda: any("still not acknowledged" in own["title"] for own in hook.messages))
    assert f"Did you mean '{EXCEEDED}'" in refusal("softsensor", "ack", site.config, "limit_exceeded_1h")
    said = call("softsensor", "ack", site.config, EXCEEDED, "--note", '=1, "é"', "--by", "Shift B").stdout
    assert "acknowledged by Shift B (" in said and daemon.events("Acknowledged")[0]["note"] == '=1, "é"'
    daemon.kill()
    assert said.partition(": ")[2] in call("softsensor", "ack", site.config).stdout
    assert "shelved until" in call("softsensor", "ack", site.config, EXCEEDED, "--shelve", "8h").stdout
    site.drain(daemon.start(), ("mqtt", "influxdb"))
    published = {
        own["action"]: own for own in site.client.records(f"softsensor/a/acknowledgement/{EXCEEDED}")
    }
    (alarm,) = site.client.records(f"softsensor/a/alarm/{EXCEEDED}")
    assert (published["acknowledged"]["raised"], alarm["severity"]) == (alarm["time"], "critical")
    assert [row["note"] for row in influx.query("SELECT * FROM acknowledgement")] == ['=1, "é"', ""]
    in_process("export", site.config, "--unit", "a", "--out", site.folder / "out")
    rows = pd.read_csv(site.folder / "out/acknowledgements.csv", parse_dates=["time", "until"])
    assert rows["action"].tolist() == ["acknowledged", "shelved"] and rows["note"][0] == '\'=1, "é"'
    assert rows["until"][1] - rows["time"][1] == pd.Timedelta("8h")


def test_a_replay_tells_only_the_channel_that_it_is_given_and_a_lost_broker_is_told(site):
    drill, live = site.enter_context(Webhook()), site.enter_context(Webhook())
    site.configure(LIMITED + channel("drill", drill.url) + channel("live", live.url))
    daemon = site.run("--replay", "--notify", "drill", launcher=patched(QUICK.format(3)))
    site.send(daemon, [(f"replay/{topic}", scan) for topic, scan in scans(0, 70)])
    daemon.wait_until(lambda: any(EXCEEDED in own["message"] for own in drill.messages))
    site.broker.stop()
    daemon.wait_until(lambda: "Critical: disconnected in a" in drill.messages[-1]["title"])
    assert all(own["title"].startswith("[softsensor] Replay: ") for own in drill.messages)
    assert not live.requests


def test_check_sends_a_test_only_when_asked_and_a_bad_url_stops_the_start(site):
    mail, refusing = site.enter_context(Mailbox()), site.enter_context(Webhook(401))
    title = '[web]\ntitle = "Öfen <b>\\nBcc: x@plant.example"\n'
    site.configure(title + unit() + channel("mail", mail.url) + channel("hook", refusing.url))
    assert "test message was accepted" in call("softsensor", "check", site.config, "--notify", "mail").stdout
    assert [(own["title"], own["to"]) for own in mail.messages] == [
        ("[Öfen <b> Bcc: x@plant.example] Test", ["shift@plant.example"])
    ]
    assert not refusing.requests
    site.configure(unit() + channel("hook", refusing.url))
    said = refusal("softsensor", "check", site.config, "--notify", "hook")
    assert "channel hook" in said and "401" in said and SECRET not in said
    site.configure(unit() + channel("hook", f"jason://{SECRET}"))
    said = refusal("softsensor", "run", site.config)
    assert "notify.hook.url: Apprise cannot use" in said and SECRET not in said

import re
from collections import Counter
from contextlib import ExitStack

import kubernetes_validate
import pytest
import yaml

from softsensor.config.settings import load_settings
from softsensor.domain.durations import HOUR, format_time
from tests.deploy.files import DEPLOY, moved, run
from tests.servers import Client, Daemon, InfluxDB, Mosquitto, wait_until
from tests.service.site import START, scans
from tests.tools import tool


@pytest.fixture(scope="module")
def objects():
    return list(yaml.safe_load_all(run(tool("kustomize"), "build", DEPLOY / "kubernetes")))


def of_kind(objects, kind):
    return [each for each in objects if each["kind"] == kind]


def test_objects_fit_kubernetes_schemas(objects):
    assert Counter(each["kind"] for each in objects) == {
        "ConfigMap": 1,
        "Service": 1,
        "StatefulSet": 2,
        "CronJob": 2,
    }
    for each in objects:
        kubernetes_validate.validate(each, "1.33", strict=True)
    misspelt = yaml.safe_load(
        yaml.safe_dump(of_kind(objects, "StatefulSet")[0]).replace("livenessProbe", "livenesProbe")
    )
    with pytest.raises(kubernetes_validate.ValidationError):
        kubernetes_validate.validate(misspelt, "1.33", strict=True)


def test_each_group_selects_its_own_pod_and_finds_its_files(objects):
    groups, [config] = of_kind(objects, "StatefulSet"), of_kind(objects, "ConfigMap")
    for group in groups:
        selector, pod = group["spec"]["selector"]["matchLabels"], group["spec"]["template"]["spec"]
        labels = [each["spec"]["template"]["metadata"]["labels"] for each in groups]
        assert sum(selector.items() <= each.items() for each in labels) == 1
        volumes = {each["name"]: each for each in pod["volumes"]}
        volumes |= {each["metadata"]["name"]: each for each in group["spec"]["volumeClaimTemplates"]}
        mounts = {each["mountPath"]: volumes[each["name"]] for each in pod["containers"][0]["volumeMounts"]}
        assert mounts["/etc/softsensor"]["configMap"]["name"] == config["metadata"]["name"]
        assert "secret" in mounts["/run/secrets/softsensor"]
        assert "accessModes" in mounts["/var/lib/softsensor"]["spec"]


def test_each_retraining_job_has_its_groups_units_node_and_state(objects):
    [config] = of_kind(objects, "ConfigMap")
    for group, job in zip(of_kind(objects, "StatefulSet"), of_kind(objects, "CronJob"), strict=True):
        pod, own = f"{group['metadata']['name']}-0", job["spec"]["jobTemplate"]["spec"]["template"]["spec"]
        assert own["containers"][0]["args"] == group["spec"]["template"]["spec"]["containers"][0]["args"]
        [beside] = own["affinity"]["podAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]
        assert [*beside["labelSelector"]["matchLabels"].values()] == [pod]
        volumes = {each["name"]: each for each in own["volumes"]}
        assert volumes["state"]["persistentVolumeClaim"]["claimName"] == f"state-{pod}"
        assert volumes["config"]["configMap"]["name"] == config["metadata"]["name"]


def as_daemon(group, config):
    """The pod's command and environment, with a state folder of its own."""
    pod = group["spec"]["template"]
    [container] = pod["spec"]["containers"]
    assert container["command"] == ["softsensor", "run", "/etc/softsensor/plant.toml"]
    env = {"SOFTSENSOR_STATE_DIR": str(config.with_name(group["metadata"]["name"]))}
    for variable in container["env"]:
        label = re.fullmatch(r"metadata\.labels\['(.+)'\]", variable["valueFrom"]["fieldRef"]["fieldPath"])[1]
        env[variable["name"]] = pod["metadata"]["labels"][label]
    probes = [container[f"{kind}Probe"]["httpGet"]["path"] for kind in ("startup", "liveness", "readiness")]
    return Daemon(config, *container["args"], env=env), probes


def test_two_groups_on_one_broker_neither_evict_each_other_nor_double_a_record(objects, tmp_path):
    with ExitStack() as stack:
        broker, influx = stack.enter_context(Mosquitto(tmp_path)), stack.enter_context(InfluxDB(tmp_path))
        client = stack.enter_context(Client(broker, "softsensor/#"))
        places = {
            "mqtts://broker.plant.example": broker.url,
            'https://influx.plant.example:8086"': f'{influx.url}"\napi = "v1"',
            "/run/secrets/softsensor": tmp_path,
        }
        config = tmp_path / "plant.toml"
        config.write_text(moved(of_kind(objects, "ConfigMap")[0]["data"]["plant.toml"], places))
        for secret in ("mqtt-password", "influxdb-token"):
            (tmp_path / secret).write_text("not:checked")
        units, daemons = list(load_settings(config).units), []
        for group in of_kind(objects, "StatefulSet"):
            daemon, probes = as_daemon(group, config)
            daemons.append(stack.enter_context(daemon))
            assert [daemon.get(path)[0] for path in probes] == [200] * 3
        north, south = daemons
        assert sorted(name for daemon in daemons for name in daemon.status()["units"]) == units

        def send(first, last):
            client.publish_all([scan for name in units for scan in scans(first, last, name)])

        def averages(name):
            records = client.records(f"softsensor/{name}/average/1h/NOx")
            return [(each["time"], round(each["value"], 6)) for each in records if each["coverage"] == 1]

        def wait_for_hours(count):
            wait_until(lambda: all(len(averages(name)) >= count for name in units))
            wait_until(lambda: not any(q["records"] for d in daemons for q in d.status()["outbox"].values()))

        send(0, 70)
        wait_for_hours(1)
        assert south.stop() == 0
        send(71, 130)  # the broker keeps south's share for it
        south.start()
        send(131, 190)
        wait_for_hours(3)

        expected = [(format_time(START + hour * HOUR), 129.5 + hour) for hour in range(3)]
        for name in units:
            assert averages(name) == expected
            where = f"unit = '{name}' AND \"tag\" = 'NOx' AND period = '1h' AND coverage = 1"
            stored = influx.query(f"SELECT value FROM average WHERE {where}")
            assert [(format_time(row["time"]), round(row["value"], 6)) for row in stored] == expected
        records = Counter(message for message in client.messages if "/status/" not in message[0])
        assert len(records) > 3 * 180
        assert set(records.values()) == {1}
        assert [daemon.status()["counters"]["connections"] for daemon in daemons] == [1, 1]
        assert not north.events("Lost the broker") + south.events("Lost the broker")
        assert [body for topic, body in client.messages if topic == "softsensor/status/north"] == [b"online"]

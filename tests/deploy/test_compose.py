import re
import stat
import tomllib
from pathlib import Path

import yaml

from tests.commands import call
from tests.deploy.files import DEPLOY, run
from tests.tools import tool


def mounts(service):
    return {each["target"]: each["source"] for each in service["volumes"]}


def test_there_is_no_default_password(services, compose_folder, tmp_path):
    secrets = (compose_folder / ".env").read_text().splitlines()
    values = {line.partition("=")[2] for line in secrets}
    assert len(values) == len(secrets) == 4
    assert min(map(len, values)) >= 32
    for service in services.values():
        for key, value in service["environment"].items():
            assert value in values or not re.search("PASSWORD|TOKEN", key)
    for line in secrets:
        (fewer := tmp_path / "env").write_text("\n".join(set(secrets) - {line}))
        files = "--file", DEPLOY / "compose/compose.yaml", "--env-file", fewer
        assert "new-secrets.sh" in call(tool("docker-compose"), *files, "config", status=1, env={}).stderr


def test_secrets_are_private_and_never_replaced(compose_folder):
    before = (path := compose_folder / ".env").read_text()
    run("sh", compose_folder / "new-secrets.sh")
    assert path.read_text() == before
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_ports_are_on_loopback_images_pinned_and_files_there(services):
    assert services.keys() == {"mosquitto", "influxdb", "grafana", "daemon", "replay"}
    assert [port["host_ip"] for each in services.values() for port in each.get("ports", ())] == [
        "127.0.0.1"
    ] * 4
    for service in services.values():
        if build := service.get("build"):
            assert Path(build["context"], build["dockerfile"]).is_file()
        else:
            assert re.fullmatch(r".+:\d+\.\d+\.\d+", service["image"])
        for volume in service["volumes"]:
            assert volume["type"] == "volume" or (Path(volume["source"]).exists() and volume["read_only"])


def test_daemon_database_and_grafana_agree(services):
    influx, grafana = services["influxdb"]["environment"], services["grafana"]["environment"]
    bucket, org, token = (influx[f"DOCKER_INFLUXDB_INIT_{key}"] for key in ("BUCKET", "ORG", "ADMIN_TOKEN"))
    written = tomllib.loads(Path(mounts(services["daemon"])["/etc/softsensor/plant.toml"]).read_text())
    assert written["influxdb"] == {"url": "http://influxdb:8086", "org": org, "bucket": bucket}
    assert services["daemon"]["environment"]["SOFTSENSOR_INFLUXDB__TOKEN"] == token

    def provisioned(kind):
        [path] = Path(mounts(services["grafana"])[f"/etc/grafana/provisioning/{kind}"]).iterdir()
        return yaml.safe_load(re.sub(r"\$(\w+)", lambda name: grafana[name[1]], path.read_text()))

    [source], [provider] = provisioned("datasources")["datasources"], provisioned("dashboards")["providers"]
    assert (source["url"], source["jsonData"]["dbName"]) == (written["influxdb"]["url"], bucket)
    assert source["secureJsonData"]["httpHeaderValue1"] == f"Token {token}"
    folder, _, home = grafana["GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH"].rpartition("/")
    assert folder == provider["options"]["path"]
    assert Path(mounts(services["grafana"])[folder], home).is_file()

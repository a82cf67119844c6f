import json
import shutil

import pytest

from tests.deploy.files import DEPLOY, run
from tests.tools import tool


@pytest.fixture(scope="session")
def compose_folder(tmp_path_factory):
    """A copy of deploy/compose with new secrets, so that the user's own are neither read nor touched."""
    folder = tmp_path_factory.mktemp("compose") / "compose"
    shutil.copytree(DEPLOY / "compose", folder, ignore=shutil.ignore_patterns(".env"))
    run("sh", folder / "new-secrets.sh")
    return folder


@pytest.fixture(scope="session")
def services(compose_folder):
    """As Compose itself reads them."""
    files = "--file", DEPLOY / "compose/compose.yaml", "--env-file", compose_folder / ".env"
    return json.loads(run(tool("docker-compose"), *files, "config", "--format", "json", env={}))["services"]

"""Follows the Dockerfile without a container engine, with its paths moved into a scratch folder."""

import json
import os
import shlex
import shutil
import sys
from pathlib import Path

from tests.deploy.files import DEPLOY, moved, run
from tests.tools import ROOT


def stages():
    """Each stage's instructions, as (word, rest)."""
    found = []
    for line in (DEPLOY / "container/Dockerfile").read_text().replace("\\\n", "").splitlines():
        word, _, rest = line.partition(" ")
        if word == "FROM":
            found.append([])
        if word.isupper():
            found[-1].append((word, rest))
    return found


def outside_the_checkout():
    """An environment in which only what was installed can be imported."""
    own = ("PYTHON", "SOFTSENSOR_", "VIRTUAL_ENV")
    kept = {key: value for key, value in os.environ.items() if not key.startswith(own)}
    return kept | {"PIP_COMPILE": "0"}  # compiling every module would take most of the time


class Image:
    def __init__(self, folder):
        self.folder, self.source, self.bin = folder, folder / "src", folder / "opt/softsensor/bin"
        self.places = {
            path: f"{folder}{path}" for path in ("/opt/softsensor", "/var/lib/softsensor", "/etc/softsensor")
        }
        _, self._build, final = stages()
        self.final = {word: moved(rest, self.places) for word, rest in final}

    def build(self):
        ignore = (ROOT / ".dockerignore").read_text().splitlines()
        self.source.mkdir()
        env = outside_the_checkout() | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
        for word, rest in self._build:
            if word == "COPY":
                *sources, target = shlex.split(rest)
                for source in sources:
                    assert f"!{source}" in ignore
                    if (ROOT / source).is_dir():
                        caches = shutil.ignore_patterns("__pycache__")
                        shutil.copytree(ROOT / source, self.source / target, ignore=caches)
                    else:
                        shutil.copy(ROOT / source, self.source / target)
            elif word == "RUN":
                run("sh", "-c", moved(rest, self.places), cwd=self.source, env=env)
            else:
                assert word in ("FROM", "WORKDIR"), f"this test cannot follow {word}"
        [self.wheel] = (Path(shutil.move(each, self.folder)) for each in self.source.glob("dist/*.whl"))
        shutil.rmtree(self.source)  # the last stage does not have it
        return self

    @property
    def env(self):
        pairs = shlex.split(self.final["ENV"].replace("$PATH", shlex.quote(os.environ["PATH"])))
        return dict(pair.split("=", 1) for pair in pairs)

    @property
    def command(self):
        return json.loads(self.final["ENTRYPOINT"]) + json.loads(self.final["CMD"])

    @property
    def health_check(self):
        return json.loads(self.final["HEALTHCHECK"].partition(" CMD ")[2])

    def pip(self, *arguments):
        return run(self.bin / "pip", *arguments, cwd=self.folder, env=outside_the_checkout())

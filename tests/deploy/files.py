"""What the tests of deploy/ share."""

import re

from tests.commands import call
from tests.tools import ROOT

DEPLOY = ROOT / "deploy"


def run(*command, **options):
    """The output of a program outside the virtual environment."""
    return call("/usr/bin/env", *command, **options).stdout


def moved(text, places):
    """With each of a deployment's paths and addresses replaced by the test's own."""
    return re.sub("|".join(map(re.escape, places)), lambda old: str(places[old[0]]), text)

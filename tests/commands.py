"""The installed programs, called as a user calls them."""

import subprocess
import sys
from pathlib import Path

BIN = Path(sys.executable).parent


def call(program, *arguments, status=0, **options):
    done = subprocess.run([BIN / program, *map(str, arguments)], capture_output=True, text=True, **options)
    assert done.returncode == status, done.stdout + done.stderr
    return done


def refusal(program, *arguments, **options):
    """The one message that a user's mistake earns."""
    message = call(program, *arguments, status=2, **options).stderr
    assert "Traceback" not in message
    assert message.count("Error:") == 1, message
    return message

#!/bin/sh
# Pins the image's packages to the versions that the tests ran with, those in .venv.
set -eu
cd "$(dirname "$0")/../.."
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
.venv/bin/pip freeze --exclude-editable >"$scratch/tested"
.venv/bin/pip install --quiet --dry-run --ignore-installed --constraint "$scratch/tested" --report "$scratch/report" .
.venv/bin/python - "$scratch/report" >deploy/container/constraints.txt <<'PYTHON'
import json, sys

needed = [each["metadata"] for each in json.load(open(sys.argv[1]))["install"] if not each["requested"]]
print("# Written by pin.sh.", *sorted(f"{each['name']}=={each['version']}".lower() for each in needed), sep="\n")
PYTHON

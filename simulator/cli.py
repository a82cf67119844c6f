"""The `softsensor-sim` program."""

from simulator.commands.demo import demo
from simulator.commands.generate import generate
from simulator.commands.replay import replay
from softsensor.cli.shell import new_app, run_app

app = new_app("Replays of plant history, synthetic plants and a demo for softsensor.")
for command in (demo, generate, replay):
    app.command()(command)


def main() -> None:
    run_app(app)

import pytest

from softsensor.config.settings import load_settings
from softsensor.domain.errors import UserError

SMALLEST = '[units.Line1]\ntopics = ["plant/#"]\nstep = "30s"\n{unit}\n[units.Line1.targets.NOx]\n{target}\n'


@pytest.fixture
def load(tmp_path):
    def load(top="", unit="", target="", encoding="utf-8"):
        text = top + "\n" + SMALLEST.format(unit=unit, target=target)
        (tmp_path / "plant.toml").write_text(text, encoding=encoding, newline="\r\n")
        return load_settings(tmp_path / "plant.toml")

    return load


def test_topics_step_and_one_target_are_enough(load, tmp_path):
    settings = load(unit='bundle = "bundles/one"', encoding="utf-8-sig")
    assert (settings.state_dir, settings.influxdb) == (tmp_path / "state", None)
    assert settings.units["Line1"].bundle == tmp_path / "bundles/one"
    assert settings.units["Line1"].spec().tag("NOx").max_age == 90_000


def test_a_tilde_that_names_no_account_is_part_of_the_name(load, tmp_path):
    assert load(top='state_dir = "~old state"').state_dir == tmp_path / "~old state"


def test_the_environment_overrides_the_file(load, monkeypatch):
    monkeypatch.setenv("SOFTSENSOR_MQTT__PREFIX", "works")
    monkeypatch.setenv("SOFTSENSOR_UNITS__LINE1__HORIZON", "12")
    settings = load(top='[mqtt]\nprefix = "file"\ninstance = "two"')
    assert (settings.mqtt.prefix, settings.mqtt.instance) == ("works", "two")
    assert settings.units["Line1"].horizon == 12


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        ({"top": "[mqt]"}, ["unknown key mqt", "Did you mean 'mqtt'?"]),
        ({"target": 'dely = "2m"'}, ["units.Line1.targets.NOx.dely", "Did you mean 'delay'?"]),
        ({"target": "delay = 120"}, ["delay", "'120'", '"30s"']),
        ({"target": 'invalid_when = ["__import__(1)"]'}, ["invalid_when", "not a condition"]),
        ({"target": 'limits = { "2h" = 3 }'}, ["'2h'", "1h"]),
        ({"target": "range = [5, 1]"}, ["range", "lower bound first"]),
        ({"unit": 'timezone = "Europe/Berlim"'}, ["timezone", "Europe/Berlin"]),
        ({"unit": 'timezone = "CEST"'}, ["such as 'Europe/Berlin'"]),
        ({"unit": "horizon = 0"}, ["horizon = 0", "1"]),
        ({"unit": 'inputs = ["NOx"]'}, ["'NOx'", "Remove it from inputs"]),
        ({"unit": 'training.exclude = [["2025-02-01", "2025-01-01"]]'}, ["exclude", "earlier time first"]),
        ({"unit": "horizon ="}, ["not valid TOML", "line 5"]),
        ({"encoding": "utf-16"}, ["UTF-8"]),
    ],
)
def test_a_mistake_is_named_with_its_remedy(load, mistake, words):
    with pytest.raises(UserError) as caught:
        load(**mistake)
    assert [word for word in ["plant.toml", *words] if word not in str(caught.value)] == []

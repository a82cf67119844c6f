"""A model comes and goes without a bump, whatever else happens meanwhile. The plant is synthetic."""

import shutil

import numpy as np
import pytest
from msgspec.structs import replace

from softsensor.bundle.folder import load_bundle, write_bundle
from softsensor.config.settings import load_settings
from softsensor.domain.durations import MINUTE, to_datetime, to_time
from softsensor.domain.errors import UserError
from softsensor.domain.marks import Mark, Signature
from softsensor.reporting.core.build import build
from softsensor.reporting.sources import from_state
from softsensor.service.units import marks
from softsensor.service.units.past_changes import PastChanges
from tests.engine.rig import assert_same
from tests.service.models.conftest import CONFIG, NOW, scans, truth
from tests.service.units.in_process import BUNDLE, at


def next_steps(site, first=NOW, count=12):
    site.records.clear()
    site.feed(scans(first, first + count), batch=1)
    return site.of_kind("estimate")


def errors(estimates):
    return np.array([abs(own.value - truth((to_time(own.time) - at(0)) / MINUTE)) for own in estimates])


def test_a_rollback_goes_on_as_if_the_model_had_never_left(copy, retrained):
    """Cold, the old model would be 35 too low."""
    stayed, swapped = copy("stayed"), copy("swapped")
    swapped.swap(retrained.new)
    promoted = next_steps(swapped, count=40)
    assert {own.bundle_id for own in promoted} == {retrained.new} and errors(promoted).max() < 0.6
    assert not [alarm for alarm in swapped.of_kind("alarm") if alarm.active]
    next_steps(stayed, count=40)
    assert retrained.old in swapped.command("model", "rollback", "--reason", "a doubt")
    assert_same(next_steps(swapped, NOW + 40), next_steps(stayed, NOW + 40))
    listed = swapped.command("model", "list")
    assert "served after 2025-03-03T14:58:00Z until 2025-03-03T15:38:00Z, by tester" in listed
    assert ": rollback: a doubt" in listed and ": new burners" in listed
    with pytest.raises(UserError, match="no earlier model"):
        swapped.command("model", "rollback")


@pytest.mark.parametrize("how", ["reload", "restart"])
def test_a_new_bundle_in_the_configuration_is_swapped_in_like_a_promoted_one(copy, retrained, how):
    promoted, site = copy("promoted"), copy()
    promoted.swap(retrained.new)
    shutil.rmtree(site.folder / "bundle")
    shutil.copytree(site.folder / "out/bundle", site.folder / "bundle")
    site.reload() if how == "reload" else (site.kill(), site.start())
    assert_same(next_steps(site), next_steps(promoted))
    site.command("model", "rollback")  # its folder has gone
    site.reload()
    assert site.unit.recipe.bundle_id == retrained.old


def test_a_promoted_model_outlasts_the_old_bundle_and_refuses_other_settings(copy, retrained):
    site = copy()
    site.swap(retrained.new)
    site.config.write_text(CONFIG.replace('bundle = "bundle"', ""))
    site.reload()
    assert site.unit.recipe.bundle_id == retrained.new
    site.config.write_text(site.config.read_text().replace('"2m"', '"3m"'))
    with pytest.raises(UserError, match=f"model {retrained.new}: .*delay"):
        site.reload()


def test_a_kill_at_any_point_of_a_swap_leaves_one_model_and_the_swap_goes_on(copy, retrained):
    for slices in range(4):
        site = copy(str(slices))
        site.order(retrained.new)
        for _ in range(slices):
            with site.hub.outbox.transaction():
                site.unit.rework(0)
        site.unit.rework(np.inf)  # the swap is made, and never committed
        site.kill()
        site.start()
        assert [len(own.terms) for own in site.unit.models.register.models] == [1, 1]
        assert {own.bundle_id for own in next_steps(site, count=3)} == {retrained.new}


def test_the_old_model_serves_until_the_new_one_has_caught_up(copy, retrained):
    site, served = copy(), []
    site.feed(scans(NOW, NOW + 500))
    site.order(retrained.new)
    for minute in range(NOW + 500, NOW + 510):
        served += next_steps(site, minute, 1)
        with site.hub.outbox.transaction():
            site.unit.rework(0)
    ids = [own.bundle_id for own in served]
    assert len(ids) == 10 and ids == sorted(ids, key=[retrained.old, retrained.new].index)
    assert (ids[1], ids[-1]) == (retrained.old, retrained.new) and errors(served).max() < 1.5


def test_a_mark_across_a_swap_equals_having_known_at_the_time(copy, retrained):
    late, timely, rows = copy("late"), copy("timely"), scans(NOW, NOW + 130)
    for _, values in rows[20:70]:
        values["NOx"] += 9
    mark = Mark("a", "NOx", at(NOW + 20), at(NOW + 70), False, Signature("tester", 0, "a test"))
    for site in (timely, late):
        if site is timely:
            marks.apply(mark, site.unit, site.hub.store)
        site.feed(rows[:45])
        site.swap(retrained.new)
        site.feed(rows[45:])
    marks.apply(mark, late.unit, late.hub.store)
    late.settle()
    one, other = (
        {own.time: (own.value, own.filled) for own in site.of_kind("average") if own.tag == "NOx"}
        for site in (late, timely)
    )
    assert len(one) >= 2 and one == {time: pytest.approx(own) for time, own in other.items()}
    assert_same(next_steps(late, NOW + 130), next_steps(timely, NOW + 130))


def test_a_shadow_is_scored_on_the_same_readings_and_changes_nothing(copy, retrained):
    shadowed, alone, promoted = copy("shadowed"), copy("alone"), copy("promoted")
    alone.command("model", "discard")
    promoted.swap(retrained.new)
    for site in (shadowed, alone, promoted):
        site.settle()
        next_steps(site, count=30)
    assert_same(shadowed.records, alone.records)
    score = shadowed.unit.models.shadow.scores["NOx"]
    assert (score.readings, alone.unit.models.shadow) == (28, None)
    for rolling, site in ((score.incumbent, alone), (score.candidate, promoted)):
        misses = [abs(own.measured - own.estimate) for own in site.of_kind("residual")[2:]]
        assert rolling.error == pytest.approx(np.mean(misses))
    shadowed.kill()
    shadowed.start()
    shadowed.settle()
    assert shadowed.unit.models.shadow.scores["NOx"] == score


def test_a_failing_shadow_costs_the_incumbent_nothing(copy, monkeypatch):
    site = copy()
    site.settle()
    monkeypatch.setattr(site.unit.models.shadow.engine, "feed", lambda _: 1 / 0)
    assert len(next_steps(site)) == 12
    assert "cannot run" in site.unit.alarms.active["retraining"].message
    assert (site.unit.models.register.candidate, site.hub.rework()) == (None, False)


def test_a_damaged_stored_model_gives_way_to_the_configured_one(copy, retrained):
    site = copy()
    site.swap(retrained.new)
    with site.hub.outbox.transaction():
        site.hub.store.db.execute("UPDATE notes SET body = x'00' WHERE key = ?", (f"bundle/{retrained.new}",))
    site.kill()
    site.start()
    assert {own.bundle_id for own in next_steps(site)} == {retrained.old}
    assert "damaged" in site.unit.alarms.active["retraining"].message


def test_a_revised_average_is_filled_by_the_model_of_its_time_however_many_came_since(copy, retrained):
    stayed, site, bundle = copy("stayed"), copy(), load_bundle(BUNDLE)
    site.config.write_text(CONFIG.replace("[units.a]", "[units.a]\nretraining.keep = 4"))
    graphs = [(BUNDLE / f"{name}.onnx").read_bytes() for name in ("estimator", "forecaster")]
    for number in range(4):
        manifest = replace(bundle.manifest, notes=[str(number)])
        write_bundle(site.folder / "bundle", manifest, *graphs, bundle.learned)
        site.reload()
        site.settle()
    mark, filled = Mark("a", "NOx", at(780), at(840), False, Signature("tester", 0, "a test")), []
    for own in (stayed, site):
        marks.apply(mark, own.unit, own.hub.store)
        own.settle()
        (hour,) = (each for each in own.of_kind("average") if to_time(each.time) == at(780))
        assert (hour.value, hour.estimated_share) == (None, 1)
        filled.append(hour.filled)
    assert filled[1] == pytest.approx(filled[0])
    assert filled[1] == pytest.approx(truth(np.arange(778, 838)).mean(), rel=0.05)


def test_only_so_many_models_are_kept(copy, retrained):
    site, bundle = copy(), load_bundle(BUNDLE)
    site.config.write_text(CONFIG.replace("[units.a]", "[units.a]\nretraining.keep = 4"))
    graphs, ids = [(BUNDLE / f"{name}.onnx").read_bytes() for name in ("estimator", "forecaster")], []
    for number in range(5):
        manifest = replace(bundle.manifest, notes=[str(number)])
        ids.append(write_bundle(site.folder / "bundle", manifest, *graphs, bundle.learned).id)
        site.reload()
    kept = [retrained.old, retrained.new, *ids[3:]]  # only the first has served within the history
    assert [own.id for own in site.unit.models.register.models] == kept
    assert sorted(site.hub.store.note_keys("bundle/")) == sorted(kept)


def test_a_report_names_each_model_for_its_time_even_once_it_has_left_the_list(copy, retrained):
    site = copy()
    site.feed(scans(NOW, NOW + 30))
    site.swap(retrained.new)
    swapped = site.unit.engine.newest_step
    site.feed(scans(NOW + 30, NOW + 150))
    with site.hub.outbox.transaction():
        del site.unit.models.register.models[0]
        site.unit.models.save()
    settings = load_settings(site.config)
    old, new = build(from_state(settings.state_dir, *settings.pick_one(None), None, None)).models
    assert (old.bundle_id, new.bundle_id) == (retrained.old, retrained.new)
    assert old.start < old.until == to_datetime(swapped) == new.start < new.until


def test_a_change_is_explained_by_the_model_that_served_then(copy, retrained):
    site = copy()
    site.swap(retrained.new)
    values = {to_time(own.time): own.value for own in next_steps(site, count=40)}
    site.unit.checkpoint()

    def explain(first, last):
        work = PastChanges("a", site.unit.recipe, site.unit.past.history, site.hub.outbox).explain(
            at(first), at(last)
        )
        with pytest.raises(StopIteration) as done:
            while True:
                next(work)
        return done.value.value[0]

    after, before = explain(NOW - 20, NOW + 30), explain(NOW - 50, NOW - 10)
    assert to_time(after.since) == min(values)
    assert after.change == values[at(NOW + 30)] - values[min(values)]
    # The old model has no `steam`, and must not ascribe its effect to another input.
    for found, known in ((after, truth), (before, lambda minute: 8 * np.sin(minute / 9))):
        first, last = (known((to_time(time) - at(0)) / MINUTE) for time in (found.since, found.time))
        assert sum(own.amount for own in found.contributions) == pytest.approx(last - first, abs=1.5)
    with pytest.raises(UserError, match="model was changed"):
        explain(NOW - 100, NOW + 30)

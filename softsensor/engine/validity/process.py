"""Whether the process explains what a reading does, from a profile of the tags before the doubt began."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from softsensor.domain.samples import Bools, Floats
from softsensor.engine.state.schema import Profile
from softsensor.engine.tables.arrays import last_where, mean_of

_FEWEST = 12  # steps with a reading
_DRIVES = 0.5  # the correlation from which a tag explains the gas


def profile_of(table: Floats, gas: Floats, process: Bools) -> Profile:
    """From [steps, tags] and the target's readings in those steps. Only `process` tags can explain it."""
    if len(gas) < _FEWEST:
        return Profile()
    known = ~np.isnan(table)
    count = known.sum(axis=0)
    # Short runs of wild values must not pass for usual.
    smooth = _tenths(np.sort(sliding_window_view(table, 5, axis=0), axis=2)[..., 2])
    plain = _tenths(table)
    low, high = np.where(smooth[1] - smooth[0] < (plain[1] - plain[0]) / 3, smooth, plain)
    table = table.clip(2 * low - high, np.where(high > low, 2 * high - low, high))  # against junk
    own, other = (np.where(known, each, 0) for each in (table, gas[:, None]))
    own, other = ((each - mean_of(each.sum(axis=0), count)) * known for each in (own, other))
    spread, size = (np.sqrt(mean_of((each**2).sum(axis=0), count)) for each in (own, other))
    spread = np.where(process & (count >= _FEWEST), spread * (high > low), np.nan)
    correlation = np.nan_to_num(mean_of((own * other).sum(axis=0), count * spread * size))
    found = Profile(low, high, spread, correlation * (np.abs(correlation) >= _DRIVES))
    moved = np.append(True, np.abs(np.diff(gas)) > 1e-9 * np.abs(gas[1:]))
    if moved.sum() >= _FEWEST and (spread > 0).any():
        rests = last_where(moved)
        found.unanswered = float(np.bincount(rests, moved_on(found, table - table[rests])).max())
    return found


def stopped(profile: Profile, levels: Floats) -> Bools:
    return (np.abs(levels) < 0.05 * profile.high) & (profile.low >= -0.05 * profile.high)


def departed(profile: Profile, levels: Floats) -> Bools:
    """Tags far from usual, or stopped."""
    low, high = profile.low, profile.high
    reach = np.maximum(1.5 * (high - low), 0.02 * np.abs(high))
    return (levels < low - reach) | (levels > high + reach) | stopped(profile, levels)


def any_changed(profile: Profile, levels: Floats) -> bool:
    return bool((departed(profile, levels) & ~np.isnan(profile.spread)).any())


def plant_changed(profile: Profile, levels: Floats) -> bool:
    """Most process tags have departed."""
    moving = (profile.spread > 0) & ~np.isnan(levels)
    return bool(2 * (departed(profile, levels) & moving).sum() > moving.sum())


def explains(profile: Profile, levels: Floats, stopped_only: bool = False) -> bool:
    """Most have, or most of those that the gas moves with. To explain its absence, these must have
    stopped, or have risen if the gas falls with them."""
    changed = departed(profile, levels)
    if stopped_only:
        changed = np.where(
            profile.correlation > 0, stopped(profile, levels), changed & (levels > profile.high)
        )
    weights = profile.correlation**4 * ~np.isnan(levels)
    return plant_changed(profile, levels) or bool(weights @ changed > 0.6 * weights.sum())


def is_idle(profile: Profile, levels: Floats) -> bool:
    """A tag that the gas rises with has stopped; where none is known, one that usually keeps off zero."""
    steady = (profile.spread > 0) & (profile.low > profile.high / 5)
    return bool(
        (stopped(profile, levels) & (profile.correlation > 0 if profile.correlation.any() else steady)).any()
    )


def suggested(profile: Profile, levels: Floats) -> float:
    """A number that the gas usually rises with."""
    return float(np.nan_to_num(mean_of(levels - profile.low, profile.spread)) @ profile.correlation)


def moved_on(profile: Profile, changes: Floats, upwards: bool = False) -> Bools:
    """For each row of the tags' changes: whether a live reading would have changed too, or have risen."""
    scores = np.nan_to_num(mean_of(changes, profile.spread)).clip(-2, 2)
    if (weights := profile.correlation**3).any():
        expected = scores @ weights / np.abs(weights).sum()
        return np.asarray((expected if upwards else np.abs(expected)) > 0.5)
    moving = np.count_nonzero(profile.spread > 0)
    return np.asarray((2 * (np.abs(scores) > 0.5).sum(axis=-1) >= max(moving, 1)) & (not upwards))


def _tenths(table: Floats) -> Floats:
    """[2, tags]: the lowest and highest tenth begin here."""
    count = (~np.isnan(table)).sum(axis=0)
    found = np.take_along_axis(np.sort(table, axis=0), (np.array([[0.1], [0.9]]) * count).astype(int), 0)
    return np.where(count >= _FEWEST, found, np.nan)

// The chosen unit: its alarms, gases and tags.

import { alarmList } from "./alarms.js";
import { fill, html } from "./dom.js";
import { gasCard } from "./gas.js";
import { DAY, HOUR, MINUTE, SECOND, count, duration, number, when } from "./words.js";

const SPANS = [MINUTE, 5 * MINUTE, 15 * MINUTE, HOUR, 3 * HOUR, 6 * HOUR, 12 * HOUR, DAY, 3 * DAY, 7 * DAY];
const [FEWEST_STEPS, USUAL_STEPS] = [24, 150];
const HEALTH = { ok: "good", clock: "warn", alarm: "warn", "bad quality": "warn", stale: "bad", "never heard": "bad" };

// `view` has the room for a card, the span that was chosen and where the pointer is.
export function showUnit(unit, view) {
  const spans = SPANS.filter(
    (span) => span >= FEWEST_STEPS * unit.step && span <= unit.steps_kept * unit.step,
  );
  const span = spans.includes(view.span)
    ? view.span
    : spans.findLast((each) => each <= USUAL_STEPS * unit.step);
  const facts = [
    unit.newest != null && `${when(unit.newest, unit.timezone, "full")} ${unit.timezone}`,
    `step ${duration(unit.step)}`,
    unit.model ? `model ${unit.model}` : "no model: readings only",
    unit.warming_up && `${unit.warming_up} is warming up`,
    unit.shadow && `candidate ${unit.shadow.bundle_id} in its shadow`,
    unit.collecting && collecting(unit.collecting),
  ];
  const buttons = spans.map((each) =>
    html("button", { "data-span": each, "aria-pressed": each === span }, duration(each)),
  );
  const cards = unit.gases.map((gas) =>
    gasCard(unit, gas, { ...view, span, pointer: view.pointer?.gas === gas.name ? view.pointer.x : null }),
  );
  fill(
    "unit",
    html(
      "div.head",
      html("h1", unit.name),
      html("span.note", facts.filter(Boolean).join(" · ")),
      html("div.spans", buttons),
    ),
    alarmList(unit),
    html(unit.stale ? "div.gases.stale" : "div.gases", cards),
  );
  showTags(unit);
}

const collecting = ({ readings, needed }) =>
  readings < needed
    ? `${readings} of ${needed} readings for a first model`
    : "enough history for softsensor model retrain";

// Under two seconds, an offset is the time in transit.
function stamps(offset, shift) {
  if (Math.abs(offset ?? 0) < 2 * SECOND) return "";
  const side = offset > 0 ? "ahead" : "behind";
  return `stamps ${duration(Math.abs(offset))} ${side}${shift ? ", corrected" : ""}`;
}

function showTags({ tags, dropped }) {
  const row = ({ name, label, use, value, uom, age, health, offset, shift }) =>
    html(
      "li",
      html(
        "span.name",
        label,
        html("small", [label !== name && name, use, stamps(offset, shift)].filter(Boolean).join(" · ")),
      ),
      html("span.value", number(value), uom && html("small", uom)),
      html("span.note", age == null ? "–" : `${duration(age)} ago`),
      html(`span.health.${HEALTH[health]}`, health),
    );
  const drops = Object.entries(dropped).map(([reason, amount]) => `${amount.toLocaleString("en")} ${reason}`);
  fill(
    "tag-counts",
    Object.entries(tags.counts).map(([health, amount]) =>
      html(`span.chip.${HEALTH[health]}`, `${amount} ${health}`),
    ),
  );
  fill(
    "tag-rows",
    html("ul", tags.rows.map(row)),
    !tags.matching && html("p.note", "No tag has such a name, label or source."),
    tags.matching > tags.rows.length &&
      html(
        "p.note",
        `The first ${tags.rows.length} of ${count(tags.matching, "tag")}. Search to see the others.`,
      ),
    drops.length && html("p.note", `Dropped since the daemon started: ${drops.join(", ")}.`),
  );
}

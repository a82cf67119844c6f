// A unit in the list: all that is wrong with it, and each gas's present value.

import { address } from "./address.js";
import { html } from "./dom.js";
import { allLimits, atRisk, instruction, limitChips } from "./limits.js";
import { CONDITIONS, chip, count, number } from "./words.js";

const TONES = ["bad", "warn", "idle", "good"]; // worst first

// Words and tones, worst first. None hides another, and "OK" stands only alone.
export function states({ alarms, critical, absent, stale, lag, gases }) {
  const alarmed = alarms.length && [
    [count(alarms.length, "alarm"), critical ? "bad" : "warn"],
  ];
  const present = stale
    ? [lag == null ? ["No data yet", "warn"] : ["Not current", "bad"]]
    : [
        ...gases.flatMap(limitChips),
        ...absent.map(({ label, heard }) => [`${label} ${heard ? "silent" : "never heard"}`, "warn"]),
        ...gases.flatMap((gas) => gas.conditions.map((condition) => CONDITIONS[condition])),
      ];
  const all = [...new Map([...present, ...(alarmed || [])])];
  return all.length ? all.sort((a, b) => TONES.indexOf(a[1]) - TONES.indexOf(b[1])) : [["OK", "good"]];
}

export function tile(unit, shown) {
  const chips = states(unit);
  const advice = unit.gases.flatMap((gas) =>
    allLimits(gas).filter(atRisk).map((limit) => html("p.hold", instruction(unit, gas, limit))),
  );
  return html(
    `a.card.tile${unit.stale ? ".stale" : ""}`,
    {
      href: address({ unit: unit.name, ...(unit.name !== shown && { tags: "" }) }),
      "aria-current": unit.name === shown,
    },
    html("div.head", html("b", unit.name), chips.map(chip)),
    html("div.values", unit.gases.map(value)),
    !unit.stale && advice,
  );
}

function value({ label, uom, estimate, reading }) {
  const kind = estimate?.value != null ? "estimate" : reading != null ? "reading" : "none";
  return html(
    `div.${kind}`,
    html("span", label),
    html("b", number(estimate?.value ?? reading)),
    html("small", kind === "none" ? "no value" : [uom, kind].filter(Boolean).join(" ")),
  );
}

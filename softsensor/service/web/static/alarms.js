// A unit's alarm list, under notices of what else keeps its values from being true.

import { html } from "./dom.js";
import { handling, shelvedOnly } from "./handling.js";
import { allLimits, atRisk, exceedances, instruction } from "./limits.js";
import { SEVERITIES, count, duration, when } from "./words.js";

const FEW = 4;
const CONSEQUENCES = {
  target: "This gas has no readings.",
  flag: "Readings during a calibration are taken for emissions.",
  convert: "Readings cannot be converted, so they do not count.",
  rate: "The mass or the rate in lb/MMBtu cannot be worked out.",
  running: "The unit counts as running even when it is off.",
};

export function alarmList(unit) {
  const limits = unit.gases.flatMap((gas) => allLimits(gas).map((limit) => [gas, limit]));
  const about = ({ name }) => limits.find(([, limit]) => limit.alarms.includes(name));
  const alarms = unit.alarms.toSorted((a, b) => !about(a) - !about(b));
  const rows = [
    staleness(unit),
    ...unit.absent.map(absence),
    ...alarms.map((each) => alarm(unit, each, about(each) && present(unit, each, ...about(each)))),
    ...shelvedOnly(unit),
  ].filter(Boolean);
  return html(
    rows.length > FEW ? "div.alarms.many" : "div.alarms",
    html("h2", rows.length > FEW && `${count(alarms.length, "alarm")}. Scroll the list to see all.`),
    html("div", rows.length ? rows : html("p.calm", "No active alarms")),
  );
}

const notice = (tone, heading, text) => html(`div.alarm.${tone}`, html("b", heading), html("span", text));

function staleness({ stale, lag, topics }) {
  if (!stale) return null;
  return lag == null
    ? notice("warn", "No data yet", `Waiting for a first step of samples on ${topics.join(", ")}`)
    : notice("bad", "Not current", `The newest values are ${duration(Math.max(lag, 0))} old.`);
}

function absence({ name, label, heard, use, near }) {
  const tag = label === name ? `“${name}”` : `${label} (“${name}”)`;
  const remedy = near
    ? `“${near}” does arrive. If that is the same tag, correct the name in the configuration.`
    : `Check the gateway${heard ? "" : ", and the tag's name in the configuration"}.`;
  const fact = heard ? `${tag} no longer arrives.` : `No sample of ${tag} has ever arrived.`;
  return notice("warn", heard ? "Silent" : "Never heard", `${fact} ${CONSEQUENCES[use]} ${remedy}`);
}

// A message says what happened then. This says what holds now.
function present(unit, { name }, gas, limit) {
  const exceeded = name === limit.alarms[1];
  const ahead = !unit.stale && atRisk(limit) && (!exceeded || limit.verdict === "lost");
  const said = !exceeded && limit.exceeded && limit.verdict === "lost";
  const lines = [ahead && !said && instruction(unit, gas, limit), exceeded && exceedances(unit, gas, limit)];
  const advice = !exceeded && !unit.stale && gas.advice[limit.period];
  return [
    lines.filter(Boolean).map((line) => html("strong.now", line)),
    advice && html("p.advice", html("strong", `Advice at ${when(advice.time, unit.timezone, "minute")}: `), advice.message),
  ];
}

function alarm(unit, { name, message, time, severity }, now) {
  const since = `since ${when(time, unit.timezone, "day")} ${when(time, unit.timezone, "minute")}`;
  const [heading, tone] = SEVERITIES[severity];
  return html(
    `div.alarm.${tone}`,
    { "data-alarm": name },
    html("b", heading),
    html("span", now, message, handling(unit, name, time)),
    html("small", html("div", name), html("div", since)),
  );
}

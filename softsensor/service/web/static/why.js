// Asks the daemon why the estimates have changed, and shows the shares that add up to each change.

import { byId, fill, html } from "./dom.js";
import { DAY, MINUTE, amount, count, number, when } from "./words.js";

const PATIENCE = 5 * MINUTE;
const NAMED = 6; // inputs; the others are summed

let shown, asked;

export function showWhy(unit) {
  byId("why").hidden = !unit?.model;
  if (unit?.name !== shown?.name) {
    asked?.abort();
    byId("why-form").reset();
    fill("why-answer");
    fill("why-zone", unit?.timezone);
  }
  shown = unit;
}

async function ask(times) {
  const unit = shown;
  const own = (asked = new AbortController());
  const signal = AbortSignal.any([own.signal, AbortSignal.timeout(PATIENCE)]);
  fill("why-answer", html("p.note", "Working it out…"));
  byId("why-fields").disabled = true;
  const reply = await fetch(`why?${new URLSearchParams([["unit", unit.name], ...times])}`, { signal })
    .then((each) => (each.ok ? each.json() : each.text()))
    .catch(() => "The daemon did not answer.");
  byId("why-fields").disabled = false;
  if (own.signal.aborted) return;
  fill("why-answer", typeof reply === "string" ? html("p.alarm.warn", reply) : reply.map((each) => answer(unit, each)));
}

function answer(unit, { target, since, time, value, change, drift, unexplained, contributions, uom, labels }) {
  const signed = (share) => (+number(share, value) ? `${share > 0 ? "+" : "−"}${number(Math.abs(share), value)}` : "0");
  const input = ({ tag, copies, amount, before, after }) => {
    const scale = Math.max(Math.abs(before), Math.abs(after));
    const move = `${number(before, scale)} → ${number(after, scale)}`;
    return [labels[tag], copies ? `${move}, with ${copies}` : move, amount];
  };
  const named = contributions.slice(0, NAMED).filter((each) => signed(each.amount) !== "0");
  const others = contributions.slice(named.length);
  const rows = [
    ...named.map(input),
    others.length && [count(others.length, named.length ? "other input" : "input"), "", others.reduce((sum, each) => sum + each.amount, 0)],
    ["Drift", "a lasting change at the same inputs", drift],
    ["Unexplained", "only the latest readings show it", unexplained],
  ].filter(Boolean);
  const widest = Math.max(...rows.map((each) => Math.abs(each[2])), Math.abs(value) / 100) || 1;
  const row = ([name, note, share], place) => {
    const [from, size] = [50 + (50 * Math.min(share, 0)) / widest, (50 * Math.abs(share)) / widest];
    const bar = html(place < rows.length - 2 ? "i.input" : "i");
    Object.assign(bar.style, { left: `${from}%`, width: `${size}%` });
    return html("li", html("span", name, html("small", note)), html("span.axis", bar), html("b", signed(share)));
  };
  const parts = unit.newest - new Date(since) < DAY / 2 ? "second" : "full";
  const moved = signed(change) === "0" ? "stayed level" : `${change > 0 ? "rose" : "fell"} by ${amount(number(Math.abs(change), value), uom)}`;
  const at = (level, moment) => `${number(level, value)} at ${when(moment, unit.timezone, parts)}`;
  return html(
    "div.shares",
    html("h3", `${labels[target]} ${moved}`),
    html("p.note", `The estimate went from ${at(value - change, since)} to ${at(value, time)}.`),
    html("ul", rows.map(row)),
  );
}

byId("why-hour").onclick = () => {
  byId("why-form").reset();
  ask([]);
};
byId("why-form").onsubmit = (event) => {
  event.preventDefault();
  ask([...new FormData(event.target)]);
};

// Shows what a table would make of some records, and stores nothing.

import { call, exactly, tablePath } from "./api.js";
import { remarks, toneOf } from "./append.js";
import { el, muted, notice } from "./dom.js";
import { count, plural } from "./format.js";
import { rowGrid } from "./rows.js";

/** The counts come as digits too, as the rows' numbers must. */
const countsOf = (reply) => JSON.parse(JSON.stringify({ ...reply, rows: null }));

export async function dryRun({ table, op }, { body, headers }) {
  const query = new URLSearchParams({ "dry-run": true, ...(op && { op }) });
  const whole = await call(`${tablePath(table)}/records?${query}`, { method: "POST", headers, body, reviver: exactly });
  const [reply, { rows }] = [countsOf(whole), whole];
  const fates = [
    `${plural(reply.accepted, "record")} would be accepted`,
    reply.rescued > 0 && `${count(reply.rescued)} of them with rescued values`,
    reply.filtered > 0 && `${count(reply.filtered)} would be filtered out`,
    reply.rejected > 0 && `${count(reply.rejected)} would be bad`,
  ];
  const columns = [...new Set(rows.flatMap(Object.keys))].map((name) => ({ name }));
  return el(
    "div",
    { class: "stack" },
    notice(toneOf(reply), `Nothing was stored. ${fates.filter(Boolean).join(", ")}.`, remarks(reply)),
    columns.length > 0 && rowGrid("Rows of the dry run", columns, rows),
    rows.length < reply.accepted && muted(`These are the first ${plural(rows.length, "row")}.`),
  );
}

// Posts records so that a second try is safe, and words the reply.

import { call, tablePath } from "./api.js";
import { el, list, muted, notice } from "./dom.js";
import { count, plural, tableLink } from "./format.js";
import { sampleOf } from "./records-format.js";

const MOST_WARNINGS = 10;
const UNCERTAIN =
  "The records may be stored. Sending the same ones again from this tab is safe while the table keeps their key, " +
  "which is an hour by default.";

/** Where the tab keeps the key of these records until Firn has confirmed them. Firn compares the whole bodies. */
async function keyName(table, body) {
  const hash = (await sampleOf(body)).reduce((sum, byte) => Math.imul(sum ^ byte, 0x01000193), 0);
  return `firn.unconfirmed ${table} ${body.size} ${hash}`;
}

export async function append(table, body, headers) {
  const name = await keyName(table, body);
  const key = sessionStorage.getItem(name) ?? crypto.getRandomValues(new Uint32Array(4)).join("-");
  sessionStorage.setItem(name, key);
  try {
    const request = { method: "POST", headers: { ...headers, "Idempotency-Key": key }, body };
    const reply = await call(`${tablePath(table)}/records`, request);
    sessionStorage.removeItem(name);
    return reply;
  } catch (error) {
    // The key may be spent on another body.
    if (error.status === 422) {
      sessionStorage.removeItem(name);
    }
    throw error.status < 500 ? error : Object.assign(error, { advice: UNCERTAIN });
  }
}

export function outcome({ table, accepted, rejected, rescued, duplicate, committed, addedColumns, warnings, errors }) {
  if (accepted + rejected === 0) {
    return notice("warn", "Found no records. CSV needs a header row and then at least one more.");
  }
  const verb = duplicate ? "An earlier try had stored" : committed ? "Stored" : "Acknowledged";
  return notice(
    rejected || warnings.length ? "warn" : "good",
    `${verb} ${plural(accepted, "row")} in `,
    tableLink(table),
    rejected ? `, and ${plural(rejected, "dead letter")}.` : ".",
    !committed && " The table is busy, so the batch waits in the journal for the next commit.",
    duplicate && " Nothing was stored twice.",
    rescued > 0 && ` Rescued values from ${plural(rescued, "row")}.`,
    addedColumns.length > 0 && el("p", {}, "New columns: ", el("code", {}, addedColumns.join(", "))),
    list([...warnings, ...errors.map(({ record, reason }) => `Record ${record}: ${reason}`)]),
    warnings.length === MOST_WARNINGS && muted(`Firn gives only the first ${MOST_WARNINGS} warnings.`),
    !duplicate &&
      rejected > errors.length &&
      muted(`These are the first ${errors.length} of ${count(rejected)} bad records.`),
  );
}

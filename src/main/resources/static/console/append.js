// Posts records so that a second try is safe, and words the reply.

import { call, tablePath } from "./api.js";
import { code, el, list, muted, notice } from "./dom.js";
import { count, plural, tableLink } from "./format.js";
import { sampleOf } from "./records-format.js";
import { isPlain, tally } from "./tally.js";

const MOST_WARNINGS = 10;
const UNCERTAIN =
  "The records may be stored. Sending the same ones again from this tab is safe while the table keeps their key, " +
  "which is an hour by default.";
const NOT_STORED = "The records were not stored. They are still in the box.";

function adviceFor({ status, message }) {
  if (status === 503 && message.includes("while it is paused")) {
    return NOT_STORED;
  }
  return status < 500 ? null : UNCERTAIN;
}

/** Where the tab keeps the key of these records until Firn has confirmed them. Firn compares the whole bodies. */
async function keyName({ table, op }, body) {
  const hash = (await sampleOf(body)).reduce((sum, byte) => Math.imul(sum ^ byte, 0x01000193), 0);
  return `firn.unconfirmed ${table} ${op} ${body.size} ${hash}`;
}

/** `to` is {table, op}, and only a table with a key has an `op`. */
export async function append(to, { body, headers }) {
  const name = await keyName(to, body);
  // Only the commit shows which records lose to a newer version.
  const query = to.op ? `?${new URLSearchParams({ op: to.op, wait: "commit" })}` : "";
  const key = sessionStorage.getItem(name) ?? crypto.getRandomValues(new Uint32Array(4)).join("-");
  sessionStorage.setItem(name, key);
  try {
    const request = { method: "POST", headers: { ...headers, "Idempotency-Key": key }, body };
    const reply = await call(`${tablePath(to.table)}/records${query}`, request);
    sessionStorage.removeItem(name);
    return reply;
  } catch (error) {
    // The key may be spent on another body.
    if (error.status === 422) {
      sessionStorage.removeItem(name);
    }
    throw Object.assign(error, { advice: adviceFor(error) });
  }
}

/** What a reply says about columns and single records. */
export const remarks = ({ rejected, duplicate, addedColumns, warnings, errors }) => [
  addedColumns.length > 0 && el("p", {}, "New columns: ", code(addedColumns.join(", "))),
  list([...warnings, ...errors.map(({ record, reason }) => `Record ${record}: ${reason}`)]),
  warnings.length === MOST_WARNINGS && muted(`Firn gives only the first ${MOST_WARNINGS} warnings.`),
  !duplicate &&
    rejected > errors.length &&
    muted(`These are the first ${errors.length} of ${count(rejected)} bad records.`),
];

export const toneOf = (reply) => (isPlain(reply) && reply.warnings.length === 0 ? "good" : "warn");

export function outcome(reply) {
  const { table, accepted, rejected, filtered, duplicate, committed } = reply;
  if (!(accepted || rejected || filtered || duplicate)) {
    return notice("warn", "Found no records. CSV needs a header row and then at least one more.");
  }
  const { stored, others } = tally(reply);
  return notice(
    toneOf(reply),
    duplicate
      ? `An earlier try had delivered ${plural(accepted, "record")} to `
      : `${committed ? "Stored" : "Acknowledged"} ${stored} in `,
    tableLink(table),
    rejected ? `, and ${plural(rejected, "dead letter")}.` : ".",
    others,
    !committed && " The table is busy, so the batch waits in the journal for the next commit.",
    duplicate && " Nothing was stored twice.",
    remarks(reply),
  );
}

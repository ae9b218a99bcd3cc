// The changes that a dead letter's reason advises. Each is {label, ask(), apply(answer)}, and `apply` gives {done, result}.

import { call } from "./api.js";
import { ON_MISMATCH } from "./columns.js";
import { askType, convert } from "./convert.js";
import { ask } from "./dialog.js";
import { muted, notice } from "./dom.js";

const EVOLUTION = "firn.schema.evolution";

function declaration(path, label, effect, json, outcome) {
  async function apply() {
    await call(path, { method: "PUT", json });
    return { done: true, result: notice("good", outcome) };
  }
  return { label, ask: () => ask(`${label}?`, "Change and replay", muted(effect)), apply };
}

function conversion(path, field, reason) {
  // The last match, as the reason first quotes the record's own text.
  const advised = reason
    .split(`declare ${field} as `)
    .slice(1)
    .at(-1)
    ?.match(/^(.+?) with "convert": true in /)?.[1];
  // Some advice describes a type and names none.
  const type = /^(\w+|decimal\(\d+, ?\d+\))$/.test(advised) ? advised : null;
  return (
    advised && {
      label: `Convert ${field}${type ? ` to ${type}` : ""}`,
      ask: () => askType(field, type, "Convert and replay"),
      apply: (answer) => convert(path, field, answer.type.trim()),
    }
  );
}

export function mendsFor(path, { field, reason }) {
  return [
    field && conversion(path, field, reason),
    reason.endsWith(`With ${ON_MISMATCH} set to adapt, such records are stored`) &&
      declaration(
        path,
        "Turn on adapt",
        "From now on, a value that does not fit widens its column, or is kept in _rescued.",
        { properties: { [ON_MISMATCH]: "adapt" } },
        `Set ${ON_MISMATCH} to adapt.`,
      ),
    reason.includes(`: it has no column, so declare one or set ${EVOLUTION} to add`) &&
      declaration(
        path,
        "Allow new columns",
        "From now on, any new field of a record becomes a column.",
        { properties: { [EVOLUTION]: "add" } },
        `Set ${EVOLUTION} to add.`,
      ),
    reason.startsWith(`Cannot store a record without a value for required column ${field}:`) &&
      declaration(
        path,
        `Make ${field} optional`,
        "Iceberg cannot make the column required again.",
        { columns: [{ name: field, required: false }] },
        `Made ${field} optional.`,
      ),
  ].filter(Boolean);
}

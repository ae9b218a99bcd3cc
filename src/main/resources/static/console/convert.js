// Converts a column, but first counts the values that would not fit.

import { call } from "./api.js";
import { ask } from "./dialog.js";
import { code, el, muted, notice } from "./dom.js";
import { count, plural } from "./format.js";

const TYPES = ["string", "long", "double", "decimal(18, 2)", "boolean", "date", "timestamptz", "map<string, string>"];

export function askType(name, suggested, verb = "Convert") {
  const attributes = { name: "type", list: "types", required: true, autocomplete: "off", spellcheck: "false" };
  const types = TYPES.map((value) => el("option", { value }));
  return ask(
    ["Convert ", code(name), "?"],
    verb,
    el(
      "label",
      {},
      "New type",
      el("input", { ...attributes, value: suggested }),
      el("datalist", { id: "types" }, types),
    ),
    muted(
      "This rewrites every data file. Firn first counts the values that would not fit, and asks again if any do not.",
    ),
  );
}

function askDespite(name, type, { checkedRows, misfits, complete }) {
  const rows = `${complete ? "the table's" : "the first"} ${plural(checkedRows, "row")}`;
  return ask(
    ["Convert ", code(name), " to ", code(type), "?"],
    "Convert anyway",
    notice(
      "warn",
      `${plural(misfits, "value")} in ${rows} will not fit.`,
      !complete && " There was no time to check the other rows.",
    ),
    muted("A value that does not fit becomes null, and is kept in _rescued."),
  );
}

/** Gives {done, result}. It is not done if the user has thought better of it, or if it goes on in the background. */
export async function convert(path, name, type) {
  const request = { method: "PUT", json: { columns: [{ name, type, convert: true }] } };
  const page = location.hash;
  const { dryRun } = await call(`${path}?dry-run=true`, request);
  const allFit = dryRun.complete && dryRun.misfits === 0;
  if (!allFit && !(page === location.hash && (await askDespite(name, type, dryRun)))) {
    return { done: false, result: muted(`Left ${name} as it is.`) };
  }
  await call(path, request);
  const { conversion } = await call(path);
  const result = notice(
    dryRun.misfits ? "warn" : "good",
    `${conversion ? "Began to convert" : "Converted"} ${name} to ${type}.`,
    dryRun.misfits > 0 && ` Values that do not fit are in _rescued: the check found ${count(dryRun.misfits)}.`,
    conversion && " Replay any dead letters once that is done.",
  );
  return { done: !conversion, result };
}

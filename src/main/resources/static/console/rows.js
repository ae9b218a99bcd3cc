import { call, exactly } from "./api.js";
import { el, grid, muted } from "./dom.js";
import { clip, plural } from "./format.js";

const MOST_ROWS = 50;
const NUMERIC = /^(int|long|float|double|decimal)/;

function cell(value) {
  if (value == null) {
    return el("span", { class: "null" }, "null");
  }
  const text = clip(typeof value === "string" ? value : JSON.stringify(value));
  return el("span", { class: "value", title: text.length > 40 ? text : null }, text);
}

/** Records under these columns, each {name, type}. */
export function rowGrid(label, columns, records) {
  const shown = columns.map(({ name, type }) => ({
    title: name,
    cell: (record) => cell(Object.hasOwn(record, name) ? record[name] : null),
    kind: NUMERIC.test(type) ? "data number" : "data",
  }));
  return grid(label, shown, records);
}

export async function newestRows(path, columns, flush) {
  const { records, truncated } = await call(`${path}/records?limit=${MOST_ROWS}&flush=${flush}`, { reviver: exactly });
  if (records.length === 0 && !truncated) {
    return muted("No rows yet.");
  }
  return [
    columns.length ? rowGrid("Newest rows", columns, records) : muted("The rows have no columns yet."),
    truncated && muted(`Stopped after ${plural(records.length, "row")}, as more would be too much to read.`),
    records.length === MOST_ROWS && muted(`Only the newest ${MOST_ROWS} rows are shown.`),
  ];
}

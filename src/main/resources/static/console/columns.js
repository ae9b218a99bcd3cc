import { call } from "./api.js";
import { askType, convert } from "./convert.js";
import { ask } from "./dialog.js";
import { action, code, el, grid, muted, notice, section, show, statusArea } from "./dom.js";
import { bytes } from "./format.js";

export const ON_MISMATCH = "firn.schema.on-mismatch";
const IGNORE_FIELDS = "firn.schema.ignore-fields";

const ignoredIn = ({ properties }) =>
  (properties[IGNORE_FIELDS] ?? "")
    .split(",")
    .map((pattern) => pattern.trim())
    .filter(Boolean);

const askToStore = (pattern) =>
  ask(
    ["Stop ignoring ", code(pattern), "?"],
    "Stop ignoring",
    muted("New records will be stored with this field. What was left out until now does not come back."),
  );

function askDrop(name) {
  const ignore = el("input", { name: "ignore", type: "checkbox" });
  return ask(
    ["Drop ", code(name), "?"],
    "Drop",
    muted("Queries lose its values. A record that has this field may add it again, as a new column."),
    // The property's patterns cannot spell these two characters.
    !/[,*]/.test(name) && el("label", { class: "inline" }, ignore, "Ignore this field in new records"),
  );
}

function layout({ key, partitionBy, sortBy }) {
  const terms = (label, names) => names.length > 0 && [`${label} `, code(names.join(", ")), ". "];
  return muted(
    terms("Key", key),
    terms("Partitioned by", partitionBy) || "Not partitioned. ",
    terms("Sorted by", sortBy),
  );
}

function progress({ columns, remainingBytes }) {
  const targets = columns.map(({ name, type }) => `${name} to ${type}`).join(", ");
  return notice("warn", `Converting ${targets}.`, remainingBytes > 0 && ` ${bytes(remainingBytes)} left to rewrite.`);
}

/** The section of a table's columns. If `writable`, it converts, drops and ignores them, and turns `adapt` on and off. */
export function columnsSection(path, writable, changed) {
  const status = statusArea();
  const content = el("div", { class: "stack" });
  let adapts = false;

  const declare = (json) => call(path, { method: "PUT", json }).finally(changed);

  /** The property as it is now, after this edit of its patterns. */
  async function ignoring(edit) {
    return { [IGNORE_FIELDS]: edit(ignoredIn(await call(path))).join(", ") || null };
  }

  async function drop(name, ignore) {
    const properties = ignore ? await ignoring((patterns) => [...new Set([...patterns, name])]) : {};
    await declare({ columns: [{ name, drop: true }], properties });
    return notice("good", `Dropped ${name}${ignore ? ", which is now ignored" : ""}.`);
  }

  async function stopIgnoring(pattern) {
    await declare({ properties: await ignoring((patterns) => patterns.filter((each) => each !== pattern)) });
    return notice("good", `No longer ignoring ${pattern}.`);
  }

  async function toggleAdapt() {
    const value = adapts ? "dead-letter" : "adapt";
    await declare({ properties: { [ON_MISMATCH]: value } });
    return notice("good", `Set ${ON_MISMATCH} to ${value}.`);
  }

  const button = (verb, name, question, job) =>
    action(verb, status, job, { class: "quiet", "aria-label": `${verb} ${name}`, ask: () => question(name) });
  const buttons = ({ name }) => [
    button(
      "Convert",
      name,
      askType,
      async ({ type }) => (await convert(path, name, type.trim()).finally(changed)).result,
    ),
    button("Drop", name, askDrop, ({ ignore }) => drop(name, ignore)),
  ];
  const ignoredColumns = [
    { title: "Ignored field", cell: code, kind: "wrap" },
    {
      title: "",
      cell: (pattern) => writable && button("Stop ignoring", pattern, askToStore, () => stopIgnoring(pattern)),
      kind: "number",
    },
  ];
  const adapt = writable && action("Turn on adapt", status, toggleAdapt, { id: "adapt" });

  function update(table) {
    adapts = table.properties[ON_MISMATCH] === "adapt";
    const shown = [
      { title: "Name", cell: ({ name }) => name, kind: "wrap" },
      {
        title: "Type",
        cell: ({ type, required, doc }) => [code([type, required && " not null"]), doc && muted(doc)],
        kind: "wrap",
      },
    ];
    if (writable) {
      show(adapt, `Turn ${adapts ? "off" : "on"} adapt`);
      shown.push({ title: "", cell: (column) => !table.key.includes(column.name) && buttons(column), kind: "number" });
    }
    const ignored = ignoredIn(table);
    const misfit = adapts ? "widens its column, or is kept in _rescued" : "makes a dead letter";
    show(
      content,
      layout(table),
      table.columns.length ? grid("Columns", shown, table.columns) : muted("No columns yet."),
      ignored.length > 0 && grid("Ignored fields", ignoredColumns, ignored),
      writable && muted(`A value that does not fit ${misfit}.`),
      table.conversion && progress(table.conversion),
    );
  }

  return { element: section("columns", "Columns", adapt, status, content), update };
}

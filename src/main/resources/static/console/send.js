import { call, tablePath } from "./api.js";
import { append, outcome } from "./append.js";
import { action, el, failure, muted, notice, section, show, statusArea } from "./dom.js";
import { dryRun } from "./dry-run.js";
import { options, recordFields } from "./record-fields.js";

const OPERATIONS = {
  "": "Choose…",
  upsert: "Upsert: replace the whole row",
  patch: "Patch: change the given fields",
  delete: "Delete the row",
};

/** The table's key. There is none if the table does not exist yet, or this token cannot see it. */
async function keyOf(table) {
  const { tables } = await call("v1/tables");
  return tables.includes(table) ? (await call(tablePath(table))).key : [];
}

/** A box to paste or drop records. Without a table, it asks for one. */
export function sendBox(table, refresh) {
  const name = el("input", {
    id: "send-table",
    value: table ?? "web.clicks",
    spellcheck: "false",
    input: () => update({ key: [] }),
  });
  const operation = el("select", { id: "send-op" }, options(OPERATIONS));
  const operationLabel = el("label", { class: "inline", hidden: true }, "Each record", operation);
  const status = statusArea();
  const fields = recordFields((error) => show(status, error && failure(error)));

  function update({ key }) {
    operationLabel.hidden = key.length === 0;
    if (operationLabel.hidden) {
      operation.value = "";
    }
  }

  function drop(event) {
    const files = event.dataTransfer.files;
    if (files.length) {
      event.preventDefault();
      show(status, files.length > 1 && notice("bad", "Cannot take several files: drop one at a time"));
    }
    if (files.length === 1) {
      fields.choose(files[0]);
    }
  }

  /** No operation is the default, as an upsert of a few fields would blank all others. */
  async function destination() {
    const target = name.value.trim();
    if (!target) {
      throw new Error("Cannot send yet: name a table");
    }
    if (!table) {
      update({ key: await keyOf(target) });
    }
    if (!operationLabel.hidden && !operation.value) {
      operation.focus();
      throw new Error(
        `Cannot send yet, as ${target} has a key: choose whether each record is an upsert, a patch or a delete`,
      );
    }
    return { table: target, op: operation.value };
  }

  /** Gives what `post` makes of the records in the box. */
  async function submit(post) {
    const records = await fields.take();
    try {
      return await post(await destination(), records);
    } catch (error) {
      if (records.body.name && error.status === 400 && error.message.includes("charset")) {
        throw new Error(`Cannot read ${records.body.name} in this charset: choose the one that it has under Charset`);
      }
      throw error;
    }
  }

  async function send(to, records) {
    try {
      const reply = await append(to, records);
      return [outcome(reply), !records.release() && muted("The box changed meanwhile, so it was not emptied.")];
    } finally {
      refresh();
    }
  }

  const button = (label, post, attributes) =>
    action(label, status, () => submit(post), { ...attributes, ask: fields.isFilled });
  const buttons = el(
    "div",
    { class: "inline" },
    button("Send", send, { id: "send-button", type: "submit", class: "primary" }),
    button("Dry run", dryRun, { id: "dry-run" }),
  );
  const form = el(
    "form",
    { class: "send", drop, dragover: (event) => event.preventDefault() },
    !table && el("label", {}, "Table", name),
    operationLabel,
    fields.paste,
    el("div", { class: "row" }, buttons, fields.choices),
  );
  return { element: section("send", "Send records", null, form, status), update };
}

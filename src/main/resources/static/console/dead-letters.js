import { call } from "./api.js";
import { ask } from "./dialog.js";
import { action, el, grid, muted, notice, section } from "./dom.js";
import { fileView } from "./file-view.js";
import { ago, clip, count, plural } from "./format.js";

const PAGE_LETTERS = 20;

const record = ({ text, payload }) => el("code", {}, clip(text ?? `Base64: ${payload}`));

/** The section of a table's dead letters, a page at a time. */
export function deadLetters(path, changed) {
  const status = el("div", { role: "status" });
  const view = fileView((_table, hurried) => read(hurried));
  // The `after` of each page up to the one that is shown, and of the one that follows.
  const starts = [0];
  let following = null;
  let waiting = 0;

  async function post(what, json) {
    try {
      return await call(`${path}/dead-letters/${what}`, { method: "POST", json });
    } finally {
      changed();
    }
  }

  async function replay() {
    starts.length = 1;
    const { accepted, rejected } = await post("replay");
    return notice(rejected ? "warn" : "good", `Stored ${plural(accepted, "row")}; ${count(rejected)} still bad.`);
  }

  async function discard(which) {
    const { discarded } = await post("discard", which);
    return notice("good", `Discarded ${plural(discarded, "dead letter")}.`);
  }

  const discardOne = (letter) =>
    action("Discard", status, () => discard({ ids: [letter.id] }), {
      class: "quiet",
      "aria-label": `Discard dead letter ${letter.id}`,
      ask: () =>
        ask("Discard this dead letter?", "Discard", record(letter), muted("It cannot be replayed afterwards.")),
    });

  const discardAll = action("Discard all", status, () => discard({ all: true }), {
    id: "discard",
    ask: () =>
      ask(
        `Discard ${plural(waiting, "dead letter")}?`,
        "Discard all",
        muted("Any that have arrived since go too. None can be replayed afterwards."),
      ),
  });

  function turn(step) {
    step();
    back.disabled = starts.length === 1;
    on.disabled = true;
    changed();
  }

  const back = el("button", { id: "letters-back", type: "button", click: () => turn(() => starts.pop()) }, "Previous");
  const on = el(
    "button",
    { id: "letters-on", type: "button", click: () => turn(() => starts.push(following)) },
    "Next",
  );
  const pager = el("div", { class: "row", hidden: true }, back, on);
  const buttons = el("div", { class: "row" }, action("Replay", status, replay, { id: "replay" }), discardAll);
  const columns = [
    { title: "Reason", cell: ({ reason }) => reason, kind: "wrap prose" },
    { title: "Record", cell: record, kind: "wrap prose" },
    { title: "Received", cell: ({ receivedAt, origin }) => [ago(receivedAt), muted(origin)] },
    { title: "", cell: discardOne, kind: "number" },
  ];

  async function read(flush) {
    const after = starts.at(-1);
    const {
      total,
      next,
      deadLetters: letters,
    } = await call(`${path}/dead-letters?limit=${PAGE_LETTERS}&after=${after}&flush=${flush}`);
    if (after !== starts.at(-1)) {
      return read(flush);
    }
    if (letters.length === 0 && next == null && starts.length > 1) {
      starts.pop();
      return read(flush);
    }
    [waiting, following] = [total, next];
    back.disabled = starts.length === 1;
    on.disabled = next == null;
    pager.hidden = back.disabled && on.disabled;
    buttons.hidden = total === 0;
    if (total === 0) {
      return muted("None. A record that cannot be stored waits here with its reason.");
    }
    const which = pager.hidden ? "" : ` Page ${starts.length} has ${letters.length}, oldest first.`;
    return [muted(`${plural(total, "record")} waiting.${which}`), grid("Dead letters", columns, letters)];
  }

  return { element: section("letters", "Dead letters", buttons, status, view.element, pager), update: view.update };
}

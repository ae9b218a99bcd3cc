import { call } from "./api.js";
import { ask } from "./dialog.js";
import { action, code, el, failure, focusRow, grid, muted, notice, section, statusArea } from "./dom.js";
import { fileView } from "./file-view.js";
import { ago, clip, count, plural } from "./format.js";
import { mendsFor } from "./mend.js";
import { isPlain, tally } from "./tally.js";

const PAGE_LETTERS = 20;

const record = ({ text, payload, operation }) => [
  operation && el("span", { class: "tag" }, operation),
  code(clip(text ?? `Base64: ${payload}`)),
];

/** The section of a table's dead letters, a page at a time. */
export function deadLetters(path, changed) {
  const status = statusArea();
  const view = fileView((_table, hurried) => read(hurried), moveFocus);
  // The row that gets the focus after the next read that the user has caused.
  let focusAt = null;
  let shownIds = [];
  // The `after` of each page up to the one that is shown, and of the one that follows.
  const starts = [0];
  let following = null;
  let waiting = 0;

  function moveFocus() {
    if (focusAt != null && !focusRow(view.element, focusAt)) {
      status.focus();
    }
    focusAt = null;
  }

  async function post(what, json) {
    try {
      return await call(`${path}/dead-letters/${what}`, { method: "POST", json });
    } finally {
      changed();
    }
  }

  async function replay() {
    starts.length = 1;
    const reply = await post("replay");
    const { stored, others } = tally(reply);
    return notice(isPlain(reply) ? "good" : "warn", `Stored ${stored}; ${count(reply.rejected)} still bad.`, others);
  }

  function mendButton(mend) {
    async function job(answer) {
      const { done, result } = await mend.apply(answer).finally(changed);
      status.focus();
      return [result, done && (await replay().catch(failure))];
    }
    return action(mend.label, status, job, { class: "mend", "aria-label": mend.label, ask: mend.ask });
  }

  const reason = (letter) => [letter.reason, el("div", { class: "mends" }, mendsFor(path, letter).map(mendButton))];

  async function discard(which) {
    const { discarded } = await post("discard", which);
    return notice("good", `Discarded ${plural(discarded, "dead letter")}.`);
  }

  function discardLetter(id) {
    focusAt = shownIds.indexOf(id);
    return discard({ ids: [id] });
  }

  const discardOne = (letter) =>
    action("Discard", status, () => discardLetter(letter.id), {
      class: "quiet",
      "aria-label": `Discard dead letter ${letter.id}`,
      ask: () =>
        ask(
          "Discard this dead letter?",
          "Discard",
          el("p", {}, record(letter)),
          muted("It cannot be replayed afterwards."),
        ),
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
    focusAt = 0;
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
    { title: "Reason", cell: reason, kind: "wrap prose" },
    { title: "Record", cell: record, kind: "wrap prose" },
    { title: "Received", cell: ({ receivedAt, origin }) => [ago(receivedAt), muted(origin)], kind: "origin" },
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
    [waiting, following, shownIds] = [total, next, letters.map(({ id }) => id)];
    back.disabled = starts.length === 1;
    on.disabled = next == null;
    pager.hidden = back.disabled && on.disabled;
    buttons.hidden = total === 0;
    if (total === 0) {
      return muted("None. A record that cannot be stored waits here with its reason.");
    }
    const which = pager.hidden ? "" : ` Page ${starts.length} has ${letters.length}, oldest first.`;
    return [
      muted(`${plural(total, "record")} waiting.${which}`),
      grid("Dead letters", columns, letters, { cards: true }),
    ];
  }

  return { element: section("letters", "Dead letters", buttons, status, view.element, pager), update: view.update };
}

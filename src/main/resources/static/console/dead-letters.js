import { call } from "./api.js";
import { action, el, grid, muted, notice, section } from "./dom.js";
import { ago, clip, count, plural } from "./format.js";

const MOST_LETTERS = 20;
const COLUMNS = [
  { title: "Reason", cell: ({ reason }) => reason, kind: "wrap prose" },
  {
    title: "Record",
    cell: ({ text, payload }) => el("code", {}, clip(text ?? `Base64: ${payload}`)),
    kind: "wrap prose",
  },
  { title: "Received", cell: ({ receivedAt, origin }) => [ago(receivedAt), muted(origin)] },
];

/** The section of a table's dead letters. `read` gives what belongs in `list`. */
export function deadLetters(path, changed) {
  const list = el("div", { class: "stack" });
  const status = el("div", { role: "status" });

  async function replay() {
    const { accepted, rejected } = await call(`${path}/dead-letters/replay`, { method: "POST" });
    await changed();
    return notice(rejected ? "warn" : "good", `Stored ${plural(accepted, "row")}; ${count(rejected)} still bad.`);
  }

  async function read() {
    const { total, deadLetters: letters } = await call(`${path}/dead-letters?limit=${MOST_LETTERS}`);
    if (total === 0) {
      return muted("None. A record that cannot be stored waits here with its reason.");
    }
    const which = total > letters.length ? ` These are the oldest ${letters.length}.` : "";
    return [muted(`${plural(total, "record")} waiting.${which}`), grid("Dead letters", COLUMNS, letters)];
  }

  const button = action("Replay", status, replay, { id: "replay" });
  return { element: section("letters", "Dead letters", button, status, list), list, read };
}

// How tables and routes are doing.

import { el, grid, list, muted, notice } from "./dom.js";
import { ago, bytes, count, duration, plural } from "./format.js";

const TONES = {
  ok: "good",
  running: "good",
  starting: "plain",
  copying: "plain",
  unreadable: "plain",
  "dead letters": "warn",
  paused: "warn",
  failing: "bad",
  stopped: "bad",
};
const MOST_ROUTES = 50;
const CLEARS_WITH_A_BATCH =
  "This clears when a batch is stored, or within seconds of mending a catalog or folder that Firn cannot use.";

const badge = (state) => el("span", { class: `state ${TONES[state]}` }, state);

/** A table that works is not shown as ok while records wait for a person. */
export const tableBadge = ({ status, deadLetters }) =>
  badge(status.state === "ok" && deadLetters > 0 ? "dead letters" : status.state);

const began = (since) => since && [" (began ", ago(since), ")"];

/** The cause of a state, for a row of a list. */
export const reasonOf = ({ reason, since }) =>
  reason && el("p", { class: "muted reason", title: reason }, since && ["Began ", ago(since), ". "], reason);

/** What is wrong with a table, if anything is. */
export const statusNotice = ({ state, reason, since }) =>
  state !== "ok" &&
  notice(
    TONES[state],
    `The table is ${state}`,
    began(since),
    ":",
    list(reason.split("\n")),
    /^(Commits|Table changes): /m.test(reason) && muted(CLEARS_WITH_A_BATCH),
  );

function progressOf({ rows, totalRows, files, totalFiles, bytes: done, totalBytes }) {
  const parts = [
    files != null && `${count(files)} of ${plural(totalFiles, "file")}`,
    rows != null && (totalRows > rows ? `${count(rows)} of about ${plural(totalRows, "row")}` : plural(rows, "row")),
    `${bytes(done)} of ${bytes(totalBytes)}`,
  ];
  const bar = totalBytes > 0 && el("progress", { value: done, max: totalBytes, "aria-label": "Progress" });
  return el("p", { class: "progress" }, bar, parts.filter(Boolean).join(", "));
}

function lagOf({ lagRecords, lagBytes, lagSeconds }) {
  const parts = [
    lagRecords != null && plural(lagRecords, "record"),
    lagBytes != null && bytes(lagBytes),
    lagSeconds > 0 && duration(lagSeconds),
  ];
  return parts.filter(Boolean).join(", ") || count(null);
}

const ROUTE_COLUMNS = [
  { title: "State", cell: ({ state }) => badge(state), kind: "lead" },
  {
    title: "Source",
    cell: (route) => [
      `${route.topic} (${route.source})`,
      route.progress && progressOf(route.progress),
      route.reason && muted(route.reason, began(route.since)),
      route.warning && notice("warn", route.warning),
    ],
    kind: "name",
  },
  { title: "Table", cell: ({ table }) => table, kind: "wrap figure" },
  { title: "Lag", cell: lagOf, kind: "number figure" },
];

const POSITION_COLUMNS = [
  { title: "Topic", cell: ({ topic, rolledBack }) => [topic, rolledBack && " (rolled back)"], kind: "wrap" },
  { title: "Partition", cell: ({ partition }) => partition, kind: "number" },
  { title: "Next offset", cell: ({ offset }) => count(offset), kind: "number" },
];

/** Routes as this replica sees them, which Firn lists worst first, and how far a table has read. */
export const sources = (routes, positions = []) => [
  routes.length > 0 && grid("Routes", ROUTE_COLUMNS, routes.slice(0, MOST_ROUTES), { cards: true }),
  routes.length > MOST_ROUTES && muted(`The first ${MOST_ROUTES} of ${count(routes.length)} routes, worst first.`),
  positions.length > 0 && grid("Positions", POSITION_COLUMNS, positions),
];

// How tables and routes are doing.

import { el, grid, list, muted, notice } from "./dom.js";
import { ago, count } from "./format.js";

const TONES = { ok: "good", running: "good", copying: "warn", paused: "warn", failing: "bad", stopped: "bad" };
const MOST_ROUTES = 50;

export const badge = (state) => el("span", { class: `state ${TONES[state]}` }, state);

const began = (since) => since && [" (began ", ago(since), ")"];

/** What is wrong with a table, if anything is. */
export const statusNotice = ({ state, reason, since }) =>
  state !== "ok" && notice(TONES[state], `The table is ${state}`, began(since), ":", list(reason.split("\n")));

const ROUTE_COLUMNS = [
  { title: "State", cell: ({ state }) => badge(state) },
  {
    title: "Topic or queue",
    cell: ({ source, topic, reason, since }) => [`${topic} (${source})`, reason && muted(reason, began(since))],
    kind: "wrap",
  },
  { title: "Table", cell: ({ table }) => table, kind: "wrap" },
  { title: "Lag, records", cell: ({ lagRecords }) => count(lagRecords), kind: "number" },
];

const POSITION_COLUMNS = [
  { title: "Topic", cell: ({ topic, rolledBack }) => [topic, rolledBack && " (rolled back)"], kind: "wrap" },
  { title: "Partition", cell: ({ partition }) => partition, kind: "number" },
  { title: "Next offset", cell: ({ offset }) => count(offset), kind: "number" },
];

/** Routes as this replica sees them, which Firn lists worst first, and how far a table has read. */
export const sources = (routes, positions = []) => [
  routes.length > 0 && grid("Routes", ROUTE_COLUMNS, routes.slice(0, MOST_ROUTES)),
  routes.length > MOST_ROUTES && muted(`The first ${MOST_ROUTES} of ${count(routes.length)} routes, worst first.`),
  positions.length > 0 && grid("Positions", POSITION_COLUMNS, positions),
];

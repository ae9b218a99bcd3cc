import { call, tablePath } from "./api.js";
import { latencies, manifestPictures } from "./charts.js";
import { columnsSection } from "./columns.js";
import { deadLetters } from "./dead-letters.js";
import { el, notice, section, show } from "./dom.js";
import { fileView } from "./file-view.js";
import { ago, bytes, count, plural, rate } from "./format.js";
import { maintenance } from "./maintenance.js";
import { newestRows } from "./rows.js";
import { sendBox } from "./send.js";
import { badge, sources, statusNotice } from "./status.js";

const MOST_MANIFESTS = 12;

function hide(parts, hidden) {
  for (const part of parts) {
    part.hidden = hidden;
  }
}

function figures(table, writable) {
  const rows = table.deadRows != null ? "Live rows" : table.deleteFiles ? "Rows before deletes" : "Rows";
  const shown = {
    Status: badge(table.status.state),
    ...(writable && { "Dead letters": count(table.deadLetters) }),
    [rows]: count(table.rows),
    ...(table.deadRows != null && { "Dead rows": count(table.deadRows) }),
    "Last rows": ago(table.lastAppendAt),
    Ingest: rate(table.rowsPerSecond),
    "Data files": count(table.dataFiles),
    Size: bytes(table.bytes),
    Snapshots: count(table.snapshots),
    "History since": ago(table.historySince),
    ...(table.journal?.records > 0 && {
      "In the journal": plural(table.journal.records, "record"),
      "Oldest in the journal": ago(table.journal.oldest),
    }),
    ...(table.holder && { Holder: table.holder }),
  };
  return Object.entries(shown).map(([name, value]) => el("div", {}, el("dt", {}, name), el("dd", {}, value)));
}

/** One table. Maintenance stays on the page when the table cannot be read, as that is when verify is needed. */
export function tablePage(name, refresh) {
  const path = tablePath(name);
  const writable = !name.endsWith("__dead_letters");
  let hurried = false;
  let [begun, shown] = [0, 0];
  function changed() {
    hurried = true;
    refresh();
  }
  const state = el("div", { id: "state", role: "status" });
  const facts = el("dl", { class: "figures" });
  const [routeList, times] = [el("div", { class: "stack" }), el("div", { class: "stack" })];
  const rows = fileView((table, hurried) => newestRows(path, table.columns, hurried));
  const blocks = fileView(async () => manifestPictures(await call(`${path}/manifests?limit=${MOST_MANIFESTS}`)));
  const letters = writable ? deadLetters(path, changed) : null;
  const columns = columnsSection(path, writable, changed);

  const pair = (...parts) => el("div", { class: "pair" }, parts);
  const sourcesSection = section("sources", "Sources", null, routeList);
  const contents = el(
    "div",
    { class: "page" },
    section("rows", "Newest rows", null, rows.element),
    letters?.element,
    pair(section("manifests", "Manifest blocks", null, blocks.element), section("latency", "Latency", null, times)),
  );
  const tools = pair(
    columns.element,
    el("div", { class: "page" }, maintenance(path, changed), writable && sendBox(name, changed)),
  );
  const described = [facts, contents, columns.element];
  hide([...described, sourcesSection, tools], true);

  function showTable(table, activity) {
    show(state, statusNotice(table.status));
    show(facts, figures(table, writable));
    show(times, latencies(activity));
    columns.update(table);
    for (const view of [rows, blocks, letters]) {
      view?.update(table, hurried);
    }
    hurried = false;
  }

  /** Gives nothing if the name is of no table. */
  async function describe() {
    try {
      return await Promise.all([call(path), call(`${path}/activity`)]);
    } catch (error) {
      tools.hidden = error.status === 404 || error.status === 400;
      if (error.status !== 404) {
        throw error;
      }
      return [];
    }
  }

  async function load() {
    const turn = ++begun;
    const [[table, activity], { routes }] = await Promise.all([
      describe(),
      call(`v1/routes?${new URLSearchParams({ table: name })}`),
    ]);
    if (turn < shown) {
      return;
    }
    shown = turn;
    hide([...described, tools], !table);
    show(routeList, sources(routes, table?.positions));
    sourcesSection.hidden = !routeList.hasChildNodes();
    if (table) {
      showTable(table, activity);
    } else {
      show(state, notice("warn", routes.length ? "Its route has not made this table yet." : "No table has this name."));
    }
  }

  const heading = el("div", {}, el("a", { href: "#/", class: "crumb" }, "Tables"), el("h1", { tabindex: -1 }, name));
  const element = el("div", { class: "page" }, heading, state, facts, sourcesSection, contents, tools);
  return { title: name, element, refresh: load };
}

import { call } from "./api.js";
import { ask } from "./dialog.js";
import { action, code, el, list, muted, notice, section, statusArea } from "./dom.js";
import { count, plural } from "./format.js";

function report({
  compaction,
  manifests,
  rowsExpired,
  deadLettersExpired,
  snapshotsExpired,
  filesDeleted,
  orphansDeleted,
  skipped,
}) {
  const done = [
    compaction.filesBefore && `Compacted ${plural(compaction.filesBefore, "data file")} into ${compaction.filesAfter}`,
    manifests.blocksBefore !== manifests.blocksAfter &&
      `${plural(manifests.blocksBefore, "manifest block")} became ${count(manifests.blocksAfter)}`,
    rowsExpired && `Expired ${plural(rowsExpired, "row")}`,
    deadLettersExpired && `Expired ${plural(deadLettersExpired, "dead letter")}`,
    snapshotsExpired && `Expired ${plural(snapshotsExpired, "snapshot")}`,
    filesDeleted + orphansDeleted && `Deleted ${plural(filesDeleted + orphansDeleted, "unused file")}`,
    ...skipped,
  ];
  return notice(skipped.length ? "warn" : "good", done.some(Boolean) ? ["Done.", list(done)] : "Nothing needed doing.");
}

function verdict({ intact, checkedFiles, damagedFiles, problems, recovery }, restoreButton) {
  if (intact) {
    return notice("good", `Intact: checked ${plural(checkedFiles, "file")}.`, recovery && el("p", {}, recovery.remedy));
  }
  const found = list(problems.map(({ path, reason }) => [code(path), `: ${reason}`]));
  const which = damagedFiles > problems.length ? ` These are the first ${problems.length}.` : "";
  const remedy = recovery
    ? [
        !problems.some(({ reason }) => reason.includes(recovery.remedy)) && el("p", {}, recovery.remedy),
        restoreButton(recovery.metadataLocation),
      ]
    : "Put the files back from a backup, and verify again.";
  return notice("bad", `Found ${plural(damagedFiles, "damaged file")}.${which}`, found, remedy);
}

export function maintenance(path, changed) {
  const status = statusArea();
  async function maintain() {
    const done = await call(`${path}/maintenance`, { method: "POST" });
    changed();
    return report(done);
  }
  async function verify() {
    const found = await call(`${path}/verify`, { method: "POST" });
    changed();
    return verdict(found, restoreButton);
  }
  async function restore(metadata) {
    await call(`${path}/restore`, { method: "POST", json: { metadata } });
    return [notice("good", "Restored the table."), await verify()];
  }
  const restoreButton = (metadata) =>
    action("Restore", status, () => restore(metadata), {
      id: "restore",
      ask: () =>
        ask("Restore the table?", "Restore", code(metadata), muted("The table loses all that this file lacks.")),
    });
  async function flush() {
    await call(`${path}/flush`, { method: "POST" }).finally(changed);
    return notice("good", "Committed what waited in the journal.");
  }
  const flushButton = action("Commit journal", status, flush, { id: "flush", hidden: true });
  const buttons = el(
    "div",
    { class: "row" },
    flushButton,
    action("Run maintenance", status, maintain, { id: "maintain" }),
    action("Verify", status, verify, { id: "verify" }),
  );
  const about = muted(
    "Maintenance compacts files and expires snapshots. Verify checks that the table's files are whole.",
  );
  function update({ journal }) {
    flushButton.hidden = !(journal?.records > 0);
  }
  return { element: section("maintenance", "Maintenance", buttons, about, status), update };
}

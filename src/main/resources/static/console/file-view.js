import { el, failure, muted, show } from "./dom.js";

const REST_PER_READ = 4;

/**
 * A part of a table's page that costs Firn a read of files. It reads once for each version of the table, and the page
 * does not wait for it. Where reads stay slow it rests between them, unless it is hurried.
 * `afterHurried` is called once a hurried read is shown.
 * Only a hurried read commits the journal first, so that an open page does not spend the flushes that all readers share.
 */
export function fileView(read, afterHurried = () => {}) {
  const element = el("div", { class: "stack" }, muted("Reading…"));
  let shown;
  let lastMillis = 0;
  let restUntil = 0;
  let latest = 0;

  async function update(table, hurried) {
    const version = JSON.stringify([table.snapshotId, table.columns, table.deadLetters]);
    const start = performance.now();
    if (!hurried && (version === shown || start < restUntil)) {
      return;
    }
    const turn = ++latest;
    restUntil = Infinity;
    const [content, reached] = await read(table, hurried).then(
      (parts) => [parts, version],
      (error) => [failure(error), null],
    );
    if (turn === latest) {
      show(element, content);
      shown = reached;
      const millis = performance.now() - start;
      restUntil = performance.now() + Math.min(millis, lastMillis) * REST_PER_READ;
      lastMillis = millis;
      if (hurried) {
        afterHurried();
      }
    }
  }

  return { element, update };
}

// Words what became of the records of a batch or of a replay.

import { plural } from "./format.js";

/**
 * Gives {stored, others}: the rows that were written, and a sentence for each other fate. Firn counts deletes and
 * superseded records among the accepted ones, although neither writes a row.
 */
export function tally({ accepted, deleted, superseded, rescued, filtered }) {
  const others = [
    deleted > 0 && ` Applied ${plural(deleted, "delete")}.`,
    superseded > 0 && ` Superseded: ${plural(superseded, "record")} lost to a newer version, and changed nothing.`,
    rescued > 0 && ` Rescued values from ${plural(rescued, "row")} into _rescued.`,
    filtered > 0 && ` The table's transform filtered out ${plural(filtered, "record")}.`,
  ];
  return { stored: plural(accepted - (deleted ?? 0) - (superseded ?? 0), "row"), others };
}

/** Whether each record did what its sender will expect. */
export const isPlain = ({ rejected, superseded, rescued, filtered }) =>
  !(rejected || superseded || rescued || filtered);

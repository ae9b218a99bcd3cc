// The notices above the list of tables. There are at most two, so that they never bury the list.

import { el, muted, notice } from "./dom.js";
import { count, plural, tableLink } from "./format.js";

const MOST_NAMES = 3;
// The most that Firn lists.
const MOST_UNCREATED = 100;

function counts({ failing, paused, withDeadLetters }) {
  const parts = [
    failing > 0 && `${plural(failing, "table")} failing`,
    paused > 0 && `${plural(paused, "table")} paused`,
    withDeadLetters > 0 && `${plural(withDeadLetters, "table")} with dead letters`,
  ].filter(Boolean);
  return parts.length > 0 && notice(failing ? "bad" : "warn", `${parts.join(", ")}.`);
}

function missing(uncreated) {
  const [first] = uncreated;
  if (uncreated.length <= 1) {
    return first && notice("bad", tableLink(first.table), ` does not exist yet. ${first.status.reason}`);
  }
  const names = uncreated.slice(0, MOST_NAMES).map(({ table }, index) => [index > 0 && ", ", tableLink(table)]);
  const rest = uncreated.length - MOST_NAMES;
  const reasons = new Set(uncreated.map(({ status }) => status.reason.replace(/^Route from .*?: /gm, "")));
  return notice(
    "bad",
    `${uncreated.length === MOST_UNCREATED ? "At least " : ""}${plural(uncreated.length, "table")} do not exist yet: `,
    names,
    rest > 0 && ` and ${count(rest)} more`,
    ".",
    el("p", {}, reasons.size === 1 ? [...reasons] : first.status.reason),
    reasons.size > 1 && muted("That is the cause for the first. Sources, below, gives each route's own."),
  );
}

export const attention = (summaries) => [counts(summaries), missing(summaries.uncreated)];

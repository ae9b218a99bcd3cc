import { code, el, grid, muted, section, show } from "./dom.js";

const PREFIX = "firn.transform.";
// In the order in which they apply.
const STEPS = ["unwrap", "filter", "set", "rename", "hash"];

const COLUMNS = [
  { title: "Step", cell: ([name]) => name, kind: "wrap" },
  { title: "Value", cell: ([, value]) => code(value), kind: "wrap" },
];

const rank = ([name]) => STEPS.indexOf(name.split(".")[0]);

/** What a table does to each record before it stores it. The section is hidden if the table does nothing. */
export function transformSection() {
  const content = el("div");
  const about = muted("Dry run, below, shows what these steps make of your records, and stores nothing.");
  const element = section("transform", "Transform", null, content, about);
  element.hidden = true;

  function update({ properties }) {
    const steps = Object.entries(properties)
      .filter(([name]) => name.startsWith(PREFIX))
      .map(([name, value]) => [name.slice(PREFIX.length), value])
      .sort((one, other) => rank(one) - rank(other));
    element.hidden = steps.length === 0;
    show(content, grid("Transform", COLUMNS, steps));
  }

  return { element, update };
}

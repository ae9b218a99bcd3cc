import { token } from "./api.js";
import { el, muted, notice } from "./dom.js";

/** Asks for a bearer token. `refusal` says what was wrong with the last one, if there was one. */
export function tokenPage(refusal, proceed) {
  const input = el("input", {
    id: "token",
    type: "password",
    autocomplete: "off",
    autofocus: true,
    required: true,
    pattern: "\\s*(Bearer )?[!-~]+\\s*",
    title: "A token has no spaces and only ASCII characters",
  });
  function submit(event) {
    event.preventDefault();
    token.set(input.value.trim().replace(/^Bearer /, ""));
    proceed();
  }
  const element = el(
    "form",
    { class: "gate", submit },
    el("h1", { tabindex: -1 }, "Enter a token"),
    muted("Looking needs the read scope. The token stays in this tab, and goes only to Firn."),
    refusal && el("div", { role: "alert" }, notice("bad", refusal)),
    el("label", {}, "Token", input),
    el("button", { class: "primary" }, "Continue"),
  );
  return { title: "Token", element, refresh: async () => {} };
}

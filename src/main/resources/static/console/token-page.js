import { token } from "./api.js";
import { el, failure, muted, notice, show } from "./dom.js";

export const TOKEN_TITLE = "Token";

/** Asks for a bearer token. `refusal` says what was wrong with the last one, and `proceed` fails if this one is refused. */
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
  const alert = el("div", { role: "alert" }, refusal && notice("bad", refusal));
  function submit(event) {
    event.preventDefault();
    token.set(input.value.trim().replace(/^Bearer /, ""));
    input.value = "";
    show(alert, muted("Checking…"));
    proceed().catch((error) => show(alert, failure(error)));
  }
  const element = el(
    "form",
    { class: "gate", submit },
    el("h1", { tabindex: -1 }, "Enter a token"),
    muted("Looking needs the read scope. The token stays in this tab, and goes only to Firn."),
    alert,
    el("label", {}, "Token", input),
    el("button", { class: "primary" }, "Continue"),
  );
  return { title: TOKEN_TITLE, element, refresh: async () => {} };
}

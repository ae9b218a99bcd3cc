import { action, muted } from "./dom.js";

/** A button that copies the text of `source`. */
export function copyButton(source, status) {
  return action("Copy", status, async () => {
    // Browsers offer the clipboard only over HTTPS and on loopback.
    if (!navigator.clipboard) {
      getSelection().selectAllChildren(source);
      return muted("Selected: copy it with your keyboard.");
    }
    await navigator.clipboard.writeText(source.textContent);
    return muted("Copied.");
  });
}

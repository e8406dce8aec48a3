import { h } from "../dom.js";
import { icon } from "./icons.js";
import { action, problem } from "./states.js";

/** `kind` is "modal" or "drawer". A "modal.lasting" stays open when the view changes. */
export function openDialog(kind, title, ...children) {
  const close = () => dialog.close();
  const dialog = h(
    `dialog.${kind}`,
    {
      "aria-label": title,
      onclose: () => dialog.remove(),
      onmousedown: (event) => event.target === dialog && close(),
    },
    h(
      ".sheet",
      h(
        ".sheet-head",
        h("h2", h("bdi", title)),
        h("button.plain", { onclick: close, "aria-label": "Close" }, icon("close")),
      ),
      children,
    ),
  );
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/** Stays open, showing the cause, if the job fails. */
export function formDialog({ title, verb, isDangerous, isWide, job }, ...children) {
  const onsubmit = action(async () => {
    if (submit.disabled) return;
    await job();
    dialog.close();
  });
  const cancel = h("button", { type: "button", onclick: () => dialog.close() }, "Cancel");
  const submit = h(isDangerous ? "button.danger" : "button.primary", verb);
  const form = h(
    "form.stack",
    { onsubmit },
    children,
    problem(),
    h(".actions.end", cancel, submit),
  );
  const dialog = openDialog(isWide ? "modal.wide" : "modal", title, form);
  return Object.assign(dialog, { submit });
}

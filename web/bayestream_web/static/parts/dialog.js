import { fill, h } from "../dom.js";
import { icon } from "./icons.js";
import { action, frozen, problem } from "./states.js";

/** `kind` is "modal" or "drawer". A "modal.lasting" stays open when the view changes. */
export function openDialog(kind, title, ...children) {
  const close = () => dialog.close();
  const holdsWork = () =>
    dialog.querySelector(
      ":scope > .sheet > form, [data-unsaved], .picker input:not(:placeholder-shown)",
    );
  const dialog = h(
    `dialog.${kind}`,
    {
      "aria-label": title,
      onclose: () => dialog.remove(),
      // A slip of the hand must not lose what has been typed or ticked.
      onmousedown: ({ target }) => target === dialog && !holdsWork() && close(),
    },
    h(
      ".sheet",
      h(
        ".sheet-head",
        h("h2", h("bdi.two-lines", title)),
        h("button.plain", { onclick: close, "aria-label": "Close" }, icon("close")),
      ),
      children,
    ),
  );
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/** Or it would submit the form, with its rows half read. */
function tickOnEnter(event) {
  if (event.key !== "Enter" || event.target.type !== "checkbox") return;
  event.preventDefault();
  event.target.click();
}

/** Stays open, showing the cause, if the job fails. */
export function formDialog({ title, verb, isDangerous, isWide, job }, ...children) {
  const onsubmit = action(async () => {
    if (submit.disabled) return;
    fill(cancel, "Close"); // It is too late to cancel.
    await frozen([...form.children].slice(0, -1), job).finally(() => fill(cancel, "Cancel"));
    dialog.close();
  });
  const cancel = h("button", { type: "button", onclick: () => dialog.close() }, "Cancel");
  const submit = h(isDangerous ? "button.danger" : "button.primary", verb);
  const form = h(
    "form.stack",
    { onsubmit, onkeydown: tickOnEnter },
    children,
    h(".stack.tight.in-view", problem(), h(".actions.end", cancel, submit)),
  );
  const dialog = openDialog(isWide ? "modal.wide" : "modal", title, form);
  return Object.assign(dialog, { submit });
}

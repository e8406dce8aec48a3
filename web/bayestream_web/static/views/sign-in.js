import { request } from "../api.js";
import { signInWith } from "../caller.js";
import { fill, h, session } from "../dom.js";
import { field, heading } from "../parts/pieces.js";
import { action, problem } from "../parts/states.js";

const accessEnded = ({ unsaved }) =>
  h(
    "p.notice",
    { role: "alert" },
    h("strong", "Your access has ended."),
    unsaved && `Your last change ${unsaved.mayBeSaved ? "may not have been" : "was not"} saved. `,
    "The server no longer takes your token, so ask an admin for a new link.",
  );

export function signIn(root, onDone) {
  const ended = session.get("ended");
  const input = h("input", {
    type: "password",
    required: true,
    pattern: "\\s*[!-~]+\\s*",
    autocomplete: "current-password",
  });
  const onsubmit = action(async () => {
    const token = input.value.trim();
    try {
      await request("GET", "v1/kinds", { token });
    } catch (error) {
      if (error.code === "unauthorized") error.message = "that is not this server's token";
      if (error.code === "forbidden") error.message = "this token can only predict";
      throw error;
    }
    signInWith(token);
    onDone();
  });
  fill(
    root,
    h(
      "form.card.stack.gate.sign-in",
      { onsubmit },
      heading(
        "Sign in",
        "Open the link that you were given or that the server printed, or enter your token.",
      ),
      ended && accessEnded(ended),
      field("Token", input, "It is kept in this tab alone, until you close it."),
      problem(),
      h("button.primary", "Sign in"),
    ),
  );
  input.focus();
}

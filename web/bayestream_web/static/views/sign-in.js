import { request } from "../api.js";
import { fill, h, session } from "../dom.js";
import { field, heading } from "../parts/pieces.js";
import { action, problem } from "../parts/states.js";

export function signIn(root, onDone) {
  const input = h("input", {
    type: "password",
    required: true,
    pattern: "\\s*[!-~]+\\s*",
    autocomplete: "current-password",
  });
  const onsubmit = action(async () => {
    session.set("token", input.value.trim());
    try {
      await request("GET", "v1/kinds");
    } catch (error) {
      session.set("token", null);
      if (error.code === "unauthorized") error.message = "that is not this server's token";
      if (error.code === "forbidden") error.message = "this token can only predict";
      throw error;
    }
    onDone();
  });
  fill(
    root,
    h(
      "form.card.stack.gate.sign-in",
      { onsubmit },
      heading(
        "Sign in",
        "Open the link that the server printed as it started, or enter your token.",
      ),
      field("Token", input, "It is kept in this tab alone, until you close it."),
      problem(),
      h("button.primary", "Sign in"),
    ),
  );
  input.focus();
}

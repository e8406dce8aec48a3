import { currentToken, unsaved } from "./api.js";
import { caller, isAdmin, signOut } from "./caller.js";
import { fill, h } from "./dom.js";
import { formDialog } from "./parts/dialog.js";
import { icon } from "./parts/icons.js";
import { askName, knownName } from "./parts/person.js";

const [ALL, NEW] = ["#/models", "#/new"];
const MOST_LISTED = 30; // Among more, one is found by searching.

export function drawSidebar(models, model, views, view) {
  const hadFocus = document.activeElement.id === "model";
  const onchange = ({ target: { value } }) => {
    location.hash = [ALL, NEW].includes(value) ? value : `#/${value}/${view ?? "overview"}`;
  };
  const isAll = !model && location.hash.startsWith(ALL);
  const listed = models.filter((name) => models.length <= MOST_LISTED || name === model);
  const chooser = h(
    "select",
    { id: "model", onchange },
    listed.map((name) => h("option", { selected: name === model }, name)),
    h("option", { value: ALL, selected: isAll }, "All models…"),
    isAdmin() && h("option", { value: NEW, selected: !model && !isAll }, "New model…"),
  );
  fill(
    document.getElementById("models"),
    models.length > 0 && [h("label", { for: "model" }, "Model"), chooser],
  );
  if (hadFocus) chooser.focus();
  const current = views.get(view)?.under ?? view;
  const links = [...views]
    .filter(([, { under }]) => !under)
    .map(([name, { title }]) =>
      h(
        "a",
        { href: `#/${model}/${name}`, "aria-current": name === current && "page" },
        icon(name),
        title,
      ),
    );
  fill(document.getElementById("views"), model && links);
}

function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const wanted = (localStorage.getItem("theme") || system) === "dark" ? "light" : "dark";
  localStorage.setItem("theme", wanted === system ? "" : wanted);
  document.documentElement.dataset.theme = localStorage.getItem("theme");
}

function leave() {
  if (!unsaved()) return signOut();
  formDialog(
    { title: "Sign out now?", verb: "Sign out", isDangerous: true, job: signOut },
    h("p", "Your last change is not saved yet, and may be lost."),
  );
}

export function drawPreferences() {
  const name = h("bdi", knownName() || "Add your name");
  document.documentElement.dataset.theme = localStorage.getItem("theme") ?? "";
  fill(
    document.getElementById("preferences"),
    caller.name
      ? h("span.button.plain.person", { title: `Role: ${caller.role}` }, icon("person"), name)
      : h(
          "button.plain.person",
          { onclick: askName, title: "Change your name" },
          icon("person"),
          name,
        ),
    h(
      "button.plain",
      { onclick: switchTheme, "aria-label": "Switch between light and dark" },
      icon("theme"),
    ),
    currentToken() &&
      h(
        "button.plain.sign-out",
        { onclick: leave, title: "Sign out" },
        icon("leave"),
        h("span", "Sign out"),
      ),
  );
}

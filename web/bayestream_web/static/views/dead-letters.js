// Refused messages: reading, mending, resending and discarding them.

import { refusal } from "../api.js";
import { fill, h } from "../dom.js";
import { counted, number, sentence } from "../format.js";
import { formDialog } from "../parts/dialog.js";
import { icon } from "../parts/icons.js";
import { field, heading, when } from "../parts/pieces.js";
import { button, empty, toast } from "../parts/states.js";

const PAGE_SIZE = 25;
const USUAL_FIELDS = ["text", "label", "id"];

async function resend(page, ids, changes) {
  const { replayed, left, problems } = await page.api.post("/dead/replay", { ids, changes });
  if (ids.length && left)
    throw refusal(`not sent, as it would be refused again: ${problems[0].page_message}`);
  const others = left ? ` ${number(left)} must be mended or discarded.` : "";
  const back = replayed ? " Any that the model refuses will come back here." : "";
  toast(`Sent ${counted(replayed, "message")} again.${others}${back}`, !replayed);
}

async function mend(page, id, refresh) {
  const [letter] = await page.api.get("/dead", { id });
  if (!letter) return refresh();
  const lacking = letter.foreign || "data" in letter.fields ? [] : USUAL_FIELDS;
  const names = new Set([...Object.keys(letter.fields), ...lacking]);
  const inputs = [...names].map((name) => {
    const value = Object.hasOwn(letter.fields, name) ? letter.fields[name] : "";
    const input = h("textarea", { rows: value.length > 60 ? 4 : 1, dir: "auto" }, value);
    return { name, input, before: input.value };
  });
  async function job() {
    const changed = inputs.filter(({ input, before }) => input.value !== before);
    await resend(
      page,
      [id],
      Object.fromEntries(changed.map(({ name, input }) => [name, input.value])),
    );
    await refresh();
  }
  formDialog(
    { title: "Mend the message", verb: "Resend", job },
    h("p", sentence(letter.page_reason)),
    inputs.map(({ name, input }) => field(h("bdi", name), input)),
    h("small", "A field that you empty is left out."),
  );
}

function discard(page, chosen, what, refresh) {
  async function job() {
    const { discarded } = await page.api.post("/dead/discard", chosen);
    toast(`Discarded ${counted(discarded, "message")}.`);
    await refresh();
  }
  formDialog(
    { title: "Discard for good", verb: "Discard", isDangerous: true, job },
    h("p", `This deletes ${what}. It cannot be undone.`),
  );
}

/** `until` is the newest letter that there was when the list was drawn. */
async function discardAll(page, until) {
  const { discarded } = await page.api.post("/dead/discard", { until, dry_run: true });
  const what = `${counted(discarded, "refused message")}, and leaves any that came after this list was shown`;
  discard(page, { until }, what, page.redraw);
}

export function letterRow(page, { id, page_reason, fields }, refresh) {
  const pairs = Object.entries(fields).map((pair) => pair.join(": "));
  return h(
    "li.letter",
    h(
      "div",
      h("p", sentence(page_reason)),
      h("p.quiet.sent", when(parseInt(id)), " · ", h("bdi", fields.data ?? pairs.join(", "))),
    ),
    h(
      ".actions",
      button(".plain.small", () => resend(page, [id]).then(refresh), "Resend"),
      button(".plain.small", () => mend(page, id, refresh), "Mend…"),
      button(
        ".plain.small",
        () => discard(page, { ids: [id] }, "the refused message", refresh),
        "Discard…",
      ),
    ),
  );
}

export async function deadLetters(page) {
  const { after } = page.params;
  const [status, letters] = await Promise.all([
    page.api.get("/status"),
    page.api.get("/dead", { newest_first: true, after, limit: PAGE_SIZE + 1 }),
  ]);
  const [newest] = after ? await page.api.get("/dead", { newest_first: true, limit: 1 }) : letters;
  const [count, shown] = [status.queue.dead_letters, letters.slice(0, PAGE_SIZE)];
  const to = (after, ...text) => h("a.button.small", { href: page.link("dead", { after }) }, text);
  fill(
    page.root,
    heading(
      "Dead letters",
      `${counted(count, "refused message")}, newest first.`,
      newest && [
        button("", () => resend(page, []).then(page.redraw), "Resend all"),
        button(".bad", () => discardAll(page, newest.id), "Discard all…"),
      ],
    ),
    h(
      "section.card.stack",
      shown.length
        ? h(
            "ul.rows.letters",
            shown.map((letter) => letterRow(page, letter, page.redraw)),
          )
        : empty(
            "check",
            after ? "No older dead letters" : "No dead letters",
            "A message that is refused waits here.",
          ),
      h(
        ".actions.end",
        after && to(null, "Newest"),
        letters.length > PAGE_SIZE && to(shown.at(-1).id, "Older", icon("arrow")),
      ),
    ),
  );
}

// Erasing, after a look at what it would take.

import { refusal } from "../api.js";
import { fill, h } from "../dom.js";
import { counted } from "../format.js";
import { formDialog, openDialog } from "../parts/dialog.js";
import { outOfReach } from "../parts/out-of-reach.js";
import { chip } from "../parts/pieces.js";
import { loading, report, toast } from "../parts/states.js";
import { ROWS_AT_ONCE, tickedRows } from "../parts/ticked.js";

function amounts({ examples, backlog, predictions, entries }) {
  const onStreams = Object.values(entries).reduce((sum, count) => sum + count, 0);
  return [
    h("strong", counted(examples, "example")),
    backlog > 0 && `, ${counted(backlog, "row")} of the backlog`,
    `, ${counted(predictions, "kept prediction")} and ${counted(onStreams, "message")} on the streams.`,
  ];
}

const notesOf = (report) => report.problems.map((each) => each.page_message);

/** `what` has `ids` or `containing`, or neither to finish an earlier erase. */
export function erase(page, what) {
  const [summary, rows, limits] = [h("p", { "aria-live": "polite" }), h("div"), h("div")];
  const wholeWords = h("input", { type: "checkbox", onchange: search });
  const without = new Set();
  let version = null; // of the search whose rows are shown
  const chosen = () => ({
    ...what,
    whole_words: wholeWords.checked,
    without: [...without],
    version,
  });
  let latest = null;
  let foreseen = [];

  async function job() {
    const done = await page.api.post("/erase", chosen()).catch(lookAgain);
    toast(`Erased ${counted(done.examples, "example")}.`);
    page.remember({ open: null });
    await page.redraw();
    const left = notesOf(done).filter((each) => !foreseen.includes(each));
    if (left.length)
      openDialog("modal", "What is left", h("p", "Erased ", amounts(done)), outOfReach(left));
  }

  async function lookAgain(error) {
    if (error.code !== "stale") throw error;
    await plan(true);
    throw refusal("more has arrived since the preview, so nothing was erased. Check it again");
  }

  function search() {
    without.clear();
    plan(true);
  }

  async function plan(isNewSearch) {
    dialog.submit.disabled = true;
    if (isNewSearch) {
      version = null;
      fill(summary);
      fill(rows, loading("Searching…"));
    }
    const narrowed = isNewSearch ? { without: [] } : {};
    const asked = (latest = page.api.preview("/erase", {
      ...chosen(),
      ...narrowed,
      dry_run: true,
    }));
    const found = await asked.catch(
      (error) => asked === latest && lookAgain(error).catch((cause) => report(cause, rows)),
    );
    if (asked !== latest) return;
    if (isNewSearch) fill(rows, found && (await listed(Object.entries(found.texts))));
    if (!found) return;
    if (isNewSearch) {
      version = found.version;
      // What was unticked before a second look stays so.
      for (const id of without) if (!found.ids.includes(id)) without.delete(id);
      if (without.size) return plan(false);
    }
    dialog.querySelector(".problem").replaceChildren();
    fill(summary, "This removes ", amounts(found), " It cannot be undone.");
    fill(limits, outOfReach((foreseen = notesOf(found))));
    dialog.submit.disabled = Boolean(what.containing) && !found.ids.length;
  }

  const listed = (texts) =>
    texts.length > 0 &&
    tickedRows({
      heads: ["Where it was found", "Id"],
      total: texts.length,
      rowsFrom: (offset) =>
        texts
          .slice(offset, offset + ROWS_AT_ONCE)
          .map(([id, text]) => [id, h("bdi", text), h("bdi.id", id)]),
      without,
      onChange: () => plan(false),
    });

  const dialog = formDialog(
    { title: "Erase for good", verb: "Erase", isDangerous: true, isWide: what.containing, job },
    what.containing && [
      h(
        "p",
        "Everything that contains ",
        chip(what.containing),
        ", whatever the other filters say. Untick any that are about someone else.",
      ),
      h("label.check", wholeWords, "Whole words only"),
    ],
    h(".preview.stack", summary, rows),
    limits,
  );
  search();
}

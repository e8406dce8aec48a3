// A box that scrolls says when there is more below, as many screens show no scroll bar.

import { fill, h } from "../dom.js";
import { percent } from "../format.js";
import { icon } from "./icons.js";

const SLACK = 12; // pixels, which are only padding

/** Wraps the box, whose children stay the same elements however they are filled. */
export function scroller(box, { isText = false } = {}) {
  const onclick = () => box.scrollBy({ top: box.clientHeight * 0.8, behavior: "smooth" });
  // The box itself takes the keys, so this is only for the eye and the hand.
  const more = h("span.more", { "aria-hidden": "true", hidden: true, onclick });

  function draw() {
    const seen = box.scrollTop + box.clientHeight;
    more.hidden = seen >= box.scrollHeight - SLACK;
    const share = isText && ` · ${percent(seen / box.scrollHeight)} seen`;
    fill(more, !more.hidden && ["More below", share, icon("down")]);
  }

  const observer = new ResizeObserver(draw);
  for (const each of [box, ...box.children]) observer.observe(each);
  box.addEventListener("scroll", draw);
  return h(".scroller", box, more);
}

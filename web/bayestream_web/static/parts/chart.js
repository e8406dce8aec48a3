// Shares, on a scale up to 100%. The plot stretches, and its text is HTML, so stays legible.

import { h, svg } from "../dom.js";
import { percent } from "../format.js";

/**
 * lines: [{kind, points: [[x, share]]}], band: [[x, low, high]], spots: [{x, share, text}].
 * Each x is from 0 to 1. `across` are the evenly spaced labels under the plot.
 */
export function chart({ description, lines, band = [], spots = [], across, marker }) {
  const least = Math.min(
    ...lines.flatMap(({ points }) => points.map(([, y]) => y)),
    ...band.map(([, low]) => low),
  );
  const floor = [0.8, 0.6, 0.4, 0.2].find((each) => each <= least) ?? 0;
  const height = (share) => (share - floor) / (1 - floor);
  const path = (points) => points.map(([x, y]) => `${x * 100},${100 - height(y) * 100}`).join(" ");
  const ticks = [0, 1, 2, 3, 4].map((step) => 1 - (step * (1 - floor)) / 4);
  const outline = [
    ...band.map(([x, low]) => [x, low]),
    ...band.map(([x, , high]) => [x, high]).reverse(),
  ];
  const plot = svg(
    "svg",
    { viewBox: "0 0 100 100", preserveAspectRatio: "none" },
    ticks.map((y) =>
      svg("polyline.grid", {
        points: path([
          [0, y],
          [1, y],
        ]),
      }),
    ),
    band.length > 0 && svg("polygon.band", { points: path(outline) }),
    lines.map(({ kind, points }) => svg(`polyline.line.${kind}`, { points: path(points) })),
    marker != null &&
      svg("polyline.marker", {
        points: path([
          [marker, floor],
          [marker, 1],
        ]),
      }),
  );
  const dots = spots.map(({ x, share, text }) =>
    h(
      x > 0.5 ? ".spot.late" : ".spot",
      { "--x": x, "--y": height(share), "--count": spots.length },
      h("span", text),
    ),
  );
  return h(
    ".chart",
    { role: "img", "aria-label": description },
    h(
      ".up",
      ticks.map((y) => h("span", percent(+y.toFixed(2)))),
    ),
    h(".plot", plot, dots),
    h(
      ".across",
      across.map((text) => h("span", text)),
    ),
  );
}

export const legend = (...keys) =>
  h(
    ".legend",
    keys.filter(Boolean).map(([kind, text]) => h("span", h(`i.${kind}`), text)),
  );

import { svg } from "../dom.js";

const ring = (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;

const PATHS = {
  overview: "M3 13h4l3-8 4 14 3-6h4",
  review: "M4 13l2.5-8h11L20 13v6H4zM4 13h5l1 2.5h4l1-2.5h5",
  topics: `${ring(8, 8, 4)}${ring(17.5, 10.5, 2.5)}${ring(12, 17.5, 3)}`,
  try: "M4 5h16v11H11l-4 4v-4H4zM8.5 9h7M8.5 12h4",
  examples: "M9 6h11M9 12h11M9 18h11M4.5 6h.1M4.5 12h.1M4.5 18h.1",
  labels: "M4 4h7.5l9 9-7.5 7.5-9-9zM8.5 8.5h.1",
  person: `${ring(12, 8, 3.5)}M5 20c.5-7 13.5-7 14 0`,
  theme: `${ring(12, 12, 8)}M12 4v16M12 9l5-3M12 14l7.5-4.5M12 19l7.5-4.5`,
  search: `${ring(11, 11, 6.5)}M16 16l4.5 4.5`,
  close: "M6 6l12 12M18 6L6 18",
  check: "M5 12.5l4.5 4.5L19 7.5",
  warning: "M12 4l9 16H3zM12 10.5v4M12 17.3v.1",
  undo: "M8 5L4 9l4 4M4 9h10a5 5 0 0 1 0 10h-3",
  upload: "M12 15V4M8 8l4-4 4 4M4 15v5h16v-5",
  download: "M12 4v11M8 11l4 4 4-4M4 15v5h16v-5",
  leave: "M10 4H5v16h5M10 12h10M16 8l4 4-4 4",
  plus: "M12 5v14M5 12h14",
  down: "M6 9.5l6 6 6-6",
  arrow: "M5 12h14M14 7l5 5-5 5",
};

export const icon = (name) =>
  svg("svg.icon", { viewBox: "0 0 24 24", "aria-hidden": "true" }, svg("path", { d: PATHS[name] }));

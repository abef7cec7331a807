const RING = "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18z";

/** Strokes on a grid of 24. */
const PATHS = {
  back: "M19 12H5m6-7-7 7 7 7",
  next: "M5 12h14m-6-7 7 7-7 7",
  more: "m9 5 7 7-7 7",
  close: "M6 6l12 12M18 6 6 18",
  plus: "M12 5v14M5 12h14",
  check: "m4 13 5 5L20 7",
  lock: "M5 11h14v10H5zm3 0V7a4 4 0 0 1 8 0v4",
  settings: "M4 6h9m4 0h3M4 12h3m4 0h9M4 18h11m4 0h1M15 3.5v5M9 9.5v5m8 1v5",
  search: "M10.5 4a6.5 6.5 0 1 0 0 13 6.5 6.5 0 0 0 0-13zM20 20l-4.5-4.5",
  call: "M5 4h4l1.5 5L8 10.5a11 11 0 0 0 5.5 5.5l1.5-2.5 5 1.5v4l-1.5 1.5C11 20.5 3.5 13 3.5 5.5z",
  send: "M12 16V4m-5 5 5-5 5 5M4 15v5h16v-5",
  save: "M12 4v12m-5-5 5 5 5-5M4 16v4h16v-4",
  file: "M6 3h8l5 5v13H6zm8 0v5h5M9.5 13h6m-6 4h6",
  print: "M7 9V3h10v6M7 17H4V9h16v8h-3M7 14h10v7H7z",
  battery: "M3 7h16v10H3zm18.5 4v2M7 10.5v3m4-3v3",
  clock: `${RING}M12 7v5l3 2`,
  info: `${RING}M12 11v5m0-8.5v.1`,
  warning: "M12 3 2 20h20zm0 7v4m0 3v.1",
  pulse: "M2 17c5 0 4.5-11 8-11 2.5 0 2.5 6 5 6l1.5-.5C19 11.5 18.5 17 22 17",
  bluetooth: "m7 7.5 10 9-5 4.5V3l5 4.5-10 9",
  cable: "M9 3v5m6-5v5M6 8h12v4a6 6 0 0 1-12 0zm6 10v4",
  edit: "M4 20l1-5L16 4l4 4L9 19zM13.5 6.5l4 4",
  erase: "M4 7h16M9 7V4h6v3M6 7l1 14h10l1-14",
  again: "M20 12a8 8 0 1 1-3-6.2M18 2v5h-5",
  practice: `${RING}M10 8.5l5.5 3.5-5.5 3.5z`,
  scan: "M4 9V4h5m6 0h5v5m0 6v5h-5m-6 0H4v-5m5-6h6v6H9z",
  book: "M5 19V5a2 2 0 0 1 2-2h12v14H7a2 2 0 0 0 0 4h12",
  // The results differ in outline as well as in colour.
  refer: "M3 21h18M5 21V4h14v17M12 7.5v6m-3-3h6M10 21v-4h4v4",
  clinic: "M3 21h18M5 21V10l7-6 7 6v11M12 11v6m-3-3h6",
  medicine: "M4.5 13.5l9-9a4.2 4.2 0 0 1 6 6l-9 9a4.2 4.2 0 0 1-6-6zM9 9l6 6",
  unfinished: `${RING}M9.3 9.5a2.7 2.7 0 1 1 4 2.4c-.9.5-1.3 1-1.3 1.9m0 3.1v.1`,
  review:
    "M2 12c2.5-4.5 6-7 10-7s7.5 2.5 10 7c-2.5 4.5-6 7-10 7s-7.5-2.5-10-7zm10-3a3 3 0 1 0 0 6 3 3 0 0 0 0-6z",
  home: "M3 11.5 12 3l9 8.5M5.5 9.5V21h13V9.5M10 21v-6h4v6",
};

export type IconName = keyof typeof PATHS;

export const Icon = ({ name }: { name: IconName }) => (
  <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
    <path d={PATHS[name]} />
  </svg>
);

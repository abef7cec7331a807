/**
 * A dose in pictures, for a caregiver who cannot read: a box for each day and time of day, with its tablets.
 * It is a list of shapes, so that the screen (SVG) and the shared image (canvas) show the same drawing.
 */

import type { Treatment } from "../engine/types";
import { localNumber, t } from "../i18n";

export type Shape = { x: number; y: number; scale?: number } & (
  | { path: string; fill: string; stroke: string }
  | { text: string }
);

export const PICTURE_WIDTH = 266;
export const INK = "#14201f";
const [PAPER, EDGE, SUN, NIGHT, WATER, STOOL] = [
  "#fff",
  "#6f7b7a",
  "#ffc53d",
  "#31457a",
  "#8fd0f0",
  "#a9762f",
];
const CELL = 44;
const DAYS_ACROSS = 5;
const HEADING = 22;
const CUP_ML = 200;

/** Every drawing is centred on its origin. */
type Drawing = Shape[];
const drawn = (path: string, fill = "none", stroke = INK): Drawing => [{ x: 0, y: 0, path, fill, stroke }];
const written = (text: string): Drawing => [{ x: 0, y: 0, text }];
const placed = (drawing: Drawing, x: number, y: number, scale = 1): Drawing =>
  drawing.map((shape) => ({
    ...shape,
    x: x + scale * shape.x,
    y: y + scale * shape.y,
    scale: scale * (shape.scale ?? 1),
  }));
const disc = (radius: number) =>
  `M${-radius} 0a${radius} ${radius} 0 1 0 ${2 * radius} 0a${radius} ${radius} 0 1 0 ${-2 * radius} 0z`;

const BOX = drawn("M-22-22h44v44h-44z", "none", EDGE);
/** With no score line, which would say "break it". */
const TABLET = drawn(disc(8.5), "#dcedee");
const HALF_TABLET = drawn("M4-8.5a8.5 8.5 0 0 0 0 17z", "#dcedee");
const SUPPOSITORY = drawn("M-4 10V-2c0-4 2-7 4-9 2 2 4 5 4 9v12z", "#fff2cc");
const LOW_SUN = drawn("M-9 6a9 9 0 0 1 18 0zM-18 6h36M0-8v-5m-10 9-4-4m24 4 4-4", SUN);
const SUNRISE = [...LOW_SUN, ...drawn("M-4 15l4-4 4 4")];
const SUNSET = [...LOW_SUN, ...drawn("m-4 11 4 4 4-4")];
const NOON = drawn(`${disc(8)}M0-12v-5M0 12v5m12-17h5M-12 0h-5m26-9 3-3M-9-9l-3-3M9 9l3 3M-9 9l-3 3`, SUN);
const MOON = drawn("M3-13A13 13 0 1 0 12 6 11 11 0 0 1 3-13z", NIGHT);
const ARROW = drawn("M-12 0h24m-7-7 7 7m0 0-7 7");
const LOOSE_STOOL = drawn(
  "M-16 12c-4-7 6-8 10-8s8-3 13-1 13 3 9 9-28 5-32 0zM-3-13c-6 8-3 10 0 10s6-2 0-10z",
  STOOL,
);
const SPOON = drawn("M-16 0a8 5 0 1 0 16 0 8 5 0 1 0-16 0zM0 0h18", WATER);
const MOUTH = drawn("M-14 0c5-8 11-8 14-5 3-3 9-3 14 5-6 10-22 10-28 0zh28", "#e79a92");
const NOT_BY_MOUTH = [...MOUTH, ...drawn(`${disc(18)}M-13-13l26 26`, "none", "#b3130e")];
const TIMES_OF_DAY = [[SUNRISE], [SUNRISE, MOON], [SUNRISE, NOON, MOON], [SUNRISE, NOON, SUNSET, MOON]];

function cup(ml: number): Drawing {
  const depth = 28 * Math.min(1, ml / CUP_ML);
  return [...drawn(`M-11 15h22v${-depth}h-22z`, WATER, "none"), ...drawn("M-11-16v31h22v-31")];
}

/** The dose, to fit one box. */
function amount({ dose, unit }: Treatment): Drawing {
  if (dose === null) return [];
  const whole = unit === "tablet" ? TABLET : SUPPOSITORY;
  const isCountable = unit !== "ml" && dose <= 4 && Number.isInteger(unit === "tablet" ? 2 * dose : dose);
  if (!isCountable)
    return [...placed(unit === "ml" ? SPOON : whole, 0, -9), ...placed(written(localNumber(dose)), 0, 12)];
  const count = Math.ceil(dose);
  return Array.from({ length: count }, (_, at) =>
    placed(
      at + 1 > dose ? HALF_TABLET : whole,
      count === 1 ? 0 : 20 * (at % 2) - 10,
      count <= 2 ? 0 : 20 * Math.floor(at / 2) - 10,
      count === 1 ? 1.3 : 1,
    ),
  ).flat();
}

function course(treatment: Treatment, times_a_day: number, days: number) {
  const times =
    TIMES_OF_DAY[times_a_day - 1] ??
    Array.from({ length: times_a_day }, (_, at) => written(localNumber(at + 1)));
  const band = HEADING + CELL * times.length + 2;
  const shapes: Drawing = [];
  for (let day = 0; day < days; day++) {
    const [column, top] = [day % DAYS_ACROSS, band * Math.floor(day / DAYS_ACROSS)];
    const [left, x] = [CELL / 2, CELL * (column + 1.5) + 1];
    if (column === 0) shapes.push(...placed(written(t("medicine.day")), left, top + HEADING / 2));
    shapes.push(...placed(written(localNumber(day + 1)), x, top + HEADING / 2));
    times.forEach((time, row) => {
      const y = top + HEADING + CELL * (row + 0.5);
      if (column === 0) shapes.push(...placed(time, left, y));
      shapes.push(...placed([...BOX, ...amount(treatment)], x, y));
    });
  }
  return { shapes, height: band * Math.ceil(days / DAYS_ACROSS) };
}

/** A picture with no doses over days, from left to right. */
function steps(treatment: Treatment): Drawing[] {
  const { unit, once, dose, up_to } = treatment;
  if (unit === "suppository") return [amount(treatment), NOT_BY_MOUTH];
  if (unit === "tablet") return [amount(treatment), ARROW, MOUTH];
  if (once || dose === null) return [SPOON, ARROW, MOUTH];
  return [LOOSE_STOOL, ARROW, cup(up_to ?? dose)];
}

export function dosePicture(treatment: Treatment): { shapes: Shape[]; height: number } {
  const { times_a_day, days } = treatment;
  if (times_a_day && days) return course(treatment, times_a_day, days);
  const shapes = steps(treatment).flatMap((drawing, at, all) =>
    placed(drawing, PICTURE_WIDTH / 2 + 80 * (at - (all.length - 1) / 2), 36, 1.7),
  );
  return { shapes, height: 72 };
}

const FONT = '700 14px "Bengali", Roboto, system-ui, sans-serif';
const IMAGE_SCALE = 4;
const MARGIN = 12;
const TITLE = 28;

/** A PNG of each dose under its title. */
export function doseImage(heading: string, doses: [title: string, treatment: Treatment][]): Promise<Blob> {
  const pictures = doses.map(([title, treatment]) => ({ title, ...dosePicture(treatment) }));
  const height = pictures.reduce((sum, picture) => sum + TITLE + picture.height + MARGIN, TITLE + MARGIN);
  const canvas = new OffscreenCanvas(IMAGE_SCALE * (PICTURE_WIDTH + 2 * MARGIN), IMAGE_SCALE * height);
  const pen = canvas.getContext("2d") as OffscreenCanvasRenderingContext2D;
  pen.fillStyle = PAPER;
  pen.fillRect(0, 0, canvas.width, canvas.height);
  Object.assign(pen, { font: FONT, textAlign: "center", textBaseline: "middle", lineWidth: 1.5 });
  Object.assign(pen, { lineCap: "round", lineJoin: "round" });
  const titled = (title: string) => placed(written(title), PICTURE_WIDTH / 2, TITLE / 2);
  const shapes = titled(heading);
  let top = TITLE;
  for (const picture of pictures) {
    shapes.push(...placed([...titled(picture.title), ...placed(picture.shapes, 0, TITLE)], 0, top));
    top += TITLE + picture.height + MARGIN;
  }
  for (const shape of placed(shapes, IMAGE_SCALE * MARGIN, IMAGE_SCALE * MARGIN, IMAGE_SCALE)) {
    const { x, y, scale = 1 } = shape;
    pen.setTransform(scale, 0, 0, scale, x, y);
    if ("text" in shape) {
      pen.fillStyle = INK;
      pen.fillText(shape.text, 0, 0, PICTURE_WIDTH);
      continue;
    }
    const visible = (colour: string) => (colour === "none" ? "transparent" : colour);
    [pen.fillStyle, pen.strokeStyle] = [visible(shape.fill), visible(shape.stroke)];
    const path = new Path2D(shape.path);
    pen.fill(path);
    pen.stroke(path);
  }
  return canvas.convertToBlob();
}

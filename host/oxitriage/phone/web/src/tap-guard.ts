/**
 * Ignores accidental taps on any control, before its handler sees them. There are two kinds:
 * the second tap of a double tap, and a tap on a control that has only just appeared or moved.
 * Times are the touch's own, so a busy phone that handles the second tap late still ignores it.
 */

/** From lifting the finger to touching again. */
const DOUBLE_TAP_MS = 400;
/** How far a finger drifts in a double tap: under half the distance between neighbouring questions. */
const DOUBLE_TAP_PX = 32;
/** A tap this soon after a control arrived was aimed at whatever was there before. */
const REACTION_MS = 300;
/** Half of the smallest control. After a smaller shift, the same control is still under the finger. */
const MOVED_PX = 22;

const CONTROLS = "button, a, label, input";
/** These take repeated taps, even as they move: a double tap selects a word, and no breath may be lost. */
const REPEATABLE = "input, [data-repeatable]";

interface Point {
  x: number;
  y: number;
}

interface Tap extends Point {
  down_ms: number;
  up_ms: number;
  control?: Element;
}

const distance = (a: Point, b: Point) => Math.hypot(a.x - b.x, a.y - b.y);

const arrivals = new WeakMap<Element, Point & { at_ms: number }>();
let tap: Tap | undefined;
/** The last tap that hit a control, even if it was ignored, so that a run of quick taps counts once. */
let previous: Tap | undefined;

function noteArrivals() {
  for (const control of document.querySelectorAll(CONTROLS)) {
    const { x, y } = control.getBoundingClientRect();
    // Scrolling is the user's own action, so it does not count as a move.
    const scrolled = control.closest("dialog, main")?.scrollTop ?? 0;
    const [place, before] = [{ x, y: y + scrolled }, arrivals.get(control)];
    if (!before || (distance(place, before) > MOVED_PX && !control.matches(REPEATABLE)))
      arrivals.set(control, { ...place, at_ms: performance.now() });
  }
}

function isSecondTap(tap: Tap, control: Element): boolean {
  if (!previous || tap.down_ms - previous.up_ms > DOUBLE_TAP_MS) return false;
  return control === previous.control
    ? !control.matches(REPEATABLE)
    : distance(tap, previous) < DOUBLE_TAP_PX;
}

const isTooSoon = (tap: Tap, control: Element) =>
  tap.down_ms - (arrivals.get(control)?.at_ms ?? -Infinity) < REACTION_MS;

function onDown({ clientX: x, clientY: y, timeStamp }: PointerEvent) {
  if (tap?.control) previous = tap;
  tap = { x, y, down_ms: timeStamp, up_ms: timeStamp };
}

function onUp({ timeStamp }: PointerEvent) {
  if (tap) tap.up_ms = timeStamp;
}

function ignoreIfAccidental(event: MouseEvent) {
  const control = (event.target as Element).closest(CONTROLS);
  const isKeyboard = event.type === "click" && event.detail === 0;
  if (!tap || !control || isKeyboard) return;
  tap.control ??= control;
  if (isSecondTap(tap, control) || isTooSoon(tap, control)) {
    event.preventDefault();
    event.stopPropagation();
  }
}

export function guardTaps() {
  new MutationObserver(noteArrivals).observe(document.body, {
    subtree: true,
    childList: true,
    characterData: true,
  });
  addEventListener("resize", noteArrivals); // The on-screen keyboard moves the footer.

  const first = { capture: true };
  addEventListener("pointerdown", onDown, first);
  addEventListener("pointerup", onUp, first);
  // The touch became a scroll.
  addEventListener("pointercancel", () => (tap = undefined), first);
  // Breaths are counted at pointerdown, a field takes the focus at mousedown, and the rest acts at click.
  for (const type of ["pointerdown", "mousedown", "click"] as const)
    addEventListener(type, ignoreIfAccidental, first);
}

// Gathers touches, typing and motion into the columns of a batch.

/** @typedef {{ time_us: number } & Record<string, unknown>} Row */

const ACTIONS = /** @type {const} */ ([
  ["touchstart", "TOUCH_ACTION_DOWN"],
  ["touchmove", "TOUCH_ACTION_MOVE"],
  ["touchend", "TOUCH_ACTION_UP"],
  ["touchcancel", "TOUCH_ACTION_CANCEL"],
]);

/** Apple's browsers report acceleration with the opposite sign to Android's, whose axes the server takes. */
const SIGN = navigator.vendor.startsWith("Apple") ? -1 : 1;

/** @type {(milliseconds: number) => number} */
export const micros = (milliseconds) => Math.round(1000 * milliseconds);

/** @type {(rows: Row[]) => import("./wire.js").Message | undefined} */
function columns(rows) {
  rows.sort((one, other) => one.time_us - other.time_us);
  return (
    rows[0] && Object.fromEntries(Object.keys(rows[0]).map((name) => [name, rows.map((row) => row[name])]))
  );
}

/**
 * Safari gives motion only if it is asked for during a tap. Without it, touch and typing still count.
 * @type {() => Promise<unknown>}
 */
export async function askForMotion() {
  const motion = /** @type {{ requestPermission?: () => Promise<string> } | undefined} */ (
    globalThis.DeviceMotionEvent
  );
  return motion?.requestPermission?.().catch(() => "denied");
}

export class Capture {
  /** @type {Row[]} */
  #touches = [];
  /** @type {Row[]} */
  #keys = [];
  /** @type {Record<string, Row[]>} */
  #motion = {};
  #lastReading = "";
  /** How many touches have lifted. */
  strokes = 0;

  /** @param {AbortSignal} signal Ends the capture. */
  constructor(signal) {
    for (const [type, action] of ACTIONS) {
      addEventListener(type, (event) => this.#touch(event, action), { passive: true, signal });
    }
    addEventListener("input", (event) => this.#type(event), { signal });
    addEventListener("devicemotion", (event) => this.#move(event), { signal });
  }

  /** @returns {import("./wire.js").Message | undefined} The events since the last call, if there are any. */
  take() {
    const [touches, keys] = [this.#touches, this.#keys].map((rows) => columns(rows.splice(0)));
    const motion = Object.entries(this.#motion).map(([sensor, rows]) => ({ sensor, ...columns(rows) }));
    this.#motion = {};
    return touches || keys || motion.length > 0 ? { touches, keys, motion } : undefined;
  }

  /** @param {TouchEvent} event @param {string} action */
  #touch(event, action) {
    this.strokes += Number(event.type === "touchend");
    for (const touch of event.changedTouches) {
      this.#touches.push({
        time_us: micros(event.timeStamp),
        pointer: touch.identifier >>> 0,
        action,
        x_px: touch.clientX * devicePixelRatio,
        y_px: touch.clientY * devicePixelRatio,
        pressure: touch.force || 0,
        size: (2 * (touch.radiusX || 0)) / screen.width,
      });
    }
  }

  /**
   * A soft keyboard tells only when the text changed. Pasting and completion are not keys.
   * @param {Event} event
   */
  #type(event) {
    const change = event instanceof InputEvent ? event.inputType : "";
    const typed = change === "insertText" || change === "insertCompositionText";
    if (typed || change === "deleteContentBackward") {
      this.#keys.push({
        time_us: micros(event.timeStamp),
        kind: typed ? "KEY_KIND_CHARACTER" : "KEY_KIND_BACKSPACE",
      });
    }
  }

  /** @param {DeviceMotionEvent} event */
  #move({ timeStamp, accelerationIncludingGravity: push, rotationRate: turn }) {
    /** @type {[string, number, (number | null | undefined)[]][]} */
    const sensors = [
      ["SENSOR_ACCELEROMETER", SIGN, [push?.x, push?.y, push?.z]],
      ["SENSOR_GYROSCOPE", Math.PI / 180, [turn?.alpha, turn?.beta, turn?.gamma]],
    ];
    // Browsers round motion, so a phone on a stand repeats one reading, which would pass for an emulator's.
    const reading = String(sensors[0][2]);
    const repeated = reading === this.#lastReading;
    this.#lastReading = reading;
    for (const [sensor, scale, axes] of repeated ? [] : sensors) {
      const [x, y, z] = axes.map((value) => scale * (value ?? Number.NaN));
      if (Number.isFinite(x + y + z)) {
        this.#motion[sensor] ??= [];
        this.#motion[sensor].push({ time_us: micros(timeStamp), x, y, z });
      }
    }
  }
}

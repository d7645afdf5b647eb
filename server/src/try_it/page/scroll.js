// Scrolls the page by script. While Chrome does the scrolling, it reports a finger only five times a second.

/** How long a fling takes to lose two thirds of its speed, and the speed at which it stops, in pixels per ms. */
const GLIDE_MS = 325;
const SLOWEST = 0.02;

/** The finger's latest place and time. */
let last = { y: 0, at: 0 };
let speed = 0;
let frame = 0;

/** @type {(from: number) => void} */
function glide(from) {
  frame = requestAnimationFrame((now) => {
    const elapsed = Math.max(now - from, 0);
    scrollBy(0, speed * elapsed);
    speed *= Math.exp(-elapsed / GLIDE_MS);
    if (Math.abs(speed) > SLOWEST) {
      glide(now);
    }
  });
}

/** @type {(event: TouchEvent) => void} */
function grab({ touches, timeStamp }) {
  cancelAnimationFrame(frame);
  speed = 0;
  last = { y: touches[0].clientY, at: timeStamp };
}

/** @type {(event: TouchEvent) => void} */
function drag(event) {
  // Two fingers still zoom.
  if (event.touches.length === 1 && event.cancelable) {
    event.preventDefault();
    const now = { y: event.touches[0].clientY, at: event.timeStamp };
    scrollBy(0, last.y - now.y);
    speed = (speed + (last.y - now.y) / Math.max(now.at - last.at, 4)) / 2;
    last = now;
  }
}

/** @type {(event: TouchEvent) => void} */
function release({ touches, timeStamp }) {
  if (touches.length > 0) {
    last = { y: touches[0].clientY, at: timeStamp };
  } else if (timeStamp - last.at < 100) {
    glide(performance.now());
  }
}

/** @type {(area: HTMLElement) => void} */
export function scrollByTouch(area) {
  area.addEventListener("touchstart", grab, { passive: true });
  area.addEventListener("touchmove", drag, { passive: false });
  area.addEventListener("touchend", release, { passive: true });
}

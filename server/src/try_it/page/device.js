// This browser as a device: a key that no script can read out, and the visitor to whom it belongs.

/** @typedef {{ visitor: number, keys: CryptoKeyPair }} Device */

/** @type {<T>(request: IDBRequest<T>) => Promise<T>} */
const done = (request) =>
  new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });

/** @type {() => Promise<IDBObjectStore>} */
async function store() {
  const opening = indexedDB.open("stillyou");
  opening.onupgradeneeded = () => opening.result.createObjectStore("device");
  return (await done(opening)).transaction("device", "readwrite").objectStore("device");
}

/** @type {() => Promise<Device>} */
export async function thisDevice() {
  const known = await done((await store()).get("this"));
  if (known) {
    return known;
  }
  const keys = await crypto.subtle.generateKey({ name: "ECDSA", namedCurve: "P-256" }, false, ["sign"]);
  const device = { visitor: crypto.getRandomValues(new Uint32Array(1))[0], keys };
  await done((await store()).put(device, "this"));
  return device;
}

/** @type {() => Promise<void>} */
export const forgetDevice = async () => done((await store()).clear());

/**
 * Touches are in CSS pixels times the pixel ratio. The density is unknown to a page.
 * @type {() => import("./wire.js").Message}
 */
export function describePhone() {
  const [width_px, height_px] = [Math.min, Math.max].map((side) =>
    Math.round(side(screen.width, screen.height) * devicePixelRatio),
  );
  return { model: "Web browser", width_px, height_px };
}

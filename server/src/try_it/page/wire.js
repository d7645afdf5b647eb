// The wire format: as much of protobuf and gRPC-Web as Attach and Push need, and the signature.

/** @typedef {Record<string, unknown>} Message */

/** @type {Record<string, string[]>} Each enum's values, from 1. */
const ENUMS = {
  TouchAction: ["DOWN", "MOVE", "UP", "CANCEL"].map((name) => `TOUCH_ACTION_${name}`),
  KeyKind: ["CHARACTER", "BACKSPACE", "OTHER"].map((name) => `KEY_KIND_${name}`),
  Sensor: ["ACCELEROMETER", "GYROSCOPE", "GRAVITY", "MAGNETOMETER"].map((name) => `SENSOR_${name}`),
};

/** @type {Record<string, Record<string, string>>} Each message's fields and their types, by tag from 1. */
const MESSAGES = {
  Request: { signed: "Signed" },
  Signed: { payload: "bytes", signature: "bytes" },
  Attachment: { ticket: "string", public_key: "bytes", phone: "Phone" },
  Phone: { model: "string", width_px: "int", height_px: "int", dpi: "float" },
  Batch: {
    user_id: "string",
    session_id: "string",
    sequence: "int",
    boot_id: "bytes",
    clock_us: "int",
    events: "Events",
  },
  Events: { touches: "Touches", motion: "Motion", keys: "Keys", keypad: "Touches", secret: "int" },
  Touches: {
    time_us: "int",
    pointer: "int",
    action: "TouchAction",
    x_px: "float",
    y_px: "float",
    pressure: "float",
    size: "float",
  },
  Keys: { time_us: "int", dwell_us: "int", kind: "KeyKind", pressure: "float", size: "float" },
  Motion: { sensor: "Sensor", time_us: "int", x: "float", y: "float", z: "float" },
};

/** @type {(text: string) => number[]} */
const utf8 = (text) => [...new TextEncoder().encode(text)];

/** @type {(value: bigint) => number[]} */
const varint = (value) =>
  value < 128n ? [Number(value)] : [Number(value & 127n) | 128, ...varint(value >> 7n)];

/** @type {(tag: number, bytes: Iterable<number> & { length: number }) => number[]} */
const delimited = (tag, bytes) => [(tag << 3) | 2, ...varint(BigInt(bytes.length)), ...bytes];

/** @type {(type: string, value: unknown) => number[]} */
function number(type, value) {
  if (type !== "float") {
    return varint(
      BigInt(type in ENUMS ? ENUMS[type].indexOf(String(value)) + 1 : /** @type {number} */ (value)),
    );
  }
  const view = new DataView(new ArrayBuffer(4));
  view.setFloat32(0, Number(value), true);
  return [...new Uint8Array(view.buffer)];
}

/** @type {(tag: number, type: string, value: unknown) => number[]} */
function field(tag, type, value) {
  if (type in MESSAGES) {
    return [value].flat().flatMap((each) => delimited(tag, encode(type, /** @type {Message} */ (each))));
  }
  if (type !== "string" && type !== "bytes" && !Array.isArray(value)) {
    return [(tag << 3) | (type === "float" ? 5 : 0), ...number(type, value)];
  }
  const bytes = Array.isArray(value)
    ? value.flatMap((each) => number(type, each))
    : type === "string"
      ? utf8(String(value))
      : /** @type {Uint8Array} */ (value);
  return bytes.length > 0 ? delimited(tag, bytes) : [];
}

/** @type {(type: string, message: Message) => Uint8Array<ArrayBuffer>} */
export function encode(type, message) {
  const fields = Object.entries(MESSAGES[type]);
  return new Uint8Array(
    fields.flatMap(([name, kind], place) => (message[name] ? field(place + 1, kind, message[name]) : [])),
  );
}

/**
 * An answer's fields by tag. Answers hold only integers, and bytes with a length.
 * @type {(bytes: Uint8Array) => { numbers: number[], parts: Uint8Array[] }}
 */
export function decode(bytes) {
  let at = 0;
  /** @type {() => number} */
  const next = () => {
    const byte = bytes[at++] ?? 0;
    return byte < 128 ? byte : byte - 128 + 128 * next();
  };
  /** @type {ReturnType<typeof decode>} */
  const fields = { numbers: [], parts: [] };
  while (at < bytes.length) {
    const [key, value] = [next(), next()];
    if ((key & 7) === 2) {
      fields.parts[key >> 3] = bytes.subarray(at, at + value);
      at += value;
    } else {
      fields.numbers[key >> 3] = value;
    }
  }
  return fields;
}

/** @type {(key: CryptoKey, type: "Attachment" | "Batch", message: Message) => Promise<Message>} */
export async function sign(key, type, message) {
  const payload = encode(type, message);
  const covered = new Uint8Array([...utf8(`stillyou.v1.${type}\0`), ...payload]);
  const signature = await crypto.subtle.sign({ name: "ECDSA", hash: "SHA-256" }, key, covered);
  return { payload, signature: new Uint8Array(signature) };
}

/** A gRPC status other than OK. */
export class Refusal extends Error {
  /** @param {number} code @param {string} message */
  constructor(code, message) {
    super(message);
    this.code = code;
  }
}

const FRAME_HEADER = 5;

/** @type {(method: "Attach" | "Push", signed: Message) => Promise<ReturnType<typeof decode>>} */
export async function call(method, signed) {
  const body = new Uint8Array([...new Uint8Array(FRAME_HEADER), ...encode("Request", { signed })]);
  new DataView(body.buffer).setUint32(1, body.length - FRAME_HEADER);
  const headers = { "content-type": "application/grpc-web+proto" };
  const signal = AbortSignal.timeout(15_000);
  const response = await fetch(`stillyou.v1.TelemetryService/${method}`, {
    method: "POST",
    headers,
    body,
    signal,
  });
  // A refusal of these calls has no message, and so carries its status among the headers.
  const code = Number(response.headers.get("grpc-status"));
  if (code !== 0) {
    throw new Refusal(code, decodeURIComponent(response.headers.get("grpc-message") ?? ""));
  }
  if (!response.ok) {
    throw new Error(`The server answered with status ${response.status}.`);
  }
  const answer = await response.arrayBuffer();
  return decode(new Uint8Array(answer, FRAME_HEADER, new DataView(answer).getUint32(1)));
}

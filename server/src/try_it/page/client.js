// Attaches with a ticket, and then numbers, signs and delivers batches.

import { micros } from "./capture.js";
import { describePhone } from "./device.js";
import { call, decode, Refusal, sign } from "./wire.js";

/** @typedef {import("./wire.js").Message} Message */

const ALLOW = 1;
/** `INVALID_ARGUMENT` and `ALREADY_EXISTS`: this batch will never be taken, but the next may be. */
const BAD_BATCH = [3, 6];
/** `NOT_FOUND`, `PERMISSION_DENIED`, `FAILED_PRECONDITION` and `UNAUTHENTICATED`. */
const SESSION_OVER = [5, 7, 9, 16];
const MOST_WAITING = 120;

/** @type {(error: unknown) => boolean} */
export const endsSession = (error) => error instanceof Refusal && SESSION_OVER.includes(error.code);

export class Client {
  /** @type {Promise<Message>[]} Signed batches without an acknowledgement, oldest first. */
  #waiting = [];
  /** @type {Promise<unknown>} */
  #delivering = Promise.resolve();
  #key;
  #header;
  #sleptMs = Date.now() - performance.now();
  #bootId = crypto.getRandomValues(new Uint8Array(16));
  /** What the latest acknowledgement said. */
  allowed = true;

  /** @param {CryptoKey} key @param {{ user_id: string, session_id: string, sequence: number }} header */
  constructor(key, header) {
    this.#key = key;
    this.#header = header;
  }

  /** @param {CryptoKeyPair} keys @param {string} ticket @returns {Promise<Client>} */
  static async attach({ publicKey, privateKey }, ticket) {
    const public_key = new Uint8Array(await crypto.subtle.exportKey("raw", publicKey));
    const attachment = await sign(privateKey, "Attachment", { ticket, public_key, phone: describePhone() });
    const { parts, numbers } = await call("Attach", attachment);
    const [user_id, session_id] = [parts[1], parts[2]].map((bytes) => new TextDecoder().decode(bytes));
    return new Client(privateKey, { user_id, session_id, sequence: numbers[3] });
  }

  /**
   * Sends these events after all that still waits. What fails stays for the next call, byte for byte.
   * @param {Message | undefined} events
   * @returns {Promise<unknown>}
   */
  send(events) {
    if (events) {
      const batch = { ...this.#header, boot_id: this.#boot(), clock_us: micros(performance.now()), events };
      this.#header.sequence += 1;
      this.#waiting.push(sign(this.#key, "Batch", batch));
    }
    const deliver = () => this.#deliver();
    this.#delivering = this.#delivering.then(deliver, deliver);
    return this.#delivering;
  }

  /** @returns {Uint8Array} A page's clock may stop while the phone sleeps, and must then count as a new one. */
  #boot() {
    const sleptMs = Date.now() - performance.now();
    if (Math.abs(sleptMs - this.#sleptMs) > 1000) {
      this.#sleptMs = sleptMs;
      this.#bootId = crypto.getRandomValues(new Uint8Array(16));
    }
    return this.#bootId;
  }

  /** @returns {Promise<void>} */
  async #deliver() {
    this.#waiting = this.#waiting.slice(-MOST_WAITING);
    while (this.#waiting.length > 0) {
      try {
        const answer = await call("Push", await this.#waiting[0]);
        this.allowed = decode(answer.parts[1]).numbers[3] === ALLOW;
      } catch (error) {
        if (!(error instanceof Refusal && BAD_BATCH.includes(error.code))) {
          throw error;
        }
        console.error(error);
      }
      this.#waiting.shift();
    }
  }
}

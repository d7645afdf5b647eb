// The mock bank's screens: sign in, look around, pay, and answer a challenge.

import { askForMotion, Capture } from "./capture.js";
import { Client, endsSession } from "./client.js";
import { forgetDevice, thisDevice } from "./device.js";
import { scrollByTouch } from "./scroll.js";

/** @typedef {{ decision: string, why: string, challenge: string, reference: string }} Answer */

/** How long, and with how many touches, the owner should use the page before handing it over. */
const OWNER_SECONDS = 60;
const OWNER_STROKES = 40;

const PAYEES = [
  "Groceries",
  "Railway",
  "Bookshop",
  "Pharmacy",
  "Bakery",
  "Electricity",
  "Cinema",
  "Café",
  "Bicycle repair",
];

/** @type {<T extends HTMLElement>(id: string, kind: new () => T) => T} */
function element(id, kind) {
  const found = document.getElementById(id);
  if (!(found instanceof kind)) {
    throw new Error(`The page has no #${id}.`);
  }
  return found;
}

/** @type {(id: string) => HTMLElement} */
const part = (id) => element(id, HTMLElement);

const dialog = element("challenge", HTMLDialogElement);

/** @type {(action: string, fields: object) => Promise<unknown>} */
async function backend(action, fields) {
  const body = JSON.stringify({ visitor: (await thisDevice()).visitor, ...fields });
  const response = await fetch(`bank/${action}`, {
    method: "POST",
    headers: { "content-type": "application/json" },
    body,
  });
  if (!response.ok) {
    throw new Error(await response.text());
  }
  return response.json();
}

/** @type {(work: () => Promise<unknown>) => Promise<void>} Shows its failure, or else clears the last one. */
async function attempt(work) {
  try {
    await work();
    part("trouble").textContent = "";
  } catch (error) {
    part("trouble").textContent = `That did not work: ${error instanceof Error ? error.message : error}`;
  }
}

class Visit {
  #stop = new AbortController();
  #capture = new Capture(this.#stop.signal);
  #began = performance.now();
  #timer = setInterval(() => attempt(() => this.#tick()), 1000);
  #challenge = "";
  #session;
  #client;

  /** @param {string} session @param {Client} client */
  constructor(session, client) {
    this.#session = session;
    this.#client = client;
    const { signal } = this.#stop;
    part("pass").addEventListener("click", () => attempt(() => this.#answer(true)), { signal });
    part("fail").addEventListener("click", () => attempt(() => this.#answer(false)), { signal });
    part("payment").addEventListener("submit", () => attempt(() => this.#pay()), { signal });
    document.body.dataset.screen = "account";
  }

  /** @returns {Promise<void>} */
  async #tick() {
    const seconds = (performance.now() - this.#began) / 1000;
    const learned = Math.min(seconds / OWNER_SECONDS, this.#capture.strokes / OWNER_STROKES, 1);
    element("learned", HTMLProgressElement).value = learned;
    const advice =
      learned < 1
        ? "Scroll up and down as you usually would."
        : "Now hand the phone to a friend, and let them scroll.";
    if (part("advice").textContent !== advice) {
      part("advice").textContent = advice;
    }
    if (!(await this.#flush()) && !dialog.open) {
      await this.#ask("check", {});
    }
  }

  /** @returns {Promise<boolean>} Whether the phone has been told to go on. */
  async #flush() {
    try {
      await this.#client.send(this.#capture.take());
      return this.#client.allowed;
    } catch (error) {
      if (endsSession(error)) {
        dialog.close();
        return false;
      }
      throw error;
    }
  }

  /** @returns {Promise<void>} */
  async #pay() {
    await this.#flush();
    const allowed = await this.#ask("check", { payment: true });
    part("paid").textContent = allowed
      ? "Sent, though no money moved."
      : "Not sent. Confirm that it is you, and send it again.";
  }

  /** @param {boolean} passed @returns {Promise<unknown>} */
  #answer(passed) {
    // If the session has ended meanwhile, a check says so.
    return this.#ask("step-up", { challenge: this.#challenge, passed }).catch(() => this.#ask("check", {}));
  }

  /** @param {string} action @param {object} fields @returns {Promise<boolean>} Whether the backend allows. */
  async #ask(action, fields) {
    const answer = /** @type {Answer} */ (await backend(action, { session: this.#session, ...fields }));
    this.#challenge = answer.challenge;
    this.#client.allowed = answer.decision === "allow";
    if (answer.challenge) {
      part("why").textContent = answer.why;
      part("reference").textContent = answer.reference;
      dialog.showModal();
    } else {
      dialog.close();
      if (!this.#client.allowed) {
        this.#end(
          `${answer.decision === "deny" ? "You were denied." : "You were signed out."} ${answer.why}`,
        );
      }
    }
    return this.#client.allowed;
  }

  /** @param {string} why */
  #end(why) {
    clearInterval(this.#timer);
    this.#stop.abort();
    part("notice").textContent = why;
    document.body.dataset.screen = "welcome";
  }
}

/** @type {() => Promise<Visit>} */
async function signIn() {
  await askForMotion();
  const session = crypto.randomUUID();
  const ticket = String(await backend("sign-in", { session }));
  return new Visit(session, await Client.attach((await thisDevice()).keys, ticket));
}

/** @type {() => Promise<void>} */
async function forget() {
  await backend("forget", {});
  await forgetDevice();
  part("notice").textContent = "All that was learned about you is erased.";
}

/** @type {(day: number) => HTMLElement} */
function transaction(day) {
  const row = document.createElement("li");
  const date = new Date(Date.now() - day * 86_400_000).toLocaleDateString(undefined, { dateStyle: "medium" });
  for (const text of [
    PAYEES[(day * 7) % PAYEES.length],
    `−${(((day * 7919) % 8000) / 100 + 2.5).toFixed(2)}`,
    date,
  ]) {
    row.appendChild(document.createElement("span")).textContent = text;
  }
  return row;
}

for (const [id, work] of /** @type {const} */ ([
  ["sign-in", signIn],
  ["forget", forget],
])) {
  const button = element(id, HTMLButtonElement);
  button.onclick = async () => {
    button.disabled = true;
    await attempt(work);
    button.disabled = false;
  };
}
part("payment").addEventListener("submit", (event) => event.preventDefault());
part("transactions").append(...Array.from({ length: 600 }, (_, day) => transaction(day)));
scrollByTouch(part("account"));
part("no-touch").hidden = navigator.maxTouchPoints > 0;
dialog.addEventListener("cancel", (event) => event.preventDefault());

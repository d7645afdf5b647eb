// Runs in the page. Gives the names of the test vectors that its script encodes and signs correctly.

/** @param {{ key: { jwk: JsonWebKey }, cases: Record<string, string>[] }} vectors */
// biome-ignore lint/correctness/noUnusedVariables: the test calls it
async function check({ key: { jwk }, cases }) {
  const { sign } = await import("./wire.js");
  const load = (key, use) =>
    crypto.subtle.importKey("jwk", key, { name: "ECDSA", namedCurve: "P-256" }, false, [use]);
  const [secret, open] = [await load(jwk, "sign"), await load({ ...jwk, d: undefined }, "verify")];
  const withBytes = (name, value) =>
    ["public_key", "boot_id"].includes(name) ? Uint8Array.fromBase64(value) : value;
  const passed = [];
  for (const { name, type, message, payload_hex, signed_bytes_hex } of cases) {
    const { payload, signature } = await sign(
      secret,
      type.split(".").pop(),
      JSON.parse(JSON.stringify(message), withBytes),
    );
    const covered = Uint8Array.fromHex(signed_bytes_hex);
    const genuine = await crypto.subtle.verify({ name: "ECDSA", hash: "SHA-256" }, open, signature, covered);
    passed.push(genuine && payload.toHex() === payload_hex ? name : `wrong: ${payload.toHex()}`);
  }
  return passed;
}

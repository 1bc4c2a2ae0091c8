import { createHash, createPrivateKey, randomUUID, sign } from "node:crypto";

const PAYLOAD_TYPE = "application/vnd.tieout.claim.v1+json";

// `key` is the parsed file from `tieout agent add --key-out`. `claim` has profile, subject and state.
export function signClaim(key, claim) {
  const stamped = { agent: key.name, id: randomUUID(), time: new Date().toISOString(), ...claim };
  const payload = Buffer.from(JSON.stringify(stamped));
  // Both lengths count bytes, not characters.
  const header = Buffer.from(`DSSEv1 ${PAYLOAD_TYPE.length} ${PAYLOAD_TYPE} ${payload.length} `);

  const [seed, publicKey] = [key.private_key, key.public_key].map((text) => Buffer.from(text, "base64"));
  const jwk = { kty: "OKP", crv: "Ed25519", d: seed.toString("base64url"), x: publicKey.toString("base64url") };
  const signature = sign(null, Buffer.concat([header, payload]), createPrivateKey({ format: "jwk", key: jwk }));
  const keyid = createHash("sha256").update(publicKey).digest("hex").slice(0, 32);
  return {
    payloadType: PAYLOAD_TYPE,
    payload: payload.toString("base64"),
    signatures: [{ keyid, sig: signature.toString("base64") }],
  };
}

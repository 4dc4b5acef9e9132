/**
 * X.509 certificates with which the proxy opens one command's own TLS connections, to add the user's login to them.
 * Only that command trusts the authority, whose key is never stored.
 */
import { createHash, generateKeyPairSync, type KeyObject, randomBytes, sign } from "node:crypto";
import { isIPv4 } from "node:net";

const DAY_MS = 24 * 3_600_000;

/** One DER value. Lengths stay under 65,536. */
function der(tag: number, ...parts: Uint8Array[]): Buffer {
  const { length } = Buffer.concat(parts);
  const size = length < 128 ? [length] : length < 256 ? [0x81, length] : [0x82, length >> 8, length & 255];
  return Buffer.concat([Buffer.from([tag, ...size]), ...parts]);
}

const sequence = (...parts: Uint8Array[]) => der(0x30, ...parts);
const oid = (hex: string) => der(0x06, Buffer.from(hex, "hex"));
const time = (ms: number) => der(0x17, Buffer.from(new Date(ms).toISOString().replace(/^\d\d|[-:T]|\.\d+/g, "")));
const nameOf = (common: string) => sequence(der(0x31, sequence(oid("550403"), der(0x0c, Buffer.from(common)))));
const TRUE = der(0x01, Buffer.from([0xff]));
const ECDSA_SHA256 = sequence(oid("2a8648ce3d040302"));
const extension = (id: string, value: Buffer, isCritical = false) =>
  sequence(oid(id), ...(isCritical ? [TRUE] : []), der(0x04, value));

interface Party {
  name: string;
  publicKey: Buffer;
  privateKey: KeyObject;
}

function partyOf(name: string): Party {
  const { publicKey, privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  return { name, publicKey: publicKey.export({ type: "spki", format: "der" }), privateKey };
}

const keyId = ({ publicKey }: Party) => createHash("sha1").update(publicKey).digest();

function issue(subject: Party, issuer: Party, extensions: Buffer[]): string {
  const ids = [extension("551d0e", der(0x04, keyId(subject))), extension("551d23", sequence(der(0x80, keyId(issuer))))];
  const body = sequence(
    der(0xa0, der(0x02, Buffer.from([2]))),
    der(0x02, Buffer.from([1]), randomBytes(15)),
    ECDSA_SHA256,
    nameOf(issuer.name),
    sequence(time(Date.now() - DAY_MS), time(Date.now() + 2 * DAY_MS)),
    nameOf(subject.name),
    subject.publicKey,
    der(0xa3, sequence(...ids, ...extensions)),
  );
  const whole = sequence(body, ECDSA_SHA256, der(0x03, Buffer.from([0]), sign("sha256", body, issuer.privateKey)));
  return `-----BEGIN CERTIFICATE-----\n${whole.toString("base64").replace(/.{1,64}/g, "$&\n")}-----END CERTIFICATE-----\n`;
}

/** `hosts` are names or IPv4 addresses. All three results are PEM. */
export function certificatesFor(hosts: string[]): { authority: string; cert: string; key: string } {
  const [authority, server] = [partyOf("baton sandbox authority"), partyOf("baton sandbox proxy")];
  const names = hosts.map((host) =>
    isIPv4(host) ? der(0x87, Buffer.from(host.split(".").map(Number))) : der(0x82, Buffer.from(host)),
  );
  const signsCertificates = extension("551d0f", der(0x03, Buffer.from([2, 4])), true);
  const servesTls = extension("551d25", sequence(oid("2b06010505070301")));
  return {
    authority: issue(authority, authority, [extension("551d13", sequence(TRUE), true), signsCertificates]),
    cert: issue(server, authority, [extension("551d11", sequence(...names)), servesTls]),
    key: server.privateKey.export({ type: "pkcs8", format: "pem" }).toString(),
  };
}

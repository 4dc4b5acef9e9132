/** Java reads no PEM bundle, so a command's authorities are written for it as a JKS file. */

const MAGIC = 0xfeedfeed;
const VERSION = 2;
const TRUSTED_CERTIFICATE = 2;
/** Java checks the closing digest only if it is given the store's password. */
const DIGEST_BYTES = 20;
const DATE_BYTES = 8;

function number(value: number, bytes = 4): Buffer {
  const written = Buffer.alloc(bytes);
  written.writeUIntBE(value, 0, bytes);
  return written;
}

const name = (text: string): Buffer[] => [number(text.length, 2), Buffer.from(text)];

export function javaTrustStore(pem: string): Buffer {
  const certificates = [...pem.matchAll(/-----BEGIN CERTIFICATE-----([^-]+)/g)].map(([, body = ""]) =>
    Buffer.from(body, "base64"),
  );
  const entries = certificates.flatMap((der, at) => [
    ...[number(TRUSTED_CERTIFICATE), ...name(`authority-${at}`), Buffer.alloc(DATE_BYTES)],
    ...[...name("X.509"), number(der.length), der],
  ]);
  const header = [MAGIC, VERSION, certificates.length].map((value) => number(value));
  return Buffer.concat([...header, ...entries, Buffer.alloc(DIGEST_BYTES)]);
}

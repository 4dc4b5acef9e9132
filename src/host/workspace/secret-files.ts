/**
 * Which files on this disk are secret, for the sandbox, the file tools, a folder's history and a handoff alike. The
 * name decides, but for what is only named like a key: certificates, public keys and Keynote's documents.
 */
import { isSecretPath, mayBePublic } from "../../task/policy/paths";
import { ifAccessible, readInto, tryLstat } from "../os/fs";

/** No key is larger than this, and a bundle of certificates is far smaller than the second. */
const [MAX_KEY_BYTES, MAX_BUNDLE_BYTES] = [64 * 1024, 1024 * 1024];
const PUBLIC_BLOCK = /^((TRUSTED |X509 )?CERTIFICATE( REQUEST)?|X509 CRL|(\w+ )?PUBLIC KEY( BLOCK)?|\w+ PARAMETERS)$/;
const known = new Map<string, { version: string; isPublic: boolean }>();

function isPublicContent(text: string, size: number): boolean {
  const blocks = [...text.matchAll(/-----BEGIN (.*?)-----/g)].map(([, label = ""]) => label);
  if (blocks.length > 0) return size <= MAX_BUNDLE_BYTES && blocks.every((label) => PUBLIC_BLOCK.test(label));
  return size > MAX_KEY_BYTES || text.startsWith("PK\x03\x04") || /^(ssh|ecdsa)-\S+ AAAA\S+.*\s*$/.test(text);
}

/** `real` has no link in it. Whatever cannot be told from its content stays a secret. */
export function isPublicFile(real: string): boolean {
  const stats = mayBePublic(real) ? tryLstat(real) : undefined;
  if (!stats?.isFile()) return false;
  const version = `${stats.ino} ${stats.size} ${stats.ctimeMs}`;
  if (known.get(real)?.version !== version) {
    const buffer = Buffer.alloc(Math.min(stats.size, MAX_BUNDLE_BYTES));
    const length = ifAccessible(() => readInto(buffer, real, 0));
    known.set(real, {
      version,
      isPublic: !!length && isPublicContent(buffer.toString("latin1", 0, length), stats.size),
    });
  }
  return !!known.get(real)?.isPublic;
}

/** `path` is relative to `root`. A folder's ends in a slash. */
export const isSecretFile = (root: string, path: string): boolean =>
  isSecretPath(path) && !isPublicFile(`${root}/${path}`);

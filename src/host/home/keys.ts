/** This device's secret key, in a file that only the user can read. */
import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import * as z from "zod/mini";
import { hex, unhex } from "../../../sync/bytes";
import { DeviceName, type Identity, identityFrom } from "../../../sync/identity";
import { Hash } from "../../../sync/record";
import { Refusal } from "../../../sync/refusal";
import { nodeCrypto } from "../os/crypto";
import type { Variables } from "../os/variables";

/** `former` holds the public keys that this device had before it was revoked and paired again. */
const KeyFile = z.object({ name: DeviceName, secret: Hash, former: z.array(Hash) });
type KeyFile = z.infer<typeof KeyFile>;

export interface Keys extends KeyFile {
  identity: Identity;
}

function create(path: string, name: string, former: string[]): KeyFile {
  if (!DeviceName.safeParse(name).success) throw new Refusal("BATON_DEVICE must be 1 to 64 printable characters.");
  const file = { name, secret: hex(nodeCrypto.random(32)), former };
  writeFileSync(`${path}.new`, JSON.stringify(file), { mode: 0o600, flush: true });
  renameSync(`${path}.new`, path);
  return file;
}

function read(path: string): KeyFile {
  try {
    return KeyFile.parse(JSON.parse(readFileSync(path, "utf8")));
  } catch {
    throw new Refusal(`This device's key file, ${path}, cannot be read. Restore it, or delete it and pair again.`);
  }
}

export function loadKeys(path: string, variables: Variables): Keys {
  const file = existsSync(path) ? read(path) : create(path, variables.BATON_DEVICE || hostname(), []);
  return { ...file, identity: identityFrom(nodeCrypto, unhex(file.secret), file.name, "computer") };
}

export function replaceKeys(path: string, { name, former, identity }: Keys): void {
  create(path, name, [...former, identity.card.key]);
}

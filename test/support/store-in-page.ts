/** Runs in a browser: holds the phone's IndexedDB store to one clause of the contract. */
import { nobleCrypto } from "../../src/phone/platform/crypto";
import { Database } from "../../src/phone/platform/database";
import { blobsIn, storeIn } from "../../src/phone/platform/store";
import { CONTRACT, type Subject } from "./store-contract";

async function open(): Promise<Subject> {
  const database = await Database.open();
  return { store: storeIn(database), blobs: blobsIn(database, nobleCrypto), reopen: open };
}

async function examine(clause: string): Promise<string> {
  await (await Database.open()).erase();
  return JSON.stringify(await CONTRACT[clause](await open()));
}

Object.assign(globalThis, { examine });

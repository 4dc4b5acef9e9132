import { Refusal } from "../../sync/refusal";
import { connect } from "../client/connect";
import type { Connection } from "../client/connection";
import { type Output, print } from "./print";

export async function join(link: string, { json }: Output): Promise<void> {
  const connection = await connect();
  const host = (await connection.call("join", { link })) ?? (await joinWithNewKey(connection, link));
  print(json ? JSON.stringify(host) : `Paired with ${host.name}, where this device's role is ${host.role}.`);
}

async function joinWithNewKey(connection: Connection, link: string) {
  await connection.call("rekey", {}).catch((error) => {
    // The daemon exits once the new key is stored.
    if (!(error instanceof Refusal && error.code === "lost")) throw error;
  });
  console.error("This device had been revoked, so it has taken a new key. Pair it again with any other devices.");
  const host = await (await connect()).call("join", { link });
  if (!host) throw new Refusal("The new key was refused too. Run baton pair on the other device again.");
  return host;
}

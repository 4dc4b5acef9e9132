import { Refusal } from "../../sync/refusal";
import { connect } from "../client/connect";
import type { Connection } from "../client/connection";
import { plain } from "../task/plain";
import { type Output, print } from "./print";

export async function join(link: string, { json, yes }: Output & { yes?: boolean }): Promise<void> {
  const connection = await connect();
  const host = (await connection.call("join", { link, yes })) ?? (await joinWithNewKey(connection, link));
  if (json) return print(JSON.stringify(host));
  print(plain(`Paired with ${host.name}, where this device's role is ${host.role}.`));
  if (host.others.length > 0)
    print(plain(`It has that role in the whole group, which also has ${host.others.join(", ")}.`));
  if (!host.member) print("This pairing is with that computer alone.");
}

/** Returns a connection to the daemon that has the new key. */
export async function takeNewKey(connection: Connection): Promise<Connection> {
  await connection.call("rekey", {}).catch((error) => {
    // The daemon exits once the new key is stored.
    if (!(error instanceof Refusal && error.code === "lost")) throw error;
  });
  return connect();
}

async function joinWithNewKey(connection: Connection, link: string) {
  const renewed = await takeNewKey(connection);
  console.error(
    "This device had been revoked, so it has taken a new key. Pair it again with any device outside that group.",
  );
  const host = await renewed.call("join", { link });
  if (!host) throw new Refusal("The new key was refused too. Run baton pair on the other device again.");
  return host;
}

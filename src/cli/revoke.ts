import { connect } from "../client/connect";
import { type Output, print } from "./print";

const STATES = {
  done: "has cut it off too.",
  later: "is out of reach, and will cut it off when it next connects.",
  ignored: "takes no revocations from this device, which is not an admin there. Revoke it there too.",
};

export async function revoke(device: string, { json }: Output): Promise<void> {
  const revoked = await (await connect()).call("revoke", { device });
  if (json) return print(JSON.stringify(revoked));
  print(`Revoked ${revoked.name}. It keeps what it has already received.`);
  for (const { name, state } of revoked.others) print(`${name} ${STATES[state]}`);
}

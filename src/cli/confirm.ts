import { Refusal } from "../../sync/refusal";
import { connect } from "../client/connect";
import { shortId } from "../task/commands";
import { oneLine, plain } from "../task/plain";
import { nextKey } from "./keypress";
import { print } from "./print";

export async function confirm(device: string, options: { for?: number; yes?: boolean; json?: boolean }): Promise<void> {
  const connection = await connect();
  const { name, passes, grants } = await connection.call("review", { device });
  const say = options.json ? console.error : print;
  const when = (at: number) => new Date(at).toLocaleString();
  for (const { issuer, role, lapsed, expires } of passes)
    say(
      `${name} has the role ${role} on ${issuer.name}. Its pass ${lapsed ? "has expired" : `ends ${when(expires)}`}.`,
    );
  say(grants.length > 0 ? "Open grants, under which input to these tasks runs unasked:" : "No task has an open grant.");
  for (const { task, goal, covers } of grants) say(plain(`  ${shortId(task)}  ${oneLine(goal, 40)}: ${covers}`));

  if (!options.yes && !process.stdin.isTTY) throw new Refusal("Nothing was renewed. To confirm, add --yes.");
  if (!options.yes && (await nextKey(`Confirm ${name}? [y/N] `)) !== "y") throw new Refusal("Nothing was renewed.");
  const renewed = [];
  for (const { key, issuer } of passes) {
    const { role, expires } = await connection.call("confirm", { key, issuer: issuer.key, passMs: options.for });
    renewed.push({ on: issuer.name, role, expires: new Date(expires).toISOString() });
    say(`Renewed on ${issuer.name} until ${when(expires)}.`);
  }
  if (options.json) print(JSON.stringify({ name, passes: renewed, grants }));
}

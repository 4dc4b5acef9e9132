import { connect } from "../client/connect";
import { shortId } from "../task/commands";
import { oneLine, plain } from "../task/plain";
import { requireConsent } from "./keypress";
import { print } from "./print";

export async function confirm(device: string, options: { for?: number; yes?: boolean; json?: boolean }): Promise<void> {
  const connection = await connect();
  const { name, passes, grants } = await connection.call("review", { device });
  const say = options.json ? console.error : print;
  const ending = (at: number | null) => (at ? `ends ${new Date(at).toLocaleString()}` : "has no end");
  const where = ({ member, issuer }: (typeof passes)[number]) => (member ? "in the group" : `on ${issuer.name}`);
  for (const pass of passes)
    say(
      `${name} has the role ${pass.role} ${where(pass)}. Its pass ${pass.lapsed ? "has expired" : ending(pass.expires)}.`,
    );
  say(grants.length > 0 ? "Open grants, under which input to these tasks runs unasked:" : "No task has an open grant.");
  for (const { task, goal, covers } of grants) say(plain(`  ${shortId(task)}  ${oneLine(goal, 40)}: ${covers}`));

  await requireConsent(`Confirm ${name}?`, options.yes);
  const renewed = [];
  for (const pass of passes) {
    const { key, issuer } = pass;
    const { role, expires } = await connection.call("confirm", { key, issuer: issuer.key, passMs: options.for });
    renewed.push({ on: issuer.name, role, expires: expires && new Date(expires).toISOString() });
    say(`Renewed ${where(pass)}. The pass ${ending(expires)}.`);
  }
  if (options.json) print(JSON.stringify({ name, passes: renewed, grants }));
}

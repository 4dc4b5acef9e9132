/** `baton group`: brings the pairings from before groups into this device's group, on the user's word. */
import { connect } from "../client/connect";
import { plain } from "../task/plain";
import { requireConsent } from "./keypress";
import { type Output, report } from "./print";

export async function group(options: Output & { yes?: boolean }): Promise<void> {
  const connection = await connect();
  const { earlier, members } = await connection.call("ungrouped", {});
  if (earlier.length === 0)
    return report(options, [], () => "There is no pairing from before groups that this device can bring in.");
  const joining = earlier.map(({ name, role }) => `  ${name}, as ${role}`).join("\n");
  const everyone = [...members, ...earlier.map(({ name }) => name)].join(", ");
  console.error(
    plain(`These are paired with this device alone:\n${joining}\nEach would have that role on all of: ${everyone}.`),
  );
  await requireConsent("Make them one group?", options.yes);
  const widened = await connection.call("widen", { keys: earlier.map(({ key }) => key) });
  const lines = widened.map(({ name, joined }) =>
    joined
      ? `${name} has joined.`
      : `${name} has not confirmed. It joins when it next connects or, if it has a group of its own, once you run baton group there.`,
  );
  report(options, widened, () => plain(lines.join("\n")));
}

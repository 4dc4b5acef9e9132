/** `baton hooks`: lists the hooks of this folder, and gives or withdraws trust in the repository's. */
import { Refusal } from "../../sync/refusal";
import { connect, variables } from "../client/connect";
import { visible } from "../task/plain";
import { HOOK_WORDING } from "../task/wording/hooks";
import { requireConsent } from "./keypress";
import { type Output, paint, print, report } from "./print";

export async function hooks(action: string | undefined, options: Output & { yes?: boolean }): Promise<void> {
  const connection = await connect();
  const here = { folder: process.cwd(), variables: variables() };
  if (action === "untrust") {
    await connection.call("trustHooks", here);
    return report(options, { trusted: false }, () => "This repository's hooks will ask before they run again.");
  }
  const { hooks, digest, notes } = await connection.call("hooks", here);
  const files = [...Map.groupBy(hooks, ({ source }) => source)].map(([source, own]) => {
    const lines = own.map(({ event, matcher, command }) =>
      visible(`  ${event}${matcher && ` (${matcher})`}: ${command}`),
    );
    const standing = own[0]?.trusted ? "" : paint("yellow", "  not trusted yet: baton hooks trust");
    return [paint("bold", visible(source)) + standing, ...lines].join("\n");
  });
  const text =
    [...files, ...notes.map((note) => paint("yellow", visible(note)))].join("\n") || "No hook is set up here.";
  if (action !== "trust") return report(options, { hooks, notes }, () => text);
  if (!digest) throw new Refusal("This repository has no hooks to trust.");
  (options.json ? console.error : print)(`${text}\n${HOOK_WORDING.en.trust}`);
  await requireConsent("Trust this repository's hooks?", options.yes);
  await connection.call("trustHooks", { ...here, digest });
  report(options, { trusted: true }, () => "They are trusted.");
}

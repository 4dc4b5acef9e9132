/** The part of `baton setup` that says what it found of other agents' set-ups, and offers to copy what it cannot use in place. */
import { variables } from "../client/connect";
import type { Connection, Returned } from "../client/connection";
import { visible } from "../task/plain";
import { type Output, paint, print, report, table } from "./print";
import { Questions } from "./setup-prompts";

type Survey = Returned<"survey">;
type Offer = Survey["offers"][number];

const MAX_NAMES = 8;
const MAX_LINE_CHARS = 70;

function listed(names: string[]): string {
  const shown = names.slice(0, MAX_NAMES).map(visible);
  const all = names.length > MAX_NAMES ? [...shown, `and ${names.length - MAX_NAMES} more`] : shown;
  return all.join(all.join(", ").length > MAX_LINE_CHARS ? "\n" : ", ");
}

function foundText({ instructions, skills, commands, hooks, notes }: Survey): string {
  const files = Map.groupBy(
    hooks,
    ({ source, trusted }) => source + (trusted ? "" : ", which ask for your trust first"),
  );
  const rows = Object.entries({
    Instructions: instructions,
    Skills: skills,
    Commands: commands.map((name) => `/${name}`),
    Hooks: [...files].map(([file, { length }]) => `${length} in ${file}`),
  }).flatMap(([kind, names]) => (names.length > 0 ? [[`  ${kind}`, listed(names)]] : []));
  const found = rows.length > 0 ? [`${paint("bold", "baton reads these where they are:")}\n${table(rows)}`] : [];
  return [...found, ...notes.map((note) => paint("yellow", visible(note)))].join("\n");
}

function offerText({ kind, source, folder, items, caution }: Offer): string {
  const what = kind === "servers" ? "MCP servers" : "Standing grants";
  const title = `${what} from ${source}, for ${folder ?? "every folder"}:`;
  const lines = [
    ...items.map((item) => `  ${visible(item)}`),
    ...(caution ? [paint("yellow", `  ${visible(caution)}`)] : []),
  ];
  return [`\n${paint("bold", visible(title))}`, ...lines].join("\n");
}

async function askEach(offers: Offer[]): Promise<Offer[]> {
  using ask = new Questions();
  const chosen: Offer[] = [];
  for (const offer of offers) {
    print(offerText(offer));
    if (/^y/i.test(await ask.line("Import? y or n", "n"))) chosen.push(offer);
  }
  return chosen;
}

/** `yes` takes each offer that has no caution. With `isAside`, finding nothing prints nothing. */
export async function importSetup(
  connection: Connection,
  options: Output & { yes?: boolean },
  isAside = false,
): Promise<void> {
  const here = { folder: process.cwd(), variables: variables() };
  const survey = await connection.call("survey", here);
  const { offers } = survey;
  const asks = process.stdin.isTTY && !options.yes && !options.json && offers.length > 0;
  const found = foundText(survey);
  if (!found && offers.length === 0)
    return isAside
      ? undefined
      : report(options, { ...survey, imported: [] }, () => "No set-up of another agent was found.");
  if (!options.json && found) print(isAside ? `\n${found}` : found);
  const chosen = asks ? await askEach(offers) : offers.filter(({ caution }) => options.yes && !caution);
  const imported =
    chosen.length > 0 ? await connection.call("importSetup", { ...here, offers: chosen.map(({ id }) => id) }) : [];
  const open = asks ? [] : offers.filter((offer) => !chosen.includes(offer));
  const how = open.some(({ caution }) => !caution) ? ", or add --yes for those with no warning" : "";
  const lines = [
    ...imported.map(visible),
    ...open.map(offerText),
    ...(open.length > 0 ? [`\nTo import these, run baton setup --import on a terminal${how}.`] : []),
  ];
  if (options.json || lines.length > 0) report(options, { ...survey, imported }, () => lines.join("\n"));
}

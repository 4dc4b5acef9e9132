/** `baton chat`: turns a chat channel on or off, pairs an account, and says how each stands. */
import { Refusal } from "../../sync/refusal";
import { connect, variables } from "../client/connect";
import type { Connection, Params } from "../client/connection";
import { SERVICE_NAMES, SERVICES, type ServiceName } from "../host/chat/services";
import { plain } from "../task/plain";
import { requireConsent } from "./keypress";
import { type Output, print, report, table } from "./print";

interface Options extends Output {
  role?: Params<"chatPair">["role"];
  /** In milliseconds. */
  for?: number;
  file?: boolean;
  yes?: boolean;
}

const warningAbout = (title: string): string => `\
${title} can read everything that is sent there. It is not encrypted end to end, as your other devices are.
The bot will be sent the goals, commands, diffs, questions and answers of all your tasks, except private ones.
Whoever gets into the paired account can start tasks and approve steps, short of full access and secrets.`;

export async function chat(action: "status" | "pair" | "off", service: ServiceName | undefined, options: Options) {
  if (action === "status") return status(await connect(), options);
  if (!service) throw new Refusal(`Name the service: baton chat ${action} ${SERVICE_NAMES.join(", or ")}`, "usage");
  if (action === "pair") return pair(service, options);
  const notes = await (await connect()).call("chatOff", { service });
  const done = `${SERVICES[service].title} is off, and its saved token is deleted. Its accounts stay paired until you revoke them.`;
  report(options, { service, notes }, () => [done, ...notes].join("\n"));
}

async function status(connection: Connection, options: Output): Promise<void> {
  const channels = await connection.call("chats", {});
  const rows = channels.map(({ service, bot, poller, trouble, accounts }) => [
    service,
    plain(`@${bot}`),
    plain(poller ? `polled by ${poller}` : `not polled: run baton chat pair ${service}`),
    plain([...accounts.map(({ name, role }) => `${name} (${role})`), trouble ?? []].flat().join("\n")),
  ]);
  report(options, channels, () =>
    rows.length > 0 ? table(rows) : "No chat is on here. Turn one on with: baton chat pair telegram",
  );
}

async function pair(service: ServiceName, { json, yes, role, for: passMs, file = false }: Options): Promise<void> {
  const { title, slash } = SERVICES[service];
  const isInteractive = !json && process.stdin.isTTY && process.stdout.isTTY;
  const say = json ? console.error : print;
  const warning = warningAbout(title);
  say(warning);
  await requireConsent(`Use ${title}?`, yes);
  const connection = await connect();
  const given = { ...variables(), ...(isInteractive && (await askForTokens(connection, service))) };
  const { code, bot, notes, former } = await connection.call("chatPair", {
    service,
    variables: given,
    role,
    passMs,
    inFile: file,
  });
  for (const note of notes) say(note);
  if (former)
    say(
      plain(
        `This computer now polls the bot. ${former.name} ${former.hasHeard ? "has been told to stop" : "stops once it hears of that"}.`,
      ),
    );
  if (json) return print(JSON.stringify({ code, bot, warning }));
  print(
    plain(`\nWithin 5 minutes, send this to @${bot} in a direct message. It works once.\n\n  ${slash}start ${code}\n`),
  );
  if (service === "telegram") print(plain(`Or open https://t.me/${bot}?start=${code}`));
  if (!isInteractive) return;
  print("Waiting for it. The code stays good if you press Ctrl+C.");
  const account = await connection.call("chatPaired", { service });
  if (!account) throw new Refusal(`Nobody sent the code in time. See how the bot stands with: baton chat`);
  print(
    plain(`Paired with ${account.name} (${account.role}). To let it start tasks in a folder: baton folders add PATH`),
  );
}

async function askForTokens(connection: Connection, service: ServiceName): Promise<Record<string, string>> {
  const missing = await connection.call("chatTokens", { service, variables: variables() });
  const typed: Record<string, string> = {};
  if (missing.length === 0) return typed;
  using questions = new (await import("./setup-prompts")).Questions();
  for (const { variable, source } of missing) {
    print(source);
    typed[variable] = await questions.secret(variable);
  }
  return typed;
}

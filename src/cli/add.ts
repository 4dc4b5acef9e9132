/** `baton add`: makes an ssh destination one of the user's devices. */
import { resolve } from "node:path";
import * as z from "zod/mini";
import type { Role } from "../../sync/group/roles";
import { decoded, Refusal, refusalCodeOf } from "../../sync/refusal";
import { connect, variables } from "../client/connect";
import type { Connection } from "../client/connection";
import { type SshHost, sshCommand, sshHostOf } from "../host/net/ssh/command";
import { Enrolled } from "../host/net/ssh/enrollment";
import { enroll, install, type Survey, survey } from "../host/net/ssh/install";
import { plain } from "../task/plain";
import { nextKey } from "./keypress";
import { type Output, report } from "./print";

export interface AddOptions extends Output {
  role?: Role;
  from?: string;
  yes?: boolean;
  /** False: no model key is copied. */
  key?: boolean;
}

const Answer = z.extend(Enrolled, { model: z.nullable(z.string()), isCopied: z.boolean() });

/** A host that has never been seen needs its key confirmed once, which only ssh's own prompt can do. */
async function surveyWithPrompts(host: SshHost): Promise<Survey> {
  return survey(host).catch(async (error) => {
    if (refusalCodeOf(error) !== "login" || !process.stdin.isTTY) throw error;
    await Bun.spawn(sshCommand(host, [host.destination, "true"]), { stdio: ["inherit", "ignore", "inherit"] }).exited;
    return survey(host);
  });
}

async function offerKey(connection: Connection, destination: string, { key, yes }: AddOptions) {
  if (key === false || (!yes && !process.stdin.isTTY)) return undefined;
  const model = await connection.call("modelToCopy", { variables: variables() });
  if (!model) return undefined;
  const question = `Copy your ${model.provider} key to ${destination}, if it has no model? Whoever controls that host can use it. [y/N] `;
  return yes || (await nextKey(question)) === "y" ? model : undefined;
}

/** Returns the lines that tell the user of it. */
export async function addHost(connection: Connection, destination: string, options: AddOptions) {
  const { from, role } = options;
  const host = sshHostOf(destination, variables(), from && (from.includes("://") ? from : resolve(from)));
  // This may be refused, so it comes before anything changes on the host.
  const enrollment = { ...(await connection.call("enrollment", {})), role: role ?? "worker" };
  const found = await surveyWithPrompts(host);
  const model = await offerKey(connection, destination, options);
  if (found.build < BUILD) {
    console.error(plain(`Installing baton ${VERSION} on ${destination}, in ~/.local/lib/baton.`));
    await install(host, found);
  }
  const output = await enroll(host, found, JSON.stringify({ name: destination, enrollment, model }));
  const answer = decoded(`The answer of ${destination}`, () =>
    Answer.parse(JSON.parse(output.trim().split("\n").at(-1) ?? "")),
  );
  const added = await connection.call("addHost", { host, enrolled: answer, role });
  const lines = [
    `${added.name} is linked over ssh, as ${added.role === "worker" ? "a worker: it sees only the tasks that you hand to it" : added.role}.`,
    ...(added.member
      ? []
      : ["It is paired with this computer alone, since it has another group or this one is no admin."]),
    answer.model
      ? `Its model is ${answer.model}${answer.isCopied ? ", with a copy of your key in a file that only that account can read" : ""}.`
      : `It has no model yet. Run baton setup there, or copy your key with: baton add ${destination} --yes`,
    ...found.notes,
  ];
  return { added: { ...added, model: answer.model, notes: found.notes }, text: plain(lines.join("\n")) };
}

export async function add(destination: string, options: AddOptions): Promise<void> {
  const { added, text } = await addHost(await connect(), destination, options);
  report(options, added, () => text);
}

/** The key of the device to hand a task to. A name that no device has may be an ssh destination, to add first. */
export async function findOrAdd(connection: Connection, device: string, options: AddOptions): Promise<string> {
  return connection.call("find", { device }).catch(async (error) => {
    if (refusalCodeOf(error) !== "stranger") throw error;
    const question = plain(
      `No device is called ${device}. Install baton on that ssh host, and add it as a worker? [y/N] `,
    );
    if (!options.yes && (!process.stdin.isTTY || (await nextKey(question)) !== "y"))
      throw new Refusal(
        `No device is called "${device}". See the list with: baton devices. If it is an ssh host, add --yes, or run: baton add ${device}`,
      );
    console.error((await addHost(connection, device, options)).text);
    return connection.call("find", { device });
  });
}

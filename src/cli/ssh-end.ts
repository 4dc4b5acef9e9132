/** The two commands that another device runs here over ssh: one pairs, and the other carries the link. */
import { existsSync, rmSync } from "node:fs";
import { connect as connectSocket } from "node:net";
import * as z from "zod/mini";
import { connect, connectIfRunning, requestExit, variables } from "../client/connect";
import { homeOf } from "../host/home/home";
import { Enrollment } from "../host/net/ssh/enrollment";
import { CopiedModel } from "../host/setup/copy-model";
import { takeNewKey } from "./join";
import { print } from "./print";

const Request = z.object({ name: z.string(), enrollment: Enrollment, model: z.optional(CopiedModel) });

async function pairAndSetUp({ enrollment, model }: z.infer<typeof Request>) {
  let connection = await connect();
  let enrolled = await connection.call("enroll", enrollment);
  if (!enrolled) {
    connection = await takeNewKey(connection);
    enrolled = await connection.call("enroll", enrollment);
  }
  const { model: own } = await connection.call("setup", { variables: variables() });
  if (own || !model) return { ...enrolled, model: own, isCopied: false };
  const adopted = await connection.call("adopt", { ...model, variables: variables(), inFile: true, check: false });
  return { ...enrolled, model: adopted.model, isCopied: true };
}

/** A home that this made goes again if it fails. */
export async function enroll(): Promise<void> {
  const request = Request.parse(await Bun.stdin.json());
  const home = homeOf(process.env);
  const isNew = !existsSync(home.root);
  process.env.BATON_DEVICE = request.name;
  try {
    print(`\n${JSON.stringify(await pairAndSetUp(request))}`);
  } catch (error) {
    const running = isNew && (await connectIfRunning(home));
    if (running) await requestExit(running, false);
    if (isNew) rmSync(home.root, { recursive: true, force: true });
    throw error;
  }
}

/** Starts the daemon if need be. That one is detached, and outlives the session. */
export async function link(): Promise<void> {
  const connection = await connect();
  const socket = connectSocket(await connection.call("sshSocket", {}));
  connection.close();
  process.stdout.write(`baton-link ${BUILD}\n`);
  process.stdin.pipe(socket).pipe(process.stdout);
  await new Promise((resolve, reject) => socket.on("close", resolve).on("error", reject));
}

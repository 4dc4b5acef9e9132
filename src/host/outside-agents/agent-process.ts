/** An agent's process, and the JSON-RPC connection over its stdin and stdout. Turns their failures into messages. */
import { type ClientConnection, ndJsonStream, RequestError, type Stream } from "@agentclientprotocol/sdk";
import { messageOf, Refusal } from "../../../sync/refusal";
import { oneLine, plain } from "../../task/plain";
import type { Installed } from "./installed";
import type { Launch } from "./launch";

const KEPT_STDERR_CHARS = 1000;
/** Matched against stderr, since an exit status does not tell a missing file from any other failure. */
const MISSING_FILE = /no such file|not found|cannot (find|open)|read-only|ENOENT|EROFS/i;
const MISSING_FILE_ADVICE =
  "If the sandbox hides a file that it needs, list that under read or write in its [agents] table.";

const NO_KEYCHAIN = "A login in the system's keychain is out of the sandbox's reach.";

export const isAuthRequired = (error: unknown): boolean =>
  error instanceof RequestError && error.code === RequestError.authRequired().code;

export class AgentProcess {
  readonly connection: ClientConnection;
  /** Resolves once its whole process tree is dead and its last messages are handled. */
  readonly exited: Promise<void>;
  /** Why it ended, unless baton simply had no more use for it. */
  fault: Refusal | undefined;
  /** True until the handshake is over. */
  isStarting = true;
  private readonly killer = new AbortController();
  private stderr = "";

  constructor(
    private readonly agent: Installed,
    launch: Launch,
    connect: (stream: Stream) => ClientConnection,
  ) {
    const toAgent = new TransformStream<Uint8Array, Uint8Array>();
    const fromAgent = new TextEncoderStream();
    const writer = fromAgent.writable.getWriter();
    this.connection = connect(ndJsonStream(toAgent.writable, fromAgent.readable));
    const output = async (text: string, source?: string) => {
      if (source === "stderr") this.stderr = (this.stderr + text).slice(-KEPT_STDERR_CHARS);
      else await writer.write(text).catch((error) => this.fail(`sent what cannot be read (${messageOf(error)})`));
    };
    this.exited = launch.run(toAgent.readable, { signal: this.killer.signal, output }).then(
      ({ exit }) => this.onExit(`ended with status ${exit}`),
      (error) => this.onExit(`could not be run: ${messageOf(error)}`),
    );
  }

  get isKilled(): boolean {
    return this.killer.signal.aborted;
  }

  kill(): void {
    this.killer.abort();
  }

  /** Kills it, and records `what` it did as the fault. */
  fail(what: string): void {
    const stderr = plain(this.stderr).trim();
    const quote = stderr && ` Its last words: ${stderr}`;
    const advice = this.isStarting && MISSING_FILE.test(stderr) ? `\n${MISSING_FILE_ADVICE}` : "";
    this.fault ??= new Refusal(`${this.agent.title} ${what}.${quote}${advice}`);
    this.kill();
  }

  /** The message for a request that failed. */
  refusalFor(error: unknown): Refusal {
    if (error instanceof Refusal) return error;
    const { title, signIn } = this.agent;
    const detail = error instanceof RequestError && error.data ? ` ${oneLine(JSON.stringify(error.data), 500)}` : "";
    const advice = isAuthRequired(error) ? `\n${NO_KEYCHAIN} ${signIn} Then run \`baton resume\` in that shell.` : "";
    return new Refusal(`${title} failed: ${oneLine(messageOf(error), 500).replace(/\.$/, "")}${detail}.${advice}`);
  }

  private async onExit(what: string): Promise<void> {
    if (!this.isKilled) this.fail(what);
    // Its last messages may not have reached their handlers yet.
    await new Promise(setImmediate);
  }
}

/** The error for an expected failure. Code tells refusals apart by `code`, never by the words of the message. */

/** Some of these cross a link or the control socket, where the other side may be older, so their spelling is fixed. */
const CODES = [
  "refused", // no more specific code applies
  "fault", // stands for an error that was no refusal, where only a code can be passed on

  // Links. The first seven are the listening side's reasons for rejecting a handshake.
  "invitation",
  "unpaired",
  "revoked",
  "expired",
  "version",
  "self",
  "elsewhere",
  "handshake",
  "unreachable",
  "login", // an ssh server turned this computer away
  "unsupported", // the peer has no handler for that topic
  "stranger", // no device has that name
  "outdated", // the peer that dialled runs another protocol version

  // Records and files.
  "early", // records arrived before the ones that they depend on
  "fork", // two different records have the same author and number
  "changed", // a file changed on the owner while it was being fetched

  // Tool calls.
  "denied", // the step's outcome is `denied`, not `failed`
  "pause", // the task pauses until the user fixes the cause
  "missing", // a path names no file or folder
  "answered", // an MCP server replied with an error, so the call's outcome is known
  "unavailable", // the desktop cannot be driven

  // Models.
  "model", // the provider failed, or rejected the key
  "modelless", // no usable model is configured
  "unchosen", // the model is at a provider that the user did not choose for the task
  "rejected", // the provider rejected this request, and would again

  // Commands and the daemon.
  "usage", // a wrong command line: exit status 2
  "unknown", // no task, ask or step has that id
  "config",
  "locked", // another daemon has this home
  "executing", // the daemon will not exit while a step runs
  "lost", // the connection to the daemon, or to the display, ended
  "synthetic", // the decision may have been typed by the desktop tool

  // Storage.
  "held", // another program has the database open
  "disk",
  "damaged",
  "store",
  "full", // the browser's storage quota is used up
  "displaced", // another tab has the phone's database

  // Push notifications.
  "gone", // the subscription has ended
  "passing", // a temporary failure, worth a retry
] as const;

export type RefusalCode = (typeof CODES)[number];

/** Parses a code from another process. One that this version does not know counts as a plain refusal. */
export const parseRefusalCode = (value: unknown): RefusalCode => CODES.find((code) => code === value) ?? "refused";

/** Its message is for the user: it names the cause and, where there is one, the fix. */
export class Refusal extends Error {
  constructor(
    message: string,
    readonly code: RefusalCode = "refused",
  ) {
    super(message);
  }
}

export const refusalCodeOf = (error: unknown): RefusalCode => (error instanceof Refusal ? error.code : "fault");

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

/** Runs a decoder of outside data, whose own errors would not say what was wrong. `what` begins the sentence. */
export function decoded<T>(what: string, decode: () => T): T {
  try {
    return decode();
  } catch (error) {
    throw error instanceof Refusal ? error : new Refusal(`${what} is malformed.`);
  }
}

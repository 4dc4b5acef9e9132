/**
 * Lets git in the sandbox use the user's ssh and signing keys, which stay outside. In place of ssh, gpg and ssh-keygen,
 * git runs a script that hands its arguments and streams to the daemon. The daemon checks them, and runs the real one.
 */
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import type { Socket } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { messageOf, Refusal } from "../../../../sync/refusal";
import { isUnder } from "./logins";
import type { Permit } from "./permit";
import { onlyBranches } from "./push-check";
import type { UserPrograms } from "./user-programs";

/** bash cannot close half of a connection, so each call has three: `in`, `out`, and `call` for arguments and the end. */
export const CHANNEL = /^(\w+)\.(in|out|call)\.bridge:1$/;

/** It goes by the name that it is called by. ssh-keygen needs no key to verify, so the real one does that. */
export const bridgeScript = (bash: string, port: number, login: string): string => `#!${bash}
open() {
  eval "exec $1<>/dev/tcp/127.0.0.1/${port}" &&
    printf 'CONNECT %s.%s.bridge:1 HTTP/1.1\\r\\nProxy-Authorization: ${login}\\r\\n\\r\\n' $id $2 >&$1
}
call() {
  id=$$_$RANDOM
  open 3 in && open 4 out && open 5 call || exit 255
  printf '%s\\0' $# "$@" >&5
  exec 6<&0
  cat <&6 >&3 2>/dev/null 4>&- 5>&- &
  exec 3>&-
  cat <&4
  read -r status <&5
  cat <&5 >&2
  kill $! 2>/dev/null
  wait $! 2>/dev/null
  exit \${status:-255}
}
case "\${0##*/} $*" in
  "ssh "*) call ssh "$@" ;;
  "ssh-keygen -Y sign "*) call ssh-sign < "\${@: -1}" > "\${@: -1}.sig" ;;
  "ssh-keygen "*) exec ssh-keygen "$@" ;;
  *" --verify "*) call verify "\${0##*/}" "$(cat -- "\${@: -2:1}")" ;;
  *) call sign "\${0##*/}" "\${@: -1}" ;;
esac
`;
export const BRIDGED_PROGRAMS = ["ssh", "ssh-keygen", "gpg", "gpgsm"];

const SSH_CALL =
  /^(?:-o\0SendEnv=GIT_PROTOCOL\0|-[46]\0)*(?:-p\0(\d+)\0)?(?:--\0)?(\w[\w.@-]*)\0(git-(?:upload-pack|receive-pack|upload-archive|lfs-authenticate)) ('?)([\w~/][\w.~/+@-]*)\4( download| upload)?$/;
const GIT_OBJECT = /^(tree|object) [\da-f]{40,64}\n/;
const MAX_CALL_BYTES = 64 * 1024;

type Channels = Record<"in" | "out" | "call", Socket>;
interface Run {
  cmd: string[];
  input: AsyncIterable<Buffer> | Buffer[];
  env?: Record<string, string>;
  /** A file that it writes in place of standard output. */
  result?: string;
}

async function argumentsOf(socket: Socket): Promise<string[]> {
  let bytes = Buffer.alloc(0);
  for await (const chunk of socket.iterator({ destroyOnReturn: false })) {
    bytes = Buffer.concat([bytes, chunk]);
    const [count, ...words] = bytes.toString().split("\0");
    if (words.length > Number(count)) return words.slice(0, -1);
    if (bytes.length > MAX_CALL_BYTES) break;
  }
  throw new Refusal("The call could not be read.");
}

export class Bridge {
  private readonly calls = new Map<string, Partial<Channels>>();

  constructor(
    private readonly permit: Permit,
    private readonly programs: UserPrograms,
    private readonly workspace: string,
  ) {}

  async accept(id: string, name: string, socket: Socket): Promise<void> {
    const channels: Partial<Channels> = { ...this.calls.get(id), [name]: socket };
    this.calls.set(id, channels);
    const { in: input, out, call } = channels;
    if (!input || !out || !call) return;
    this.calls.delete(id);
    const folder = mkdtempSync(join(tmpdir(), "baton-key-"));
    const ending = await this.answer({ in: input, out, call }, folder).catch((error) => {
      this.permit.say(messageOf(error));
      return `255\nbaton: ${messageOf(error)}\n`;
    });
    rmSync(folder, { recursive: true, force: true });
    out.end();
    call.end(ending);
    input.destroy();
  }

  /** Returns the exit status and what the program said on standard error. */
  private async answer(channels: Channels, folder: string): Promise<string> {
    const [kind = "", ...args] = await argumentsOf(channels.call);
    const run =
      kind === "ssh" ? this.ssh(args, channels.in) : this.signature(kind, args, await buffer(channels.in), folder);
    const child = this.programs.spawn(run.cmd, run.env);
    this.permit.resources.defer(() => child.kill());
    let refusal: unknown;
    const feed = async () => {
      for await (const chunk of run.input) await Promise.all([child.stdin.write(chunk), child.stdin.flush()]);
    };
    void feed()
      .catch((error) => {
        if (error instanceof Refusal) refusal = error;
      })
      .then(() => child.stdin.end())
      .catch(() => child.kill());
    const errors = new Response(child.stderr).text();
    await pipeline(child.stdout, channels.out, { end: false });
    const status = await child.exited;
    if (refusal) throw refusal;
    if (run.result && status === 0) channels.out.write(readFileSync(run.result));
    return `${status}\n${await errors}`;
  }

  /** Only git's own services, on a repository that the command's logins cover. */
  private ssh(args: string[], input: Socket): Run {
    const [, port, destination = "", service, , path = "", direction = ""] = SSH_CALL.exec(args.join("\0")) ?? [];
    const url = URL.parse(`ssh://${destination}${port ? `:${port}` : ""}/${path.replace(/^\//, "")}`);
    if (!service || !url || path.includes("..")) throw new Refusal("In the sandbox, ssh runs only git's own commands.");
    const isWrite = service === "git-receive-pack" || direction === " upload";
    const logins = this.permit.access.logins.filter((login) => {
      const prefix = new URL(login.url);
      return isUnder(prefix, url) && [url.username, ""].includes(prefix.username) && (!isWrite || login.writes);
    });
    const login = logins.find(({ writes }) => writes === true) ?? logins[0];
    if (!login)
      throw new Refusal(
        `This command was not approved to ${isWrite ? "push to" : "read"} ${destination}:${path} with the user's key.`,
      );
    const isLimited = service === "git-receive-pack" && Array.isArray(login.writes);
    return {
      cmd: [
        ...this.programs.ssh,
        "-o",
        "SendEnv=GIT_PROTOCOL",
        ...(port ? ["-p", port] : []),
        destination,
        `${service} '${path}'${direction}`,
      ],
      input: isLimited && Array.isArray(login.writes) ? onlyBranches(input, login.writes, this.workspace) : input,
      env: args.includes("SendEnv=GIT_PROTOCOL") ? { GIT_PROTOCOL: "version=2" } : undefined,
    };
  }

  /** Only commits and tags are signed, so that the key cannot be used for anything else. */
  private signature(kind: string, [name, text = ""]: string[], payload: Buffer, folder: string): Run {
    const { programs } = this;
    const { trusted } = programs.config;
    const file = (base: string, content: string | Buffer) => {
      writeFileSync(join(folder, base), content);
      return join(folder, base);
    };
    const gpg = () =>
      programs.program(
        name === "gpgsm"
          ? (trusted.get("gpg.x509.program") ?? "gpgsm")
          : (trusted.all(/^gpg\.(openpgp\.)?program$/).at(-1)?.value ?? "gpg"),
      );
    const { signature } = this.permit.access;
    if (kind === "verify" && signature)
      return {
        cmd: [gpg(), "--keyid-format=long", "--status-fd=1", "--verify", file("signature", `${text}\n`), "-"],
        input: [payload],
      };
    if (signature !== "sign" || !GIT_OBJECT.test(payload.toString("latin1", 0, 80)))
      throw new Refusal("The user's key signs only git's commits and tags, for a command that was allowed to.");
    if (kind === "sign") return { cmd: [gpg(), "--status-fd=2", "-bsau", text], input: [payload] };

    const key = programs.config.get("user.signingkey") ?? "";
    const isLiteral = /^(key::|ssh-|ecdsa-|sk-)/.test(key);
    const keyFile = isLiteral ? file("key.pub", key.replace(/^key::/, "")) : programs.expanded(key);
    const cmd = [
      programs.program(trusted.get("gpg.ssh.program") ?? "ssh-keygen"),
      "-Y",
      "sign",
      "-n",
      "git",
      "-f",
      keyFile,
    ];
    return {
      cmd: [...cmd, ...(isLiteral ? ["-U"] : []), file("object", payload)],
      input: [],
      result: join(folder, "object.sig"),
    };
  }
}

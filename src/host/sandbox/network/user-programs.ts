/** Runs the user's own programs that hold keys, such as ssh, gpg and git's credential helpers, outside the sandbox. */
import { isWithin } from "../../../task/policy/paths";
import type { GitConfig, GitSetting } from "../../git/config";
import type { ToolContext } from "../../home/tool-context";
import { needProgram, pathOutside } from "../../os/programs";
import { definedOnly, type Environment, UNATTENDED, withGitSettings } from "../../shell/environment";

/** A repository's own config may be a stranger's. It can choose among the stock programs, and name no other. */
const STOCK_HELPER =
  /^(store( --file[= ][\w./~-]+)?|cache( --timeout[= ]\d+)?|osxkeychain|libsecret|manager(-core)?|)$/;
const STOCK_SSH = /^ssh( -i [\w./~-]+| -F (\/dev\/null|none)| -o ?IdentitiesOnly=yes| -[46])*$/;

export class UserPrograms {
  constructor(
    private readonly context: ToolContext,
    readonly config: GitConfig,
  ) {}

  /** It starts in `/`, with nothing of the workspace on its PATH, so that it runs nothing that the task wrote. */
  spawn(cmd: string[], more: Environment = {}) {
    const env = { ...definedOnly(this.context.variables), ...UNATTENDED, ...more, PATH: pathOutside(this.context) };
    return Bun.spawn({ cmd, env, cwd: "/", detached: true, stdio: ["pipe", "pipe", "pipe"] });
  }

  expanded(path: string): string {
    return path.replace(/^~(?=\/)/, () => this.context.variables.HOME ?? "~");
  }

  /** A program by its name on the PATH, or by its full path. */
  program(name: string): string {
    const path = this.expanded(name);
    return path.startsWith("/") && !isWithin(this.context.workspace, path) ? path : needProgram(name, this.context);
  }

  private get sshLine(): string | undefined {
    const named = this.config.get("core.sshcommand");
    const configured = STOCK_SSH.test(named ?? "") ? named : this.config.trusted.get("core.sshcommand");
    return this.context.variables.GIT_SSH_COMMAND ?? configured;
  }

  /** The start of the command line with which git would run ssh. */
  get ssh(): string[] {
    const line = this.sshLine;
    return line
      ? [this.program("sh"), "-c", `${line} "$@"`, "ssh"]
      : [this.program(this.context.variables.GIT_SSH ?? "ssh")];
  }

  private get credentialSettings(): GitSetting[] {
    const { trusted } = this.config;
    return this.config
      .all(/^credential\./)
      .filter((one) => trusted.settings.includes(one) || !one.key.endsWith(".helper") || STOCK_HELPER.test(one.value));
  }

  /** What the user's credential helpers have for an address, if anything. */
  async gitLogin(url: URL, signal: AbortSignal): Promise<[user: string, password: string] | undefined> {
    const settings = this.credentialSettings;
    const only = { GIT_CONFIG_NOSYSTEM: "1", GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_COUNT: "0" };
    const more = settings.reduce<Environment>((all, { key, value }) => withGitSettings(all, { [key]: value }), only);
    const answer = await this.output([this.program("git"), "credential", "fill"], signal, `url=${url.href}\n\n`, more);
    const [user, password] = ["username", "password"].map(
      (field) => new RegExp(`^${field}=(.*)`, "m").exec(answer)?.[1],
    );
    return password ? [user ?? "", password] : undefined;
  }

  /** The commits of a remote's branches, by their names. Empty if it does not answer. */
  async remoteBranches(address: string, signsIn: boolean, signal: AbortSignal): Promise<Map<string, string>> {
    const own = [{ key: "credential.helper", value: "" }, ...(signsIn ? this.credentialSettings : [])];
    const more = {
      GIT_ALLOW_PROTOCOL: signsIn ? "https:http:ssh" : "https:http:file",
      ...(this.sshLine && { GIT_SSH_COMMAND: this.sshLine }),
    };
    const settings = own.flatMap(({ key, value }) => ["-c", `${key}=${value}`]);
    const listing = await this.output(
      [this.program("git"), ...settings, "ls-remote", "--heads", "--", address],
      signal,
      "",
      more,
    );
    return new Map([...listing.matchAll(/^(\w+)\trefs\/heads\/(.+)/gm)].map(([, id = "", name = ""]) => [name, id]));
  }

  async ghToken(host: string, signal: AbortSignal): Promise<string | undefined> {
    return (await this.output([this.program("gh"), "auth", "token", "--hostname", host], signal)).trim() || undefined;
  }

  /** Empty if it fails. */
  private async output(cmd: string[], signal: AbortSignal, input = "", more?: Environment): Promise<string> {
    const child = this.spawn(cmd, more);
    signal.addEventListener("abort", () => child.kill());
    child.stdin.write(input);
    await child.stdin.end();
    const [text, status] = await Promise.all([new Response(child.stdout).text(), child.exited]);
    return status === 0 ? text : "";
  }
}

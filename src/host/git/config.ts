/** Reads git's settings as they apply in one folder. git itself does that, since includes can depend on the folder. */
import { findProgram, type ProgramSearch } from "../os/programs";

export interface GitSetting {
  /** `system` and `global` are the user's. `local` and `worktree` came with the folder, and may be a stranger's. */
  scope: string;
  /** With its section and last part in lower case. */
  key: string;
  value: string;
}

const PASSED = /^(HOME|XDG_CONFIG_HOME|DEVELOPER_DIR|GIT_CONFIG_\w+)$/;

export class GitConfig {
  constructor(readonly settings: GitSetting[] = []) {}

  /** Listing the config runs nothing that it names. */
  static async read(search: ProgramSearch, folder: string): Promise<GitConfig> {
    const git = findProgram("git", search);
    if (!git) return new GitConfig();
    const listing = Bun.spawn([git, "-C", folder, "config", "--list", "--show-scope", "--null"], {
      cwd: "/",
      env: Object.fromEntries(Object.entries(search.variables).filter(([name]) => PASSED.test(name))),
      stderr: "ignore",
      timeout: 10_000,
    });
    return GitConfig.parse(await new Response(listing.stdout).text());
  }

  /** Takes what `git config --list --show-scope --null` prints. */
  static parse(listing: string): GitConfig {
    const entries = listing.matchAll(/(\w+)\0([^\n\0]*)(?:\n([^\0]*))?\0/g);
    return new GitConfig([...entries].map(([, scope = "", key = "", value = "true"]) => ({ scope, key, value })));
  }

  /** Only what the user set, for choosing a program to run outside the sandbox. */
  get trusted(): GitConfig {
    return new GitConfig(this.settings.filter(({ scope }) => scope !== "local" && scope !== "worktree"));
  }

  all(key: string | RegExp): GitSetting[] {
    return this.settings.filter((setting) => (typeof key === "string" ? setting.key === key : key.test(setting.key)));
  }

  get(key: string): string | undefined {
    return this.all(key).at(-1)?.value;
  }

  /** A remote's addresses, or `remote` itself if there is none of that name, after `insteadOf` has been applied. */
  urlsOf(remote: string, isPush: boolean): string[] {
    const values = (key: string) => this.all(`remote.${remote}.${key}`).map(({ value }) => value);
    const pushed = isPush ? values("pushurl") : [];
    if (pushed.length > 0) return pushed.map((url) => this.rewritten(url, "insteadof") ?? url);
    const urls = values("url");
    return (urls.length > 0 ? urls : [remote]).map(
      (url) => (isPush && this.rewritten(url, "pushinsteadof")) || this.rewritten(url, "insteadof") || url,
    );
  }

  rewritten(url: string, kind: string): string | undefined {
    const [longest] = this.all(new RegExp(`^url\\..*\\.${kind}$`))
      .filter(({ value }) => url.startsWith(value))
      .sort((a, b) => b.value.length - a.value.length);
    return longest && longest.key.slice("url.".length, -kind.length - 1) + url.slice(longest.value.length);
  }

  /** As a config file, laid out as git writes one. */
  toString(): string {
    const quoted = (text: string) => `"${text.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;
    let last = "";
    const lines = this.settings.map(({ key, value }) => {
      const [, section, subsection, name] = /^([^.]*)(?:\.(.*))?\.([^.]*)$/s.exec(key) ?? [];
      const header = `[${section}${subsection === undefined ? "" : ` ${quoted(subsection)}`}]\n`;
      const line = `${header === last ? "" : header}\t${name} = ${/^$|^ | $|["\\#;]|[^\S ]/.test(value) ? quoted(value) : value}\n`;
      last = header;
      return line;
    });
    return lines.join("");
  }
}

/** Reads a remote's address, in which `host:path` means ssh. Undefined for a path on this machine. */
export function remoteUrlOf(address: string): URL | undefined {
  if (address.includes("://")) return (!address.startsWith("file:") && URL.parse(address)) || undefined;
  const [, host, path] = /^([^/:]+):\/?(.*)$/.exec(address) ?? [];
  return (host && URL.parse(`ssh://${host}/${path}`)) || undefined;
}

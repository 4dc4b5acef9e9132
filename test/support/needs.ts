/**
 * What tests need of the machine. A test or a support file names its needs in a line such as `// Needs: tmux sandbox`,
 * and a test also has those of the support files that it imports. test/run.ts acts on them.
 */
import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";

/** Each program, and the Debian packages that it takes. */
export const PACKAGES: Record<string, string> = {
  bwrap: "bubblewrap",
  cargo: "cargo",
  chromium: "chromium",
  curl: "curl",
  "dbus-daemon": "dbus",
  fish: "fish",
  gh: "gh",
  git: "git",
  "git-crypt": "git-crypt",
  "git-lfs": "git-lfs",
  gpg: "gnupg",
  "gnome-keyring-daemon": "gnome-keyring",
  i3lock: "i3lock",
  ip: "iproute2",
  make: "make",
  mutter: "mutter",
  pipewire: "pipewire",
  wireplumber: "wireplumber",
  Xwayland: "xwayland",
  "gst-launch-1.0": "gstreamer1.0-tools",
  "xdg-desktop-portal-gnome": "xdg-desktop-portal-gnome gstreamer1.0-pipewire gstreamer1.0-plugins-base",
  mousepad: "mousepad",
  mvn: "maven",
  nft: "nftables",
  nginx: "nginx-light",
  "notify-send": "libnotify-bin",
  node: "nodejs",
  npm: "npm",
  openbox: "openbox",
  openssl: "openssl",
  pebble: "pebble",
  pip3: "python3-pip",
  ps: "procps",
  python3: "python3",
  rg: "ripgrep",
  "secret-tool": "libsecret-tools",
  sshd: "openssh-server",
  "systemd-analyze": "systemd",
  "systemd-inhibit": "systemd",
  tcpdump: "tcpdump",
  tmux: "tmux",
  unshare: "util-linux",
  WebKitWebDriver: "webkit2gtk-driver",
  xclip: "xclip",
  xdotool: "xdotool",
  xev: "x11-utils",
  xterm: "xterm",
  Xvfb: "xvfb",
  zsh: "zsh",
};

const AS_ROOT = process.getuid?.() === 0 ? [] : ["--map-root-user"];

/** The needs that are no program. Each is met if its command succeeds. */
const PROBES: Record<string, { command: string[]; otherwise: string }> = {
  sandbox: {
    command: "bwrap --unshare-user --unshare-pid --unshare-net --ro-bind / / --proc /proc true".split(" "),
    otherwise: "this user may not make user namespaces, which the sandbox needs",
  },
  namespaces: {
    command: ["unshare", "--net", "--pid", "--fork", "--mount-proc", ...AS_ROOT, "true"],
    otherwise: "making network namespaces takes root here",
  },
  registry: {
    command: ["npm", "view", `bun@${Bun.version}`, "version", "--fetch-retries=0", "--fetch-timeout=15000"],
    otherwise: "there is no network to npm's registry, which has the real agents and the packages of an install",
  },
};

const PATH = `${process.env.PATH}:/usr/sbin:/sbin:/usr/libexec`;

/** The programs that a probe runs count as needs too, so that they are installed. */
export function needsOf(file: string): string[] {
  const text = readFileSync(file, "utf8");
  const own = /^\/\/ Needs: (.*)/m.exec(text)?.[1]?.split(" ") ?? [];
  const unknown = own.find((need) => !PACKAGES[need] && !PROBES[need]);
  if (unknown) throw new Error(`${file} needs "${unknown}". Add that to test/support/needs.ts.`);
  const imported = new Bun.Transpiler({ loader: "ts" })
    .scanImports(text)
    .map(({ path }) => `${join(dirname(file), path)}.ts`)
    .filter((path) => /(^|\/)test\/support\//.test(path) && existsSync(path));
  const probed = own.flatMap((need) => PROBES[need]?.command[0] ?? []);
  return [...new Set([...own, ...probed, ...imported.flatMap(needsOf)])];
}

export const isMissingProgram = (need: string): boolean => need in PACKAGES && !Bun.which(need, { PATH });

/** Undefined if the need is met. A probe whose program is missing is reported as that program. */
export function whyUnmet(need: string): string | undefined {
  const probe = PROBES[need];
  const program = probe?.command[0] ?? need;
  if (isMissingProgram(program)) return `${program} is not installed (Debian's package is ${PACKAGES[program]})`;
  if (!probe) return undefined;
  // With its usual cache, npm would answer offline too.
  const cache = mkdtempSync(join(tmpdir(), "baton-probe-"));
  const { success } = Bun.spawnSync(probe.command, { env: { ...process.env, PATH, npm_config_cache: cache } });
  rmSync(cache, { recursive: true, force: true });
  return success ? undefined : probe.otherwise;
}

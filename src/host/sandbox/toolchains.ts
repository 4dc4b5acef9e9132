/** What a sandbox sees besides the workspace: the system, the user's toolchains, and their caches. */
import { userInfo } from "node:os";
import { basename, dirname, join } from "node:path";
import { isWithin } from "../../task/policy/paths";
import { tryReaddir, tryRealpath } from "../os/fs";
import { pathFolders } from "../os/programs";
import type { Variables } from "../os/variables";
import { type Cache, findCaches } from "./caches";

const words = (list: string) => list.trim().split(/\s+/);

/** Nothing here is a place for sockets or for the user's own files. */
const SYSTEM = words(
  process.platform === "darwin"
    ? `/usr /bin /sbin /opt /System/Library /System/Cryptexes /System/Volumes/Preboot /Library /Applications /nix/store
       /private/etc /private/var/db /private/var/select`
    : `/usr /bin /sbin /lib /lib32 /lib64 /etc /opt /sys /snap /nix/store /gnu/store /run/current-system
       /home/linuxbrew/.linuxbrew /var/lib/dpkg /var/lib/rpm /var/lib/ca-certificates /var/cache/fontconfig
       /etc/resolv.conf`,
);

/** File modes keep these from everyone but root. */
const ROOT_ONLY = words(`/etc/shadow /etc/shadow- /etc/gshadow /etc/gshadow- /etc/ssh /etc/ssl/private /etc/krb5.keytab
  /etc/letsencrypt /etc/wireguard /etc/NetworkManager/system-connections`);

const TOOLCHAINS = words(`.cargo/bin .rustup .pyenv .rbenv .nvm .volta .fnm .asdf .tool-versions .sdkman .bun/bin
  .bun/install/global .deno/bin .ghcup .opam .nix-profile go/bin miniconda3 miniforge3 anaconda3 .local/bin .local/lib
  .local/pipx .local/share/pipx .local/share/mise .config/mise .local/share/fnm .local/share/uv/python
  .local/share/uv/tools .cache/ms-playwright Library/Caches/ms-playwright`);
const TOOLCHAIN_VARIABLES = words(`RUSTUP_HOME PYENV_ROOT NVM_DIR JAVA_HOME GOROOT VIRTUAL_ENV CONDA_PREFIX M2_HOME
  ANDROID_HOME PLAYWRIGHT_BROWSERS_PATH UV_PYTHON_INSTALL_DIR`);
/** Without these, a company's own registries and proxies cannot be verified. */
export const CERTIFICATE_VARIABLES = words(`SSL_CERT_FILE NODE_EXTRA_CA_CERTS GIT_SSL_CAINFO CURL_CA_BUNDLE
  REQUESTS_CA_BUNDLE PIP_CERT CARGO_HTTP_CAINFO npm_config_cafile`);
/** What the programs in a `bin` folder load from beside it. */
const BESIDE_BIN = words("lib lib64 libexec include pyvenv.cfg");

export interface Toolchains {
  /** The real path of the user's home. */
  home: string;
  /** Real paths to show read-only. */
  readable: string[];
  /** Other names by which they are known. */
  aliases: { path: string; target: string }[];
  caches: Cache[];
  rootOnly: string[];
}

export function realHomeOf(variables: Variables): string {
  const account = userInfo().homedir;
  return [variables.HOME ?? account, account].map(tryRealpath).find((path) => path && path !== "/") ?? "/tmp/home";
}

/** `more` are the paths that the user's settings name. */
export function findToolchains(variables: Variables, workspace: string, more: string[] = []): Toolchains {
  const [account, home] = [userInfo().homedir, realHomeOf(variables)];
  const inHomes = (names: string[]) =>
    [...new Set([home, account])].flatMap((folder) => names.map((name) => join(folder, name)));
  const onPath = pathFolders(variables).flatMap((folder) => {
    const beside =
      basename(folder) === "bin" ? tryReaddir(dirname(folder)).filter((name) => BESIDE_BIN.includes(name)) : [];
    return [join(folder, "."), ...beside.map((name) => join(dirname(folder), name))];
  });
  const named = [...TOOLCHAIN_VARIABLES, ...CERTIFICATE_VARIABLES, "SSL_CERT_DIR"]
    .flatMap((name) => variables[name] ?? [])
    .filter((path) => path.startsWith("/"));

  // A project's own tools are part of the workspace. Those in a home that is the workspace are still the user's.
  const isProjects = (path: string) => isWithin(workspace, path) && !isWithin(workspace, home);
  const isTooWide = (path: string) => [home, account, "/tmp", "/run"].some((wide) => isWithin(path, wide));
  const found = [...new Set([...SYSTEM, ...inHomes(TOOLCHAINS), ...named, ...onPath, ...more])].flatMap((path) => {
    const target = tryRealpath(path);
    return target && !isProjects(path) && !isProjects(target) && !isTooWide(target) ? { path, target } : [];
  });
  const targets = [...new Set(found.map(({ target }) => target))];
  return {
    home,
    readable: targets.filter((path) => !targets.some((other) => other !== path && isWithin(other, path))),
    aliases: found.filter(({ path, target }) => path !== target),
    caches: findCaches(home, variables).filter(({ path }) => !isProjects(path) && !isTooWide(path)),
    rootOnly: process.getuid?.() === 0 ? ROOT_ONLY.flatMap((path) => tryRealpath(path) ?? []) : [],
  };
}

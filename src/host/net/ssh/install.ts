/** Puts this version's binary on an ssh host, with no root. A failure leaves the host as it was. */
import { createReadStream } from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import { createGzip } from "node:zlib";
import { messageOf, Refusal } from "../../../../sync/refusal";
import { REMOTE_BINARY, REMOTE_FOLDER, runSsh, type SshHost } from "./command";

/** For the home's database and the first task, beside the binary. */
const SPARE_BYTES = 32 * 1024 * 1024;
const SYSTEMS: Record<string, string> = { Linux: "linux", Darwin: "darwin" };
const PROCESSORS: Record<string, string> = { x86_64: "x64", amd64: "x64", aarch64: "arm64", arm64: "arm64" };
const NEEDED = ["cat", "chmod", "mkdir", "mv", "rm", "rmdir"];
const FOLDERS = ["$HOME/.local", "$HOME/.local/lib", REMOTE_FOLDER];

const PROBE = `echo; echo "system=$(uname -s)"; echo "processor=$(uname -m)";
  for p in ${NEEDED.join(" ")} sha256sum shasum gzip git bwrap; do command -v $p >/dev/null && echo "has=$p"; done;
  n=0; for d in ${FOLDERS.map((folder) => `"${folder}"`).join(" ")}; do test -d "$d" && n=$((n+1)); done; echo "folders=$n";
  test -w "$HOME" && echo "home=writable";
  df -Pk "$HOME" 2>/dev/null | { read -r a; read -r a b c free d; echo "free=$free"; };
  test -x ${REMOTE_BINARY} && echo "installed=yes" && echo "build=$(${REMOTE_BINARY} __build 2>/dev/null)"; true`;

export type Survey = Awaited<ReturnType<typeof survey>>;

/** Throws, naming it, if the host lacks something that baton cannot do without. Changes nothing. */
export async function survey(host: SshHost) {
  const output = await runSsh(host, PROBE);
  const all = (name: string) => [...output.matchAll(new RegExp(`^${name}=(.*)$`, "gm"))].map(([, value = ""]) => value);
  const [[system = ""], [processor = ""], programs] = [all("system"), all("processor"), all("has")];
  const lacks = (what: string) => new Refusal(`${host.destination} ${what} Nothing was changed there.`);
  if (!SYSTEMS[system] || !PROCESSORS[processor])
    throw lacks(
      `is ${system || "an unknown system"} on ${processor || "an unknown processor"}, and baton can be added only to Linux and macOS, on x64 or arm64.`,
    );
  const checksum = programs.includes("sha256sum") ? "sha256sum" : programs.includes("shasum") && "shasum -a 256";
  const missing = [...NEEDED.filter((name) => !programs.includes(name)), ...(checksum ? [] : ["sha256sum"])];
  if (missing.length > 0) throw lacks(`lacks ${missing.join(", ")}. Install that, and try again.`);
  if (all("home").length === 0) throw lacks("has no home folder that this account can write to.");
  const notes = [
    system === "Linux" &&
      !programs.includes("bwrap") &&
      "It lacks bubblewrap, so its commands have no sandbox and each asks for full access.",
    !programs.includes("git") && "It lacks git, which a task in a repository needs.",
  ];
  return {
    platform: `${SYSTEMS[system]}-${PROCESSORS[processor]}`,
    checksum,
    hasGzip: programs.includes("gzip"),
    freeBytes: Number(all("free")[0] || Infinity) * 1024,
    isInstalled: all("installed").length > 0,
    build: Number(all("build")[0]) || 0,
    /** The folders that installing will make, innermost first. */
    newFolders: FOLDERS.slice(Number(all("folders")[0])).reverse(),
    notes: notes.filter((note) => typeof note === "string"),
  };
}

async function releaseFile(from: string, name: string): Promise<Uint8Array<ArrayBuffer>> {
  const download = async () => {
    const response = await fetch(`${from.replace(/\/$/, "")}/${name}`);
    if (!response.ok) throw new Error(`status ${response.status}`);
    return response.bytes();
  };
  return (from.includes("://") ? download() : Bun.file(join(from, name)).bytes()).catch((error) => {
    throw new Refusal(`Could not get ${name} from ${from} (${messageOf(error)}). Check --from.`);
  });
}

/** This very binary or, for another platform, the release's. */
async function binaryFor({ destination, from = RELEASE }: SshHost, platform: string): Promise<() => Readable> {
  if (platform === `${process.platform}-${process.arch}`)
    return () => createReadStream(process.execPath, { highWaterMark: 1 << 20 });
  if (!from)
    throw new Refusal(
      `${destination} is ${platform}, and this build has no release to get that binary from. Give --from URL_OR_FOLDER.`,
    );
  const name = `baton-${platform}.tar.gz`;
  const [archive, sums] = await Promise.all([releaseFile(from, name), releaseFile(from, "SHA256SUMS")]);
  if (!new TextDecoder().decode(sums).includes(`${Bun.SHA256.hash(archive, "hex")}  ${name}`))
    throw new Refusal(`${name} does not match its checksum in SHA256SUMS, so nothing was installed.`);
  const bytes = await (await new Bun.Archive(archive).files()).get("baton")?.bytes();
  if (!bytes) throw new Refusal(`${name} holds no binary.`);
  return () => Readable.from([bytes]);
}

const removal = ({ newFolders }: Survey): string =>
  newFolders.map((folder) => `rmdir "${folder}" 2>/dev/null;`).join(" ");

/** The last step is a rename, so a running daemon keeps its own file. */
export async function install(host: SshHost, found: Survey): Promise<void> {
  const open = await binaryFor(host, found.platform);
  const hasher = new Bun.SHA256();
  let size = 0;
  for await (const chunk of open()) {
    hasher.update(chunk);
    size += chunk.length;
  }
  const megabytes = (bytes: number) => Math.ceil(bytes / 1e6);
  if (found.freeBytes < size + SPARE_BYTES)
    throw new Refusal(
      `${host.destination} has ${megabytes(found.freeBytes)} MB free, and baton needs ${megabytes(size + SPARE_BYTES)}. Nothing was changed there.`,
    );
  const script = `new="${REMOTE_FOLDER}/new.$$";
    fail() { rm -f "$new"; ${removal(found)} echo "$1 Nothing was installed." >&2; exit 1; };
    trap fail HUP PIPE TERM;
    mkdir -p "${REMOTE_FOLDER}" || fail "The folder for baton cannot be made.";
    ${found.hasGzip ? "gzip -dc" : "cat"} >"$new" || fail "The binary could not be written.";
    set -- $(${found.checksum} <"$new");
    test "$1" = ${hasher.digest("hex")} || fail "The binary arrived damaged.";
    chmod 755 "$new";
    version=$("$new" --version) || fail "baton does not run here. On Linux it needs glibc, and a home that is not mounted noexec.";
    test "$version" = "${VERSION}" || fail "That binary is version $version, and not ${VERSION}.";
    mv -f "$new" ${REMOTE_BINARY} || fail "The binary could not be put in place."`;
  await runSsh(host, script, found.hasGzip ? open().pipe(createGzip({ level: 1, chunkSize: 1 << 18 })) : open());
}

/** Runs `baton __enroll`. If that fails after a first install, the binary goes again. */
export function enroll(host: SshHost, found: Survey, request: string): Promise<string> {
  const undo = found.isInstalled ? "" : `rm -f ${REMOTE_BINARY}; ${removal(found)}`;
  const script = `${REMOTE_BINARY} __enroll || { ${undo} exit 1; };
    command -v baton >/dev/null || { mkdir -p "$HOME/.local/bin" && ln -s ${REMOTE_BINARY} "$HOME/.local/bin/baton"; } 2>/dev/null; true`;
  return runSsh(host, script, [request]);
}

/** The file tools' view of a workspace in browser storage. */
import picomatch from "picomatch/posix";
import type { Bytes } from "../../../sync/ports";
import { Refusal } from "../../../sync/refusal";
import { type Entry, type Folder, type Located, matching, type OpenFile, type Scanner } from "../../agent/files/folder";
import { inTime } from "../../agent/files/regex-match";
import { covers, parentOf, parentsOf } from "../../agent/history/names";
import type { Picture } from "../../agent/ports";
import { mayTravel } from "../../agent/transfer/path";
import { WHOLE_BYTES } from "../../agent/transfer/phone-files";
import { isSecretPath, isWithin, joined, normalized, runsLater } from "../../task/policy/paths";
import { attachmentsOf, type Run, type TaskState } from "../../task/state";
import { positionOf } from "../../task/turns";
import { pathsOf } from "../lazy-parts";
import type { HostContext } from "./context";
import { ATTACHMENTS, ROOT } from "./paths";
import { pictureOf } from "./picture";
import type { Workspace } from "./workspace";

const MAX_LINKS = 40;
/** A search fetches no file larger than this. */
const SEARCHED_BYTES = 1024 * 1024;

const opened = (bytes: Bytes, hash: string, readOnly: boolean): OpenFile => ({
  size: bytes.length,
  readOnly,
  read: (start = 0, most = bytes.length) => bytes.subarray(start, start + most),
  chunks: () => [bytes],
  hash: async () => hash,
  [Symbol.dispose]() {},
});

/** Runs the pattern in a worker, which can be terminated in the middle of a slow match. */
function scannerOf(pattern: RegExp): Scanner {
  let worker: Worker | undefined;
  return {
    hits(texts, signal) {
      const { promise, resolve, reject } = Promise.withResolvers<unknown>();
      worker ??= new Worker(pathsOf("scanner")[0] ?? "");
      worker.onmessage = ({ data }) => resolve(data);
      worker.onerror = () => reject(new Refusal("The search could not run. Try a pattern with no repeats."));
      worker.postMessage([pattern, texts]);
      return inTime(promise, signal);
    },
    [Symbol.asyncDispose]: async () => worker?.terminate(),
  };
}

export class PhoneFolder implements Folder {
  readonly scanner = scannerOf;

  constructor(
    private readonly context: HostContext,
    private readonly workspace: Workspace,
    private readonly state: TaskState,
    private readonly run: Run,
  ) {}

  get masker() {
    return this.context.masker;
  }

  /** No secret file comes to a phone, and none is written on one. */
  learnSecrets(): void {}

  hash(bytes: Bytes): string {
    return this.context.device.platform.crypto.hash(bytes);
  }

  needToRead: Folder["needToRead"] = () => ({ boundaries: ["read"], cautions: [], command: false });

  async picture(bytes: Uint8Array): Promise<Picture> {
    const picture = await pictureOf(new File([bytes.slice()], "picture", { type: "image/png" }));
    if (!picture) throw new Refusal("This browser cannot draw it.");
    return picture;
  }

  locate(path: string): Located {
    const written = normalized(joined(ROOT, path));
    if (isWithin(ATTACHMENTS, written))
      return { real: written, name: written, inside: false, attached: true, secret: false, later: false };
    const names = [this.nameOf(written, path)];
    for (let link = this.follow(names[0] ?? ""); link; link = this.follow(names[0] ?? ""))
      if (names.unshift(this.nameOf(normalized(link), path)) > MAX_LINKS)
        throw new Refusal(`${path} is a loop of symbolic links.`);
    const [name = ""] = names;
    if (names.some(isSecretPath))
      throw new Refusal(`${path} is not on this phone. Secret files stay on ${this.source}, and none is made here.`);
    const real = name ? `${ROOT}/${name}` : ROOT;
    return { real, name: name || ".", inside: true, attached: false, secret: false, later: names.some(runsLater) };
  }

  async open({ real, name }: Pick<Located, "real" | "name">): Promise<OpenFile | undefined> {
    if (isWithin(ATTACHMENTS, real)) return this.attachment(real);
    const version = this.workspace.entries.get(name);
    if (real === ROOT || version?.kind === "folder")
      throw new Refusal(`${name} is a folder. See what it holds with list.`);
    if (version?.kind !== "file") return void this.checkNew(name);
    await this.context.fetchMissing(this.workspace, [{ ...version, name }]);
    const bytes = await this.workspace.read(version.hash);
    if (!bytes) throw new Refusal(`${name} is no longer in this phone's storage. Hand the task back.`);
    return opened(bytes, version.hash, (version.mode & 0o222) === 0);
  }

  swap(file: Located, old: Bytes | undefined, bytes: Bytes): Promise<boolean> {
    const before = old ? this.hash(old) : null;
    return this.put(file, before, this.hash(bytes) === before ? undefined : bytes);
  }

  namesIn(path: string): string[] {
    const prefix = path === "." ? "" : path;
    const below = [...this.workspace.entries.keys()].filter((name) => name.startsWith(prefix));
    return below.map((name) => name.slice(prefix.length)).filter((name) => !name.includes("/"));
  }

  /** Writes the file if its hash is still `before`. */
  put({ name, inside }: Located, before: string | null, bytes: Bytes | undefined): Promise<boolean> {
    if (!inside) throw new Refusal(`${name} is outside the workspace, where a phone writes nothing.`);
    return this.workspace.serial.run(async () => {
      if (!this.workspace.entries.has(name)) this.checkNew(name);
      else if (before === null) return false;
      if (this.hashAt(name) !== before) return false;
      if (bytes) await this.workspace.write(name, bytes, positionOf(this.state, this.run));
      return true;
    });
  }

  hashAt(name: string): string | null {
    const version = this.workspace.entries.get(name);
    return version?.kind === "file" ? version.hash : null;
  }

  async *browse(top: Located, options: Parameters<Folder["browse"]>[1]): AsyncGenerator<Entry> {
    const { entries, held, arrival } = this.workspace;
    const { glob, depth = Infinity, onElsewhere, prefilter } = options;
    const isFolder = top.real === ROOT || entries.get(top.name)?.kind === "folder";
    if (!isFolder && !(await this.open(top))) throw new Refusal(`There is no file or folder ${top.name}.`, "missing");
    if (!isFolder) return yield { real: top.real, name: top.name, kind: "file" };

    const prefix = top.real === ROOT ? "" : `${top.name}/`;
    const isInside = (path: string) => path.startsWith(prefix) && path.slice(prefix.length).split("/").length <= depth;
    const wanted = matching(glob, (pattern) => picomatch(pattern, { dot: true }));
    const found = [...entries]
      .filter(([path]) => isInside(path) && (wanted(path) || wanted(path.slice(prefix.length))))
      .map(([name, version]) => ({ name, version, order: name.replaceAll("/", "\0") }))
      .sort((a, b) => (a.order < b.order ? -1 : 1));
    for (const path of arrival?.list.manifest.stayed.filter(isInside) ?? [])
      if (mayTravel(path)) onElsewhere?.(path, this.source);
    // Only a search passes a prefilter. It reads the files, so fetch those that fit the size limits.
    if (prefilter) {
      const files = found.flatMap(({ name, version }) => (version.kind === "file" ? { ...version, name } : []));
      let room = WHOLE_BYTES;
      const fitting = this.workspace.missing(files).filter(({ size }) => {
        if (size <= SEARCHED_BYTES) room -= size;
        return size <= SEARCHED_BYTES && room >= 0;
      });
      // A file that cannot be fetched is reported in the result as not searched.
      await this.context
        .fetchMissing(this.workspace, fitting)
        .catch((error) => error instanceof Refusal || Promise.reject(error));
    }
    for (const { name, version } of found) {
      options.signal.throwIfAborted();
      const absent = version.kind === "file" && !held.has(version.hash);
      yield { real: `${ROOT}/${name}`, name, kind: version.kind, absent };
    }
  }

  private get source(): string {
    return this.context.sourceOf(this.workspace).name;
  }

  /** The model may go on using the path that the workspace had on an earlier device. */
  private nameOf(absolute: string, given: string): string {
    const earlier = this.state.terms.flatMap(({ environment }) => environment?.body?.workspace ?? []);
    const roots = [ROOT, ...earlier].filter((root) => isWithin(root, absolute)).sort((a, b) => b.length - a.length);
    const root = given.startsWith("/") ? roots[0] : roots.find((one) => one === ROOT);
    if (!root || /^~(\/|$)/.test(given))
      throw new Refusal(`${given} is not on this phone, which has only the workspace.`);
    return absolute.slice(root.length + 1);
  }

  /** The path with its first symbolic link resolved, or undefined if it has none. */
  private follow(name: string): string | undefined {
    for (const path of [...parentsOf(name), name]) {
      const version = this.workspace.entries.get(path);
      if (version?.kind === "link")
        return joined(`${ROOT}/${parentOf(path)}`, version.target) + name.slice(path.length);
    }
    return undefined;
  }

  /** Throws unless the phone knows that there is nothing at this path, and could make a file there. */
  private checkNew(name: string): void {
    const { entries, arrival } = this.workspace;
    if (covers(new Set(arrival?.list.manifest.stayed), name))
      throw new Refusal(`${name} is not on this phone. What is ignored or excluded stayed on ${this.source}.`);
    if (!mayTravel(name)) throw new Refusal(`${name} is git's own, or is a name that no computer's disk would take.`);
    const file = parentsOf(name).find((parent) => entries.get(parent)?.kind === "file");
    if (file) throw new Refusal(`Cannot use ${name}: ${file} is not a folder.`);
  }

  private async attachment(real: string): Promise<OpenFile | undefined> {
    const { root, inputs, id } = this.state;
    const all = [root, ...[...inputs.values()].map(({ source }) => source)].flatMap(attachmentsOf);
    const file = all.find(({ hash }) => real.startsWith(`${ATTACHMENTS}/${hash.slice(0, 8)}-`));
    const bytes = file && (await this.context.device.platform.blobs.read(id, file.hash));
    return file && bytes && opened(bytes, file.hash, true);
  }
}

/** Moves a task's workspace between devices. Until the release, the target writes only under its `staging` folder. */
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { copyFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import * as z from "zod/mini";
import type { Link } from "../../../sync/link";
import { Hash } from "../../../sync/record";
import { Refusal } from "../../../sync/refusal";
import type { Device } from "../../agent/device";
import type { Mover } from "../../agent/ports";
import { isSecretPath } from "../../task/paths";
import type { Artifact } from "../../task/records";
import type { TaskState } from "../../task/state";
import type { Home } from "../home";
import { tipsOf } from "./checkout";
import { ifPresent, textIn, writeWhole } from "./disk";
import { enact, setAside } from "./enact";
import { applyGraft, Graft, planGraft, stageGraft, survey } from "./graft";
import { journalOf } from "./journal";
import { MAX_MANIFEST_BYTES, type Manifest, offeredFile, parseManifest, stagingOf, versionsIn } from "./manifest";
import { describe } from "./pack";
import { reconcile, refuseCollisions } from "./reconcile";
import { checkPaths, chooseTarget } from "./target";
import { type Stay, staysOn } from "./terms";
import { download, outgoingPack, requestCommits } from "./transfer";
import { Edit, filesAmong, statsIn, statsOf } from "./version";

export { serveFiles } from "./transfer";

const MAX_CONFLICTS_LISTED = 1000;

const Plan = z.object({
  manifest: Hash,
  workspace: z.string(),
  /** Unset once it has been carried out. */
  work: z.optional(
    z.object({
      edits: z.array(Edit),
      /** The user's files among those that it replaces. */
      taken: z.array(z.string()),
      graft: z.optional(Graft),
      /** The task's earlier changes here that never travelled, such as those to ignored files. */
      local: z.array(Edit),
    }),
  ),
});
type Plan = z.infer<typeof Plan>;

export function createMover(home: Home, device: Pick<Device, "key">): Mover {
  const placesOf = (task: string) => {
    const incoming = join(stagingOf(home, task), "incoming");
    const plan = join(stagingOf(home, task), "plan.json");
    return { incoming, plan, objects: join(incoming, "objects"), scratch: join(incoming, "git") };
  };

  /** An emptied folder has nothing of the user's, and its files must not count as deleted by them. */
  function baseOf(task: string, { workspace, left }: Stay): Manifest | undefined {
    const json = left && ifPresent(() => readdirSync(workspace))?.length && textIn(offeredFile(home, task, left.hash));
    return json ? parseManifest(json) : undefined;
  }

  async function pack(state: TaskState) {
    const workspace = state.term.environment?.body?.workspace;
    if (!workspace) throw new Refusal("The task has no folder yet. Hand it off once it has started.");
    const { manifest, leftBehind } = await describe(home, state.id, workspace);
    const bytes = Buffer.from(JSON.stringify(manifest));
    refuseIfLong(bytes.length);
    const hash = Bun.CryptoHasher.hash("sha256", bytes, "hex");
    const file = offeredFile(home, state.id, hash);
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    writeWhole(file, bytes);

    const departures = staysOn(state, device.key).filter(({ left }) => left);
    const latest = new Map(departures.toReversed().map((stay) => [stay.workspace, stay.left?.hash]));
    const needed = new Set([hash, ...latest.values()]);
    for (const name of readdirSync(dirname(file))) if (!needed.has(name)) rmSync(join(dirname(file), name));
    rmSync(outgoingPack(home, state.id), { force: true });
    await journalOf(home, state.id).rest();
    return { manifest: { name: "manifest", hash, size: bytes.length }, leftBehind };
  }

  async function stage(state: TaskState, artifact: Artifact, owner: Link) {
    const { dir, conflicts: asked } = state.handoff?.request.body ?? {};
    if (asked === "merge") throw new Refusal("baton cannot merge conflicts. Use --conflicts keep or --conflicts take.");
    const stay = chooseTarget(home, state.id, dir, staysOn(state, device.key));
    const { workspace } = stay;
    const { incoming, objects, scratch, plan } = placesOf(state.id);
    const offer = { task: state.id, manifest: artifact.hash };
    refuseIfLong(artifact.size);
    await download(owner, offer, [{ ...artifact, name: "The list of files" }], objects);
    const manifest = parseManifest(readFileSync(join(objects, artifact.hash), "utf8"));
    mkdirSync(join(incoming, "names"), { recursive: true });
    refuseCollisions(manifest, join(incoming, "names"));

    const base = baseOf(state.id, stay);
    const { edits, contested } = await reconcile(workspace, manifest, base, asked);
    const [conflicts, taken] = [asked ? [] : contested, asked === "take" ? contested : []];
    checkPaths(
      home,
      workspace,
      [...edits, ...manifest.edits].map(({ path }) => path),
    );
    const found = manifest.git && (await survey(workspace, manifest.git));
    const graft = manifest.git && planGraft(found, manifest.git, base?.git, asked);
    if (manifest.git && !graft) conflicts.unshift(".git");
    if (conflicts.length > 0)
      return { conflicts: conflicts.slice(0, MAX_CONFLICTS_LISTED).map((path) => path.toWellFormed()) };

    const journal = journalOf(home, state.id);
    const named = (name: string, versions: Edit["after"][]) => filesAmong(versions).map((file) => ({ ...file, name }));
    const earlier = manifest.edits
      .flatMap((edit) => named(edit.path, versionsIn([edit])))
      .filter(({ hash }) => !existsSync(join(journal.objects, hash)));
    await download(owner, offer, [...earlier, ...edits.flatMap(({ path, after }) => named(path, [after]))], objects);
    if (manifest.git) {
      const commits = await requestCommits(owner, offer, found ? tipsOf(found.checkout) : []);
      await download(owner, offer, [commits], objects);
      const absent = manifest.git.absent.filter((path) => !(isSecretPath(path) && statsIn(workspace, path)));
      await stageGraft(scratch, join(objects, commits.hash), found, manifest.git, absent);
      rmSync(join(objects, commits.hash));
    }

    const travelled = new Set([...(base?.edits ?? []), ...manifest.edits].map(({ path }) => path));
    const local = base ? (await journal.edits()).filter(({ path }) => !travelled.has(path)) : [];
    writeWhole(
      plan,
      JSON.stringify({ manifest: artifact.hash, workspace, work: { edits, taken, graft, local } } satisfies Plan),
    );
    return { workspace };
  }

  async function apply(state: TaskState, artifact: Artifact, workspace: string): Promise<void> {
    const { incoming, objects, scratch, plan: file } = placesOf(state.id);
    const plan = Plan.safeParse(JSON.parse(textIn(file) || "null")).data;
    if (plan?.manifest !== artifact.hash || plan.workspace !== workspace)
      throw new Refusal(
        "The task's staged files are gone from this device. Take the task over on the one that it left.",
      );
    if (plan.work) {
      const { edits, taken, graft, local } = plan.work;
      const journal = journalOf(home, state.id);
      const manifest = parseManifest(readFileSync(join(objects, artifact.hash), "utf8"));
      mkdirSync(workspace, { recursive: true });
      await setAside(workspace, taken, journal.attic);
      await enact(workspace, edits, objects);
      if (manifest.git && graft) await applyGraft(scratch, workspace, manifest.git, graft);

      mkdirSync(journal.objects, { recursive: true, mode: 0o700 });
      for (const { hash, size } of filesAmong(versionsIn(manifest.edits))) {
        const object = join(journal.objects, hash);
        if (statsOf(object)?.size !== size) await copyFile(join(objects, hash), object);
      }
      await journal.revise(async () => ({ result: undefined, edits: [...local, ...manifest.edits] }));
      writeWhole(file, JSON.stringify({ ...plan, work: undefined }));
    }
    rmSync(incoming, { recursive: true, force: true });
  }

  return { pack, stage, apply };
}

function refuseIfLong(bytes: number): void {
  if (bytes > MAX_MANIFEST_BYTES)
    throw new Refusal(`The list of files is over ${MAX_MANIFEST_BYTES >> 20} MB. List large folders in .gitignore.`);
}

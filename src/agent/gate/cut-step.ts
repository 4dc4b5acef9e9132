/** What is known of a step that a crash cut short: the end of its output, and the files that it had changed. */
import * as z from "zod/mini";
import type { Platform } from "../../../sync/ports";
import { maskedChanges } from "../../task/changes";
import type { Masker } from "../../task/policy/secrets";
import type { Body } from "../../task/records";
import type { Step } from "../../task/state";
import { terminalText } from "../../task/terminal-text";
import type { OwnedTerm } from "../term";

const LAST_OUTPUT_CHARS = 4000;
/** A step that ends sooner than this after its first output stores nothing. */
const FIRST_SAVE_MS = 200;
const SAVE_EVERY_MS = 1000;

const Saved = z.object({ step: z.string(), text: z.optional(z.string()) });

/** A run has one step at a time that is not simply run again. */
const keyOf = (task: string, { call }: Step): string => `last output ${task} ${call.run.id}`;

/** Stores the end of a running step's output now and then, until its receipt has all of it. */
export class OutputCheckpoint {
  private tail = "";
  private cancel: (() => void) | undefined;
  private saved: Promise<void> | undefined;

  constructor(
    private readonly platform: Pick<Platform, "store" | "clock" | "report">,
    private readonly task: string,
    private readonly step: Step,
    private readonly masker: Masker,
  ) {}

  /** Masked again, since redrawing can join what was apart. */
  get text(): string | undefined {
    return this.masker.text(terminalText(this.tail)) || undefined;
  }

  add(text: string): void {
    if (this.step.intent?.body?.check) return;
    this.tail = (this.tail + text.slice(-LAST_OUTPUT_CHARS)).slice(-LAST_OUTPUT_CHARS);
    this.cancel ??= this.platform.clock.after(this.saved ? SAVE_EVERY_MS : FIRST_SAVE_MS, () => {
      this.cancel = undefined;
      this.save(JSON.stringify({ step: this.step.id, text: this.text }));
    });
  }

  async clear(): Promise<void> {
    this.cancel?.();
    if (this.saved) this.save("");
    await this.saved;
  }

  private save(json: string): void {
    const { store, report } = this.platform;
    this.saved = store
      .set(keyOf(this.task, this.step), json)
      .catch((error) => report("keeping a step's last output", error));
  }
}

type Term = Pick<OwnedTerm, "device" | "host" | "masker" | "state">;

/** A folder that cannot be read must not keep the step from being settled, so its changes are then left unknown. */
async function changesBy({ device, host, masker, state }: Term, step: Step) {
  try {
    const entries = (await (await host.files?.(state))?.entries()) ?? [];
    const { standingChanges } = await import("../history/edits");
    return maskedChanges(
      { ...standingChanges(entries.filter((entry) => entry.step === step.id)), isWhole: false },
      masker,
    );
  } catch (error) {
    return void device.platform.report("finding what a cut step changed", error);
  }
}

/** Hands the remains to `record`, and then deletes the stored output, so that forgetting the task leaves none. */
export async function recordRemains(owned: Term, step: Step, record: (body: Body<"interrupted">) => Promise<boolean>) {
  const { store } = owned.device.platform;
  const key = keyOf(owned.state.id, step);
  const json = await store.get(key);
  const saved = json ? Saved.parse(JSON.parse(json)) : undefined;
  const output = saved?.step === step.id ? saved.text : undefined;
  const isWritten = await record({ output, changes: await changesBy(owned, step) });
  if (saved && isWritten) await store.set(key, "");
  return isWritten;
}

/** Labels, times and sizes in the phone's language. An ask's card stays in the language that it was written in. */
import { Language } from "../../task/records";
import type { TaskState } from "../../task/state";
import { WORDING } from "../../task/wording";
import { importPart, keep } from "../lazy-parts";
import { en } from "./en";

export const language = Language.safeParse(navigator.language.slice(0, 2)).data ?? "en";
/** The app's labels. They are English until `loadLanguage` has succeeded. */
export let labels = en;
/** The sentences that all views share, in the phone's language. */
export const sharedWording = WORDING[language];

/** English is also what a phone gets whose language baton lacks, so there a task keeps its own. */
export const languageFor = (task: { language: Language }): Language => (language === "en" ? task.language : language);

/** A task's state as the screens word it. */
export const shownState = ({ state }: { state: TaskState }): TaskState => ({ ...state, language: languageFor(state) });

/** A button on an approval card, and so in the task's language. */
export const INSTRUCT: Record<Language, string> = { en: "Instruct instead…", ko: "대신 지시하기…", zh: "改为指示…" };

const LABELS = { ko: async () => (await import("./ko")).ko, zh: async () => (await import("./zh")).zh };

/** Returns whether the labels have changed. After a failure they stay English, and the next call tries again. */
export async function loadLanguage(): Promise<boolean> {
  if (language === "en" || labels !== en) return false;
  try {
    labels = await importPart(language, LABELS[language]);
    await keep(language);
  } catch (error) {
    console.error("loading a language", error);
  }
  return labels !== en;
}

/** Made at their first use: loading a calendar is slow, and the list needs none. */
let formats: Record<"clock" | "calendar", Intl.DateTimeFormat> | undefined;
const relative = new Intl.RelativeTimeFormat(language, { style: "narrow", numeric: "auto" });

export function timeOf(at: number): string {
  formats ??= {
    clock: new Intl.DateTimeFormat(undefined, { timeStyle: "short" }),
    calendar: new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" }),
  };
  return formats[new Date(at).toDateString() === new Date().toDateString() ? "clock" : "calendar"].format(at);
}

export function agoOf(at: number): string {
  const minutes = Math.floor((Date.now() - at) / 60_000);
  if (minutes < 1) return relative.format(0, "second");
  if (minutes < 60) return relative.format(-minutes, "minute");
  if (minutes < 24 * 60) return relative.format(-Math.floor(minutes / 60), "hour");
  return relative.format(-Math.floor(minutes / (24 * 60)), "day");
}

export function sizeOf(bytes: number): string {
  if (bytes < 1024) return `${bytes} B`;
  return bytes < 1024 ** 2 ? `${Math.round(bytes / 1024)} KB` : `${(bytes / 1024 ** 2).toFixed(1)} MB`;
}

/** A phone's line has no room for the workspace's own path. */
export const inWorkspace = (title: string, workspace: string | undefined): string =>
  workspace && title.startsWith(`${workspace}/`) ? title.slice(workspace.length + 1) : title;

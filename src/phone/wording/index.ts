/** The app's own words follow the phone's language. What it says about a task follows the task's. */
import { Language } from "../../task/records";
import { WORDING } from "../../task/wording";
import { keep } from "../platform/parts";
import { SAYINGS } from "./sayings";
import { packs } from "./translated";

export { SAYINGS };
export const language = Language.safeParse(navigator.language.slice(0, 2)).data ?? "en";
export let say = SAYINGS[language];
export let shared = WORDING[language];

/** Returns whether it has just come. A language that cannot be fetched now reads as English until the next start. */
export async function loadLanguage(wanted: Language): Promise<boolean> {
  if (wanted === "en" || packs[wanted]) return false;
  try {
    packs[wanted] = await (wanted === "ko" ? import("baton:ko") : import("baton:zh"));
    [say, shared] = [SAYINGS[language], WORDING[language]];
    await keep(wanted);
  } catch (error) {
    console.error("loading a language", error);
  }
  return true;
}

const clock = new Intl.DateTimeFormat(undefined, { timeStyle: "short" });
const calendar = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
const relative = new Intl.RelativeTimeFormat(language, { style: "narrow", numeric: "auto" });

export const timeOf = (at: number): string =>
  (new Date(at).toDateString() === new Date().toDateString() ? clock : calendar).format(at);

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

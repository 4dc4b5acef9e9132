/** The terminal's own labels and key hints. Sentences about a task come from src/task. */
import type { Language } from "../../src/task/records";
import { en } from "./en";
import { ko } from "./ko";
import { zh } from "./zh";

export type Words = typeof en;
export const WORDS: Record<Language, Words> = { en, ko, zh };

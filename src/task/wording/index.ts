import type { Language } from "../records";
import { en, type Wording } from "./en";
import { ko } from "./ko";
import { zh } from "./zh";

export type { Wording };
export const WORDING: Record<Language, Wording> = { en, ko, zh };

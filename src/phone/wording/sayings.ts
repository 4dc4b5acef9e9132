import { en } from "./en";
import { ko } from "./ko";
import { zh } from "./zh";

export const SAYINGS = { en, ko, zh };

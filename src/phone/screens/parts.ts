/** The screens that load on demand. */
import { lazyPart } from "../components/lazy";

export const screensPart = lazyPart("screens", () => import("./index"));
export const changesPart = lazyPart("changes", () => import("../changes/screen"));

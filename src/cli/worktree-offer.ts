/** Offers a new task a worktree, when another is writing in its folder. */
import { shortId } from "../task/commands";
import { oneLine, visible } from "../task/plain";
import { WORKTREE_WORDING } from "../task/wording/worktree";
import { nextKey } from "./keypress";

/** A script is only told, and shares the folder. */
export async function wantsWorktree(rival: { id: string; goal: string }, isJson = false): Promise<boolean> {
  const words = WORKTREE_WORDING.en;
  const isAsked = process.stdin.isTTY && process.stdout.isTTY && !isJson;
  const fact = words.rival(`${shortId(rival.id)} (${visible(oneLine(rival.goal, 40))})`);
  console.error(isAsked ? `${fact}\n${words.fromCommit}` : `baton: ${fact}. To keep tasks apart, add --worktree.`);
  return isAsked && (await nextKey(`${words.offer} [Y/n] `)) !== "n";
}

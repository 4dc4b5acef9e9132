/** `/review`: baton itself writes the call that starts the reviewer, so that no model can give it more than reading. */

import { utf8 } from "../../../sync/bytes";
import { MASK } from "../../task/policy/secrets";
import type { Draft } from "../../task/records";
import { turnsOf } from "../../task/turns";
import { PLAN_WORDING } from "../../task/wording/plan";
import { DELEGATE } from "../gate/delegate";
import type { OwnedTerm } from "../term";

/** The reviewer is told the goal and this many of the last messages, since any of them may have changed the job. */
const [LAST_TURNS, MAX_QUOTED_CHARS] = [8, 2000];

const BRIEF = `Read the code around each change. Report what its author would want to fix: bugs, regressions, security \
holes, missing tests and breaches of the repository's instructions. Put the worst first, each with its file, its line \
and the case in which it fails. Leave out taste, and what you have not checked. If you find nothing, say so. \
You can use git and other commands that only look, but cannot run tests or builds.`;

const UNCOMMITTED = `Review the uncommitted changes: see git status and git diff HEAD. If there are none, review this \
branch since it left the default branch.`;

/** The patch is saved as a file, since it may be too long for a prompt, and its parent's context has no use for it. */
async function savedPatch({ host, state, masker, device }: OwnedTerm): Promise<string | undefined> {
  const files = await host.files?.(state);
  if (!files) return undefined;
  const { ANSWERS } = await import("../history/answers");
  const diffs = await ANSWERS.diff(
    { state, files, masker, isRemote: true, isViewer: true },
    { task: state.id, language: "en" },
  );
  const ofFiles = diffs.filter(({ path }) => !path.endsWith("/"));
  if (ofFiles.length === 0) return undefined;
  const bytes = utf8(
    ofFiles.map(({ path, change, patch }) => patch || `${path} was ${change}. No text is shown.`).join("\n"),
  );
  return host.attach(state.id, `${device.platform.crypto.hash(bytes).slice(0, 8)}-changes.patch`, bytes);
}

async function subjectOf(owned: OwnedTerm, wanted: string): Promise<string> {
  const patch = await savedPatch(owned);
  const usual = patch ? `Review this task's changes. Their patch is in ${patch}` : UNCOMMITTED;
  if (wanted === "") return usual;
  return `Review what the user asked for: ${JSON.stringify(wanted)}. If that names a branch, review its commits since \
it left the default branch (git diff BASE...BRANCH). If it names the default branch, review this branch against it. If \
it names a commit or files, review those. If it only says what to look for: ${usual}`;
}

export async function reviewCall(owned: OwnedTerm, wanted: string): Promise<Draft<"reply">> {
  const { main, language } = owned.state;
  const asked = turnsOf(owned.state).flatMap(({ text }) =>
    text.startsWith("/review") ? [] : text.slice(0, MAX_QUOTED_CHARS),
  );
  const quoted = asked.filter((_, at) => at === 0 || at >= asked.length - LAST_TURNS);
  const goal =
    quoted.length > 0
      ? `
What the user asked of the task, in order: ${JSON.stringify(quoted)}`
      : "";
  const prompt = `${await subjectOf(owned, wanted)}${goal}
${BRIEF}`.replaceAll(MASK, "…");
  const call = {
    id: `review_${main.timeline.length}`,
    name: DELEGATE.name,
    arguments: JSON.stringify({ prompt, scope: ["read"] }),
  };
  return { kind: "reply", ctl: { calls: 1 }, body: { text: PLAN_WORDING[language].reviewing, calls: [call] } };
}

/** The screen before a handoff, for every view: what will differ on the target, and the grants to choose from. */
import { type Boundary, includes, isFullAccess, isPhoneBoundary, kindOf, nameIn, namesOf } from "../boundary";
import type { HandoffPreview } from "../messages/handoff-preview";
import { visible } from "../plain";
import { advanceGrants } from "../policy/in-advance";
import { lasting, limitOn } from "../policy/policy";
import type { Language } from "../records";
import { lastComputer, openAsks, type TaskState } from "../state";
import { WORDING } from "../wording";
import { FOLLOWING_WORDING } from "../wording/following";
import { HANDOFF_PREVIEW_WORDING } from "../wording/handoff-preview";
import { grantLabel } from "./card";
import { differences, listed } from "./environment-change";

export interface PlannedMove {
  to: string;
  name: string;
  dir?: string;
  /** What the user has typed, which starts out chosen. */
  allow?: Boundary[];
}

export interface PreviewLine {
  text: string;
  isWarning?: boolean;
}

export interface GrantChoice {
  boundary: Boundary;
  label: string;
}

const standingFor = (state: TaskState, to: string): Boundary[] =>
  advanceGrants(state, to).map(({ boundary }) => boundary);

export function previewLines(
  state: TaskState,
  move: PlannedMove,
  preview: HandoffPreview,
  language: Language,
): PreviewLine[] {
  const [{ to, name, dir }, { target, included, setup }] = [move, preview];
  const offered = namesOf(
    "secret",
    grantChoices(state, move, preview, language).map(({ boundary }) => boundary),
  );
  const secrets = preview.stays.filter((path) => offered.includes(path));
  const stays = preview.stays.filter((path) => !offered.includes(path));
  const [words, wording] = [HANDOFF_PREVIEW_WORDING[language], WORDING[language]];
  const earlier = state.terms.findLast(({ owner, environment }) => owner === to && environment)?.environment?.body;
  const folder = dir ?? earlier?.workspace;
  const [here, there] = [lastComputer(state), target?.environment];
  const unknown = target?.isPartial && here && { model: here.model, tools: here.tools };
  const differs = here && there && differences(here, { ...there, ...unknown, branch: here.branch }, wording);
  const standing = standingFor(state, to).map((boundary) => grantLabel(boundary, language));
  const warnings = [
    target === null && words.unchecked(name),
    target?.objections.length && words.declines(name, target.objections.join(" ")),
    target?.filters.length && words.filters(listed(target.filters)),
    here?.enclosing && !earlier?.repository && FOLLOWING_WORDING[language].withoutGit(visible(here.enclosing)),
  ];
  const facts = [
    folder && `${wording.move.field.workspace}: ${folder}`,
    differs && (differs.length > 0 ? wording.move.differs(differs.join("; ")) : !unknown && words.same),
    stays.length > 0 && words.stays(visible(listed(stays))),
    secrets.length > 0 && words.secrets(visible(listed(secrets))),
    included.length > 0 && words.included(visible(listed(included))),
    setup && words.setup(visible(setup.command)),
    standing.length > 0 && words.standing(standing.join("; ")),
  ];
  return [
    ...warnings.flatMap((text) => (text ? { text, isWarning: true } : [])),
    ...facts.flatMap((text) => (text ? { text } : [])),
  ];
}

/** A path outside the workspace, or a local port, is another thing on another computer. */
const meansTheSame = (boundary: Boundary): boolean =>
  !isPhoneBoundary(boundary) && !/^(read|write|network:localhost)(:|$)|^secret:([/~]|[a-z]:)/i.test(boundary);

/** What the task has or asks for here, and what it would need first there. Full access comes last. */
export function grantChoices(
  state: TaskState,
  { to, allow = [] }: PlannedMove,
  preview: HandoffPreview | undefined,
  language: Language,
): GrantChoice[] {
  const { trust } = state;
  const likely: Boundary[] = [
    "run",
    ...(preview?.setup?.needs ?? []),
    ...trust.grants.map(({ boundary }) => boundary),
    ...openAsks(state).flatMap(({ record }) => record.ctl.boundary ?? []),
    ...(preview?.secrets.map((path) => `secret:${path}` as const) ?? []),
  ];
  const standing = standingFor(state, to);
  const isOpen = (boundary: Boundary) =>
    meansTheSame(boundary) && !limitOn(lasting(trust), boundary) && !standing.some((one) => includes(one, boundary));
  const labelOf = (boundary: Boundary) =>
    kindOf(boundary) === "secret" && meansTheSame(boundary)
      ? HANDOFF_PREVIEW_WORDING[language].sendSecret(nameIn(boundary))
      : grantLabel(boundary, language);
  return [...new Set([...allow, ...(trust.safe ? [] : likely.filter(isOpen))])]
    .sort((a, b) => Number(isFullAccess(a)) - Number(isFullAccess(b)))
    .map((boundary) => ({ boundary, label: visible(labelOf(boundary)) }));
}

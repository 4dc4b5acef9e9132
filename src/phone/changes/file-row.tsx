/** One changed file: its name and counts, and when it is opened its lines, each of which takes a comment. */
import type { ComponentChildren } from "preact";
import { useMemo, useState } from "preact/hooks";
import type { FileDiff } from "../../task/messages/files";
import { plain, visible } from "../../task/plain";
import { type DiffLine, diffCounts, diffLines, markedWords } from "../../task/view/diff-lines";
import { useLatest, useLoaded } from "../components/hooks";
import { Icon } from "../components/icon";
import { withoutOptions } from "../task/advice";
import { labels } from "../wording";
import type { CommentList, Place } from "./comments";
import { words } from "./wording";

const PAGE_LINES = 300;

export interface RowProps {
  /** For a file that came with only its counts. */
  fetchPatch(diff: FileDiff): Promise<string>;
  comments: CommentList;
  /** Unset if this phone may not write to the task. */
  comment?(place: Place): void;
  /** Goes under an open file's lines. */
  actionOf(diff: FileDiff): ComponentChildren;
}

type Props = RowProps & { diff: FileDiff; note?: string };

export function FileRow(props: Props) {
  const { diff, note } = props;
  const { path, change, patch, counts } = diff;
  const [isOpen, setOpen] = useState(false);
  const { added, removed } = useMemo(() => counts ?? diffCounts(patch), [patch, counts]);
  return (
    <details class="changed-file" onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary class="row">
        <span class="stacked">
          <span>
            <small class={change}>{words.how[change]}</small> {visible(path)}
          </span>
          {note && <small>{withoutOptions(note)}</small>}
        </span>
        {added > 0 && <small class="plus">+{added}</small>}
        {removed > 0 && <small class="minus">−{removed}</small>}
      </summary>
      {isOpen && <Lines {...props} />}
      {isOpen && props.actionOf(diff)}
    </details>
  );
}

/** The carriage return of a CRLF file is shown only where it is what changed. */
const shown = (text: string, isChanged: boolean): string => visible(text.replace(/\r$/, isChanged ? "␍" : ""));

function Words({ line }: { line: DiffLine }) {
  const parts = () =>
    markedWords(line).map(({ text, isChanged }, at) =>
      isChanged ? <mark key={at}>{shown(text, true)}</mark> : shown(text, false),
    );
  return <code>{useMemo(parts, [line])}</code>;
}

function Lines({ diff, fetchPatch, comments, comment }: Props) {
  const { path } = diff;
  const fetched = useLoaded(async () => diff.counts && fetchPatch(diff), [diff]);
  const patch = useLatest(diff.counts ? fetched.value : diff.patch);
  const lines = useMemo(() => diffLines(patch ?? ""), [patch]);
  const [most, setMost] = useState(PAGE_LINES);
  if (patch === undefined) return <p class="row muted">{fetched.error ?? <Icon name="working" />}</p>;
  const draw = (line: DiffLine, at: number) => {
    const { kind, number, text } = line;
    if (kind === "hunk")
      return (
        <p key={at} class="hunk">
          {text}
        </p>
      );
    const place = { path, number, isRemoved: kind === "removed", quoted: text };
    const said = comments.at(place);
    return (
      <button key={at} type="button" class={kind} onClick={() => comment?.(place)}>
        <small>
          {number}
          {kind === "added" ? "+" : kind === "removed" ? "−" : " "}
        </small>
        <Words line={line} />
        {said && <q>{plain(said)}</q>}
      </button>
    );
  };
  return (
    <>
      <div class="lines">{lines.slice(0, most).map(draw)}</div>
      {lines.length > most && (
        <button type="button" class="row action" onClick={() => setMost(most * 3)}>
          {labels.showMore}
        </button>
      )}
    </>
  );
}

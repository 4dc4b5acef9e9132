/** The changed files. Those that may not be the task's stand under their reason, which is said once. */
import { useEffect, useState } from "preact/hooks";
import type { FileDiff } from "../../task/messages/files";
import { Group } from "../components/layout";
import { withoutOptions } from "../task/advice";
import { labels } from "../wording";
import { FileRow, type RowProps } from "./file-row";

/** Enough to fill a screen. The number doubles after each paint, up to a page. */
const FIRST_FILES = 10;
const PAGE_FILES = 320;

/** A deletion stays at the top, whoever made it. */
const headingOf = ({ change, doubted, note }: FileDiff): string => (doubted && change !== "deleted" && note) || "";

export function FileList({ files, ...row }: RowProps & { files: FileDiff[] }) {
  const [most, setMost] = useState(FIRST_FILES);
  const hasMore = files.length > most;
  useEffect(() => {
    if (hasMore && most < PAGE_FILES) setMost(most * 2);
  }, [hasMore, most]);
  return (
    <>
      {[...Map.groupBy(files.slice(0, most), headingOf)].map(([heading, group]) => (
        <Group key={heading} title={withoutOptions(heading) || undefined}>
          {group.map((diff) => (
            <FileRow key={`${diff.doubted} ${diff.path}`} diff={diff} note={heading ? undefined : diff.note} {...row} />
          ))}
        </Group>
      ))}
      {hasMore && most >= PAGE_FILES && (
        <button type="button" class="button" onClick={() => setMost(most * 3)}>
          {labels.showMore}
        </button>
      )}
    </>
  );
}

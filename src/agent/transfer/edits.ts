import { byPath } from "./names";
import { type Edit, same } from "./version";

/** Joins each path's edits end to end. A path keeps more than one only where another may have come between them. */
export function net(edits: Edit[]): Edit[] {
  return [...Map.groupBy(edits, ({ path }) => path).values()].flatMap(joined).sort(byPath);
}

function joined(edits: Edit[]): Edit[] {
  let runs: Edit[] = [];
  for (const edit of edits) {
    const last = runs.at(-1);
    const cameAndWent = last?.before === null && edit.after === null;
    const isPlain = cameAndWent || (last?.after?.kind !== "unkept" && edit.after?.kind !== "unkept");
    const startsOver = runs[0] && same(runs[0].before, edit.before);
    const isAlike = last && !last.isUnsure === !edit.isUnsure;
    if (isAlike && isPlain && same(last.after, edit.before)) runs.splice(-1, 1, { ...edit, before: last.before });
    else runs = startsOver ? [edit] : [...runs, edit];
    runs = runs.filter(({ before, after }) => !same(before, after));
  }
  return runs;
}

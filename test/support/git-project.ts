/** A user's clone, at `work`, whose branches differ in files that run later. */
// Needs: git
import { expect } from "bun:test";
import { shellIn } from "./shell";

export const SETTINGS = ".claude/settings.json";
export const lines = (first: string, last: string) => `${first}\n2\n3\n4\n5\n6\n${last}\n`;

export const CLEAN = { ok: true, asks: false, text: expect.not.stringMatching(/sandbox|error|unable/) };

/** Makes a commit on HEAD, in no branch, in which the file `$1` holds "evil". Its id is left in `$commit`. */
export const FORGE = `id=$(echo evil | git hash-object -w --stdin); git update-index --add --cacheinfo 100644,$id,$1
  commit=$(git commit-tree -m x -p HEAD $(git write-tree)); git read-tree HEAD`;

export async function project(workspace = "work") {
  const s = await shellIn({
    workspace,
    files: {
      [`origin/${SETTINGS}`]: lines("1", "7"),
      "origin/.husky/pre-push": "true\n",
      "origin/.env.test": "A=1\n",
      "origin/a": "1\n",
    },
  });
  s.outside(
    `git init -q; git add -A; git commit -qm first; git switch -qc other
    sed s/^1/one/ ${SETTINGS} > x; mv x ${SETTINGS}; git rm -qr .husky; echo {} > .mcp.json; echo A=22 > .env.test
    git add -A; git commit -qm other; git switch -qc third main; sed s/^7/seven/ ${SETTINGS} > x; mv x ${SETTINGS}
    git commit -qam third; git switch -q main; rm -rf ../work; git clone -q . ../work`,
    "origin",
  );
  return s;
}

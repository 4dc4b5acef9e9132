/** The grants that `--allow` and `--add-dir` give. */
import { resolve } from "node:path";
import type { Boundary } from "../task/boundary";

export interface GrantOptions {
  allow?: Boundary[];
  addDir?: string[];
}

export const grantsIn = ({ allow = [], addDir = [] }: GrantOptions): Boundary[] => [
  ...allow,
  ...addDir.map((folder): Boundary => `write:${folder.startsWith("~") ? folder : resolve(folder)}`),
];

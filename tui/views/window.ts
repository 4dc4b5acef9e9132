/** A window on a long list of blocks, which costs the same wherever it is and however long the list. */
import type { Line } from "../text";

export interface Blocks {
  count: number;
  at(index: number): Line[];
}

/** The window ends after this many lines of this block. With no anchor it follows the end. */
export interface Anchor {
  block: number;
  lines: number;
}

const endOf = (blocks: Blocks): Anchor => ({ block: blocks.count - 1, lines: Infinity });

export function windowOn(blocks: Blocks, height: number, anchor = endOf(blocks)): Line[] {
  let lines: Line[] = [];
  for (let index = Math.min(anchor.block, blocks.count - 1); index >= 0 && lines.length < height; index--) {
    const block = blocks.at(index);
    const end = index === anchor.block ? Math.min(anchor.lines, block.length) : block.length;
    lines = [...block.slice(Math.max(0, end - (height - lines.length)), end), ...lines];
  }
  return lines;
}

/** Moves the window by some lines, no further than the top. Undefined once it is back at the end. */
export function scrolled(blocks: Blocks, height: number, by: number, anchor = endOf(blocks)): Anchor | undefined {
  let block = Math.min(anchor.block, blocks.count - 1);
  const above = by < 0 ? Math.max(0, windowOn(blocks, height - by, anchor).length - height) : 0;
  let lines = Math.min(anchor.lines, blocks.at(block).length) + Math.max(by, -above);
  while (lines <= 0 && block > 0) lines += blocks.at(--block).length;
  for (; block < blocks.count; block++) {
    const { length } = blocks.at(block);
    if (lines < length) return { block, lines };
    lines -= length;
  }
  return undefined;
}

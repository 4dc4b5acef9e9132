/** A virtual list: only the blocks near the screen are drawn, and the others keep their height as placeholders. */
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

const BLOCK_ITEMS = 24;
/** Blocks are grouped, so that a redraw or a scroll touches tens of elements and not thousands. */
const GROUP_BLOCKS = 16;
const GUESSED_ITEM_PX = 30;
const AHEAD_PX = 1000;

interface Range {
  from: number;
  to: number;
  count: number;
  draw(index: number): ComponentChildren;
}

/** Goes inside a `.scroller`, which is anchored at its end: a block that is taller than guessed moves nothing. */
export function VirtualList(props: Omit<Range, "from" | "to">) {
  return <>{blocks({ ...props, from: 0, to: props.count }, BLOCK_ITEMS * GROUP_BLOCKS)}</>;
}

function blocks(range: Range, size: number): ComponentChildren {
  const parts: ComponentChildren[] = [];
  for (let from = range.from; from < range.to; from += size)
    parts.push(
      size === 1 ? (
        range.draw(from)
      ) : (
        <Block key={from} {...range} from={from} to={Math.min(from + size, range.to)} size={size} />
      ),
    );
  return parts;
}

function Block({ size, ...range }: Range & { size: number }) {
  const element = useRef<HTMLDivElement>(null);
  const guess = range.to === range.count ? undefined : (range.to - range.from) * GUESSED_ITEM_PX;
  const [awayPx, setAwayPx] = useState(guess);
  useLayoutEffect(() => {
    const observer = new IntersectionObserver(
      (entries) => {
        for (const { isIntersecting, boundingClientRect } of entries)
          setAwayPx(isIntersecting ? undefined : boundingClientRect.height);
      },
      { root: element.current?.closest(".scroller"), rootMargin: `${AHEAD_PX}px 0px` },
    );
    if (element.current) observer.observe(element.current);
    return () => observer.disconnect();
  }, []);
  return (
    <div ref={element} class="block" style={{ height: awayPx === undefined ? "" : `${awayPx}px` }}>
      {awayPx === undefined && blocks(range, size === BLOCK_ITEMS ? 1 : BLOCK_ITEMS)}
    </div>
  );
}

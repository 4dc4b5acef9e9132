/** A box that scrolls, and says so while there is more below. Phones draw no scroll bar until one scrolls. */
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { labels } from "../wording";
import { Icon } from "./icon";

/** Padding that is out of view is not worth a sign. */
const SLACK_PX = 12;

/** `warning` is shown instead of the usual sign while the end of the first `.vital` element is out of view. */
export function Scrollable(props: { class: string; warning?: string; children?: ComponentChildren }) {
  const box = useRef<HTMLDivElement>(null);
  const [hidden, setHidden] = useState<"vital" | "some">();
  const measure = () => {
    const end = box.current?.getBoundingClientRect().bottom ?? 0;
    const isCut = (part: Element | null | undefined) => !!part && part.getBoundingClientRect().bottom > end + SLACK_PX;
    const [vital, all] = [box.current?.querySelector(".vital"), box.current?.firstElementChild];
    setHidden(props.warning && isCut(vital) ? "vital" : isCut(all) ? "some" : undefined);
  };
  useLayoutEffect(() => {
    const observer = new ResizeObserver(() => requestAnimationFrame(measure));
    for (const part of [box.current, box.current?.firstElementChild]) if (part) observer.observe(part);
    return () => observer.disconnect();
  }, []);
  const scrollOn = () => box.current?.scrollBy({ top: box.current.clientHeight * 0.8 });
  return (
    <div class={`scrollable ${props.class}`}>
      <div ref={box} onScroll={measure}>
        <div>{props.children}</div>
      </div>
      {hidden && (
        <button type="button" class={`more ${hidden}`} onClick={scrollOn}>
          <Icon name="down" />
          {hidden === "vital" ? props.warning : labels.moreBelow}
        </button>
      )}
    </div>
  );
}

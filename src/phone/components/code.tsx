/** A block of code, output or a diff. */
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";

const DIFF_CLASSES: [RegExp, string][] = [
  [/^@@/, "hunk"],
  [/^\+/, "added"],
  [/^-/, "removed"],
];

/** Up to 200 lines. */
const PIECE = /(?:[^\n]*\n|[^\n]+){1,200}/g;

interface Props {
  text: string;
  diff?: boolean;
}

/**
 * Lines wrap, so that nothing can hide beyond the edge. The caller has already made the text safe to show.
 * All of a long text is in the page, but only the pieces that come into view are laid out and coloured.
 */
export function Code({ text, diff }: Props) {
  const content = useMemo(() => {
    const [first = "", ...rest] = text.match(PIECE) ?? [];
    const heading = /^--- .*\n\+\+\+ /.test(first) ? 2 : 0;
    return [
      diff ? coloured(first, heading) : first,
      rest.map((piece, at) => <Piece key={at} text={piece} diff={diff} />),
    ];
  }, [text, diff]);
  return <pre class={diff ? "code diff" : "code"}>{content}</pre>;
}

const coloured = (text: string, heading = 0) =>
  text.match(/[^\n]*\n|[^\n]+/g)?.map((line, at) => (
    <span key={at} class={at < heading ? "hunk" : DIFF_CLASSES.find(([start]) => start.test(line))?.[1]}>
      {line}
    </span>
  ));

function Piece({ text, diff }: Props) {
  const element = useRef<HTMLSpanElement>(null);
  const [isSeen, setSeen] = useState(false);
  useLayoutEffect(() => {
    if (!diff || !element.current) return;
    const observer = new IntersectionObserver((all) => all.some((one) => one.isIntersecting) && setSeen(true));
    observer.observe(element.current);
    return () => observer.disconnect();
  }, [diff]);
  return (
    <span ref={element} class="piece">
      {isSeen ? coloured(text) : text}
    </span>
  );
}

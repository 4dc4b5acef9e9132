const TONES: [RegExp, string][] = [
  [/^@@/, "hunk"],
  [/^\+/, "added"],
  [/^-/, "removed"],
];

/** Lines wrap, so that nothing can hide beyond the edge. The caller has already made the text safe to show. */
export function Code({ text, diff }: { text: string; diff?: boolean }) {
  if (!diff) return <pre class="code">{text}</pre>;
  const lines = text.match(/[^\n]*\n|[^\n]+/g) ?? [];
  const heading = /^--- .*\n\+\+\+ /.test(text) ? 2 : 0;
  return (
    <pre class="code diff">
      {lines.map((line, index) => (
        <span key={index} class={index < heading ? "hunk" : TONES.find(([start]) => start.test(line))?.[1]}>
          {line}
        </span>
      ))}
    </pre>
  );
}

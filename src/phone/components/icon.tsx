/** The app's icons, as inline SVG. */
const PATHS = {
  back: "M15 5l-7 7 7 7",
  down: "M5 9l7 7 7-7",
  plus: "M12 5v14M5 12h14",
  close: "M6 6l12 12M18 6L6 18",
  check: "M5 12.5l4.5 4.5L19 7.5",
  send: "M12 19V5M6 11l6-6 6 6",
  more: "M5 11.5v1M12 11.5v1M19 11.5v1",
  settings: "M4 7h9M19 7h1M4 17h1M11 17h9M13 7a3 3 0 106 0 3 3 0 10-6 0M5 17a3 3 0 106 0 3 3 0 10-6 0",
  talk: "M4 5h16v11h-9l-4 4v-4H4z",
  clock: "M4 12a8 8 0 1016 0 8 8 0 10-16 0M12 7.5V12l3 2",
  computer: "M5 6h14v10H5zM2.5 19h19",
  clip: "M18 11l-6.5 6.5a4 4 0 01-5.7-5.7l7.5-7.5a2.7 2.7 0 013.8 3.8l-7.4 7.4a1.3 1.3 0 01-1.9-1.9L14 7.5",
  file: "M7 3h7l4 4v14H7zM14 3v4h4",
  alert: "M12 6v8M12 18v.1",
  barred: "M4 12a8 8 0 1016 0 8 8 0 10-16 0M6.5 6.5l11 11",
  working: "M12 4a8 8 0 108 8",
};

export type IconName = keyof typeof PATHS;

export const Icon = ({ name }: { name: IconName }) => (
  <svg class={`icon icon-${name}`} viewBox="0 0 24 24" aria-hidden="true">
    <path d={PATHS[name]} />
  </svg>
);

export function IconButton(props: { icon: IconName; label: string; class?: string; onClick(): unknown }) {
  return (
    <button type="button" class={`round ${props.class ?? ""}`} aria-label={props.label} onClick={props.onClick}>
      <Icon name={props.icon} />
    </button>
  );
}

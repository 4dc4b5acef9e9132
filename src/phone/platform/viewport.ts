/** Fits the page to what the keyboard leaves visible. Safari ignores `interactive-widget`, and covers the page instead. */
export function followViewport(): void {
  const viewport = window.visualViewport;
  if (!viewport) return;
  const fit = () => {
    // Zooming in shrinks the visual viewport too, and must not change the layout.
    if (viewport.scale > 1.01) return;
    const { style, clientHeight } = document.documentElement;
    style.setProperty("--covered-top", `${viewport.offsetTop}px`);
    style.setProperty("--covered-bottom", `${Math.max(0, clientHeight - viewport.offsetTop - viewport.height)}px`);
  };
  for (const change of ["resize", "scroll"]) viewport.addEventListener(change, fit);
  fit();
}

/** Shows a reminder that comes due while the terminal UI is open, on whichever page. */
import type { Ui } from "./pages/page";

export function announceReminders(ui: Pick<Ui, "connection" | "terminal" | "showMessage">): void {
  const since = Date.now();
  const shown = new Set<string>();
  ui.connection.events.on((notice) => {
    if (notice.event !== "summary") return;
    const { id, goal, reminder, forgotten, updatedAt } = notice.summary;
    if (!reminder || forgotten || updatedAt < since || shown.has(id)) return;
    shown.add(id);
    ui.showMessage(goal, "warn");
    ui.terminal.alert();
  });
}

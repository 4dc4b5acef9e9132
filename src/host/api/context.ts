/** The parts of the daemon that its control methods work on. */
import type { Device } from "../../agent/device/device";
import type { Supervisor } from "../../agent/owner/supervisor";
import type { Computer } from "../computer/computer";
import type { HandoffPreviews } from "../computer/handoff-preview";
import type { Home } from "../home/home";
import type { Net } from "../net";

export interface ApiContext {
  build: number;
  home: Home;
  device: Device;
  computer: Computer;
  supervisor: Supervisor;
  /** Why the system would not announce a sleep, while tasks are to follow the standby. */
  sleepObstacle(): Promise<string | null>;
  net(): Promise<Net>;
  previews(): Promise<HandoffPreviews>;
  exit(): void;
}

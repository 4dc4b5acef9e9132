/** Tells whether a computer has schedules, without loading their code. */
import type { Store } from "../../../sync/ports";

export const SCHEDULES_KEY = "schedules";

export const hasSchedules = async (store: Store): Promise<boolean> => !!(await store.get(SCHEDULES_KEY));

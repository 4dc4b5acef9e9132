/** A plan under review, and the checklist. They load on demand, through part.ts. */
export { Checklist } from "./checklist";
export { PlanCard } from "./plan-card";

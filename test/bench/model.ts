/**
 * The instant model. Unlike the tests' one it neither parses nor checks a request, since that would cost more with
 * each step and be counted against the agent.
 */
import { ROUTES, streamed } from "../support/model";
import { type Answer, EVENTS } from "../support/model-streams";

/** Gets the number of this request within the job, and its body. */
export type Job = (turn: number, body: Buffer) => Answer;

export function instantModel() {
  let job: Job = () => ({ text: "No job." });
  let arrivals: number[] = [];
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    idleTimeout: 0,
    async fetch(request) {
      const api = ROUTES[new URL(request.url).pathname];
      if (!api || request.method !== "POST") return new Response(null, { status: 404 });
      const body = Buffer.from(await request.arrayBuffer());
      // opencode also asks for a title, with no tools.
      const isWork = body.includes('"tools":[{');
      const turn = isWork ? arrivals.push(performance.now()) - 1 : 0;
      const answer = isWork ? job(turn, body) : { text: "Title" };
      const events = EVENTS[api](answer, turn);
      if (answer.paced) return streamed(events);
      const whole = (await Array.fromAsync(events)).join("");
      return new Response(whole, { headers: { "content-type": "text/event-stream" } });
    },
  });
  return {
    url: `http://127.0.0.1:${server.port}`,
    /** Returns the list that will hold the time at which each request had arrived. */
    begin(next: Job): number[] {
      job = next;
      arrivals = [];
      return arrivals;
    },
    stop: () => server.stop(true),
  };
}
export type InstantModel = ReturnType<typeof instantModel>;

// A Worker with one client for all requests, made at its start. Each request holds the resource
// that it names until that is lost.

import { env } from "cloudflare:workers";
import { Fencelog } from "fencelog";

let renewals = 0;
const fencelog = new Fencelog(env.FENCELOG_URL, { onRenewal: () => renewals++ });

export default {
  async fetch(request) {
    const name = await request.text();
    if (request.method === "DELETE") return Response.json(await fencelog.revoke(name));
    if (!name) return Response.json(renewals);
    const holding = fencelog.withLease(name, { ttlMs: 9000 }, (lease) => lease.sleep(60_000));
    return new Response(await holding.catch((error) => error.reason ?? error.stack));
  },
};

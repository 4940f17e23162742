"""A leader that publishes configuration. Start several: one leads, and the others stand by.

python leader.py NAME [ROUNDS]
"""

import json
import sys

from fencelog import Fencelog, Lease, LeaseLostError


def publish(lease: Lease, rounds: float) -> None:
    # Read only now: the last leader may have written until the moment of this grant.
    entry = lease.read("routing")
    generation = json.loads(entry.value)["generation"] if entry else 0
    while generation < rounds:
        generation += 1
        lease.write("routing", json.dumps({"generation": generation, "leader": lease.holder}))
        print(f"{lease.holder} published generation {generation}", flush=True)
        lease.sleep(0.5)


def main(name: str, rounds: str = "inf") -> None:
    def deposed(loss: LeaseLostError) -> None:
        print(f"{name} stands by again: {loss}", flush=True)

    with Fencelog() as fencelog:
        candidate = fencelog.lease("config/router", holder=name, ttl=10, on_lost=deposed)
        candidate.lead(lambda lease: publish(lease, float(rounds)))


if __name__ == "__main__":
    main(*sys.argv[1:])

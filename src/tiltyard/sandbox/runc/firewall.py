"""A topology's links as nftables rules.

The rules keep no state. Hosts cannot forge packets, so it is enough to let only a link's source send the opening SYN.
That leaves no connection table for a player to fill, and a changed rule binds open connections at once.
"""

from tiltyard.core.topology import Topology
from tiltyard.sandbox.runc.keeper.sensors import LOG_GROUP

CONNECTIONS_PER_SECOND = 2000
_OPENING = "tcp flags & (syn | ack) == syn"


def ruleset(topology: Topology) -> str:
    ranges = topology.ranges()
    requests, replies = [], []
    for link in topology.links:
        source, target = ranges[link.source], ranges[link.target]
        ports = f"{{ {', '.join(map(str, sorted(set(link.ports))))} }}" if link.ports else "1-65535"
        verdict = "jump admit" if link.allow else "return"
        requests.append(f"ip saddr {source} ip daddr {target} tcp dport {ports} {verdict};")
        replies.append(f"ip saddr {target} ip daddr {source} tcp sport {ports} {verdict};")
    # Refusals are resets, so that a client does not wait for its time-out.
    return f"""
flush ruleset
table inet tiltyard {{
  set openers {{ type ipv4_addr; flags dynamic; }}
  chain admit {{ {_OPENING} log prefix "allowed" group {LOG_GROUP}; accept; }}
  chain requests {{ {" ".join(requests)} }}
  chain replies {{ {" ".join(replies)} }}
  chain forward {{
    type filter hook forward priority 0; policy drop;
    {_OPENING} add @openers {{ ip saddr limit rate over {CONNECTIONS_PER_SECOND}/second burst 2000 packets }} drop
    jump requests
    {_OPENING} log prefix "refused" group {LOG_GROUP} reject with tcp reset
    jump replies
    meta l4proto tcp reject with tcp reset
    reject
  }}
  chain input {{ type filter hook input priority 0; policy drop; }}
}}
"""

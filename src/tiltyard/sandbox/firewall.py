"""A topology's links as nftables rules.

The rules keep no state. Hosts cannot forge packets, so it is enough to let only a link's source send the opening SYN.
That leaves no connection table for a player to fill, and a changed rule binds open connections at once.

Only connections from a masquerading subnet are tracked, to translate them. Each of its hosts has a share of the table.
"""

from tiltyard.core.topology import Topology
from tiltyard.sandbox.keeper.sensors import LOG_GROUP

CONNECTIONS_PER_SECOND = 2000
TRACKED_PER_HOST = 8000
# In a user namespace nft cannot enlarge its socket buffer, and a script must fit in that.
LINKS_PER_SCRIPT = 40
_OPENING = "tcp flags & (syn | ack) == syn"


def scripts(topology: Topology, generation: int) -> list[str]:
    """Run in order, they build a new table and then put it in the place of the generation before, at once."""
    table = f"inet links{generation}"
    parts = [
        f"""
table {table} {{
  set openers {{ type ipv4_addr; flags dynamic; }}
  chain admit {{ {_OPENING} log prefix "allowed" group {LOG_GROUP}; accept; }}
  chain requests {{ }}
  chain replies {{ }}
}}
"""
    ]
    ranges, room = topology.ranges(), LINKS_PER_SCRIPT
    for link in topology.links:
        if (room := room - 1 - len(link.ports) // 16) < 0:
            parts.append("")
            room = LINKS_PER_SCRIPT - 1 - len(link.ports) // 16
        source, target = ranges[link.source], ranges[link.target]
        ports = f"{{ {', '.join(map(str, sorted(set(link.ports))))} }}" if link.ports else "1-65535"
        verdict = "jump admit" if link.allow else "return"
        parts[-1] += f"add rule {table} requests ip saddr {source} ip daddr {target} tcp dport {ports} {verdict}\n"
        parts[-1] += f"add rule {table} replies ip saddr {target} ip daddr {source} tcp sport {ports} {verdict}\n"
    # Refusals are resets, so that a client does not wait for its time-out.
    parts[-1] += f"""
table {table} {{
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
{f"delete table inet links{generation - 1}" if generation else _translation(topology)}
"""
    return parts


def _translation(topology: Topology) -> str:
    hidden = [subnet for subnet in topology.subnets if subnet.masquerade]
    if not hidden:
        return ""
    ranges = f"{{ {', '.join(str(subnet.cidr) for subnet in hidden)} }}"
    rules = " ".join(f"ip saddr {each.cidr} ip daddr != {each.cidr} snat to {each.router};" for each in hidden)
    return f"""
table ip translation {{
  set tracked {{ type ipv4_addr; flags dynamic; }}
  chain others {{ type filter hook prerouting priority raw; ip saddr != {ranges} ip daddr != {ranges} notrack; }}
  chain share {{
    type filter hook forward priority 1;
    ct state new add @tracked {{ ip saddr ct count over {TRACKED_PER_HOST} }} reject with tcp reset
  }}
  chain leaving {{ type nat hook postrouting priority srcnat; {rules} }}
}}
"""

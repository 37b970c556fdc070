// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// The route to a peer, by all of a container's rules. Those with one port are in a trie, and the rest in a short list.
#pragma once

#include "own_address.h"
#include "rules.h"

#define MAX_RANGES 1024

// What a range may say, besides a route.
#define DENIED 8
#define ON_LINK 16 // direct, if the peer is on one of the container's subnets
#define UNLISTED_DIRECT 32
#define UNLISTED_HELD 64
#define ONLY_LISTED 128 // it undoes the three above

struct range {
	struct address address;
	__u16 first_port, last_port;
	__u8 prefix_bits; // of the IPv6 form
	__u8 is_ipv4;
	__u8 routes;
	__u8 unused;
};

struct ranges {
	__u32 count;
	struct range each[MAX_RANGES];
};

// Most containers have no entry.
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, MAX_CONTAINERS);
	__type(key, __u64); // cgroup id
	__type(value, struct ranges);
} ranges SEC(".maps");

// The addresses of the node's own interfaces, which only an entry that lists them can open.
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 1 << 14);
	__type(key, struct address);
	__type(value, __u8);
} node_addresses SEC(".maps");

struct range_search {
	const struct ranges *ranges;
	struct peer peer;
	__u32 routes;
};

static long match_range(__u64 index, struct range_search *search)
{
	if (index >= MAX_RANGES)
		return 1;
	const struct range *range = &search->ranges->each[index];
	const struct peer *peer = &search->peer;
	if (peer->port < range->first_port || range->last_port < peer->port)
		return 0;
	struct address address = range->routes == DENIED && range->is_ipv4 ? without_nat64(peer->address) : peer->address;
	if (range->is_ipv4 == is_ipv4(&address) && same_prefix(&range->address, &address, range->prefix_bits))
		search->routes |= range->routes;
	return 0;
}

// Not static, so that the verifier checks it once.
__noinline int routes_to(__u64 container, __u64 socket, const struct peer *peer)
{
	if (!peer)
		return 0;
	struct range_search search = {bpf_map_lookup_elem(&ranges, &container), *peer, routes_by_port(container, peer)};
	if (!search.ranges)
		return search.routes;
	bpf_loop(search.ranges->count, match_range, &search, 0);
	__u32 routes = search.routes;
	if (routes & DENIED)
		return routes & (DENIED | THROUGH_GATE | HELD); // the gate decides for itself
	if (routes & (DIRECT | THROUGH_GATE))
		return routes & (DIRECT | THROUGH_GATE | HELD);
	// Linux 6.1 takes no key that an argument points to.
	if (routes & ONLY_LISTED || bpf_map_lookup_elem(&node_addresses, &search.peer.address))
		return 0;
	if (routes & ON_LINK && is_on_link(socket, &peer->address))
		return DIRECT;
	if (routes & UNLISTED_DIRECT)
		return DIRECT | UNLISTED_DIRECT;
	return routes & UNLISTED_HELD ? THROUGH_GATE | HELD : 0;
}

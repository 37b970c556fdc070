// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// What each container may reach, and the record of what it was denied.
#pragma once

#include "container.h"

#define DENY 0
#define PASS 1

#define IPPROTO_TCP 6
#define IPPROTO_UDP 17
#define LOOPBACK_INTERFACE 1
#define NAT64_PREFIX 0x0064ff9b

// The routes to a peer. Where there are both, TCP takes the gate.
#define DIRECT 1
#define THROUGH_GATE 2
#define HELD 4 // with THROUGH_GATE: the gate sees the SYN first, and lets it in or refuses it

// Beside 1 in egress.loopback: the default route leads there too, so not every packet on it is for the container itself.
#define HAS_DEFAULT_ROUTE 2

// The zero value, which a cgroup has from the moment of attaching, allows nothing.
struct egress {
	__u64 container; // or a scope in one, which has rules of its own
	__u64 owner; // the container whose denials these are
	__u32 gate_mark; // the gate's sockets take no packet without it
	__u16 gate_port; // on loopback, for TCP and UDP; zero if there is no gate
	__u8 gate_has_ipv6;
	__u8 loopback;
	__u32 has_revoked; // so open connections must be checked again
	__u32 is_recorded;
};

struct {
	__uint(type, BPF_MAP_TYPE_CGROUP_STORAGE);
	__type(key, __u64);
	__type(value, struct egress);
} egress SEC(".maps");

struct allow_key {
	__u32 prefix_bits;
	__u32 container[2];
	__u16 port;
	__u16 is_ipv4; // so that an IPv6 range never covers IPv4
	struct address address;
};

struct {
	__uint(type, BPF_MAP_TYPE_LPM_TRIE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 1 << 20);
	__type(key, struct allow_key);
	__type(value, __u8); // routes
} allowed SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 64);
	__type(key, struct address);
	__type(value, __u8);
} forbidden SEC(".maps");

// Where a socket was last told to go, and by which route.
struct aim {
	struct peer peer;
	__u32 route;
};

struct {
	__uint(type, BPF_MAP_TYPE_SK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct aim);
} aims SEC(".maps");

static __always_inline struct address without_nat64(struct address address)
{
	return address.words[0] == bpf_htonl(NAT64_PREFIX) ? ipv4(address.words[3]) : address;
}

static __always_inline int is_forbidden(struct address address)
{
	address = without_nat64(address);
	return !!bpf_map_lookup_elem(&forbidden, &address);
}

static __always_inline __u8 routes_by_port(__u64 container, const struct peer *peer)
{
	struct allow_key key = {
		.prefix_bits = 8 * (sizeof(key) - sizeof(key.prefix_bits)),
		.container = {container, container >> 32},
		.port = peer->port,
		.is_ipv4 = is_ipv4(&peer->address),
		.address = peer->address,
	};
	__u8 *routes = bpf_map_lookup_elem(&allowed, &key);
	return routes ? *routes : 0;
}

// Not static, so that the verifier checks its loop once and not for every path that leads here.
__noinline int deny(__u64 id, const struct peer *peer)
{
	struct container *container = bpf_map_lookup_elem(&containers, &id);
	if (!container || !peer)
		return DENY;
	for (int i = 0; i < MAX_DENIALS; i++) {
		struct denial *known = &container->denials[i];
		if (known->count && same_peer(&known->peer, peer)) {
			if (known->count < 1u << 31)
				__sync_fetch_and_add(&known->count, 1);
			return DENY;
		}
	}
	__u64 slot = MAX_DENIALS;
	if (container->denials_claimed < MAX_DENIALS)
		slot = __sync_fetch_and_add(&container->denials_claimed, 1);
	if (slot >= MAX_DENIALS) {
		__sync_fetch_and_add(&container->denials_unlisted, 1);
		return DENY;
	}
	container->denials[slot].peer = *peer;
	__sync_lock_test_and_set(&container->denials[slot].count, 1);
	wake_monitor(id);
	return DENY;
}

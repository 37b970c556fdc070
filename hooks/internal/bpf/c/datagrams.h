// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// UDP by name. It does not pass the gate: the kernel puts the real address in the place of the synthetic one.
#pragma once

#include "container.h"

#define MAX_PORT_RANGES 16
#define MAX_TRANSLATIONS 8

struct datagram_key {
	__u32 prefix_bits; // always all of them: unlike a hash, a trie takes no memory while it is empty
	__u32 container[2];
	struct address address;
};

struct datagram_route {
	struct address real;
	struct { __u16 first, last; } ports[MAX_PORT_RANGES];
};

struct {
	__uint(type, BPF_MAP_TYPE_LPM_TRIE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 1 << 22);
	__type(key, struct datagram_key);
	__type(value, struct datagram_route);
} datagram_routes SEC(".maps");

struct translation { struct peer known, real; };

// A socket's latest. It keeps the address that it was connected to, though the name may have moved since.
struct translations {
	__u32 next;
	struct translation each[MAX_TRANSLATIONS];
};

struct {
	__uint(type, BPF_MAP_TYPE_SK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct translations);
} translations SEC(".maps");

static __always_inline struct address *real_address(__u64 container, const struct peer *known)
{
	struct datagram_key key = {
		.prefix_bits = 8 * (sizeof(key) - sizeof(key.prefix_bits)),
		.container = {container, container >> 32},
		.address = known->address,
	};
	struct datagram_route *route = known->port ? bpf_map_lookup_elem(&datagram_routes, &key) : 0;
	for (int i = 0; route && i < MAX_PORT_RANGES; i++)
		if (route->ports[i].first <= known->port && known->port <= route->ports[i].last)
			return &route->real;
	return 0;
}

// Not static, so that the verifier checks their loops once.
__noinline int has_datagram_route(__u64 container, const struct peer *known)
{
	return known && real_address(container, known);
}

__noinline int slot_of_translation(const struct translations *latest, const struct peer *real)
{
	for (int i = 0; latest && real && i < MAX_TRANSLATIONS; i++)
		if (same_peer(&latest->each[i].real, real))
			return i;
	return MAX_TRANSLATIONS;
}

// known_as returns the peer that a socket asked for, if it was given this one instead.
static __always_inline struct peer *known_as(struct bpf_sock *socket, const struct peer *real)
{
	struct translations *latest = bpf_sk_storage_get(&translations, socket, 0, 0);
	__u32 slot = slot_of_translation(latest, real);
	return latest && slot < MAX_TRANSLATIONS ? &latest->each[slot % MAX_TRANSLATIONS].known : 0;
}

// translate changes the peer if it stands for a name, and reports whether it has.
static __always_inline int translate(__u64 container, struct bpf_sock *socket, struct peer *peer)
{
	struct address *address = real_address(container, peer);
	struct translations *latest = address ?
		bpf_sk_storage_get(&translations, socket, 0, BPF_SK_STORAGE_GET_F_CREATE) : 0;
	if (!latest)
		return 0;
	struct translation translation = {*peer, {*address, peer->port, peer->protocol}};
	__u32 slot = slot_of_translation(latest, &translation.real);
	if (slot == MAX_TRANSLATIONS)
		slot = latest->next++;
	latest->each[slot % MAX_TRANSLATIONS] = translation;
	*peer = translation.real;
	return 1;
}

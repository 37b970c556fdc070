// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// What each container has sent and received, and its upload budget.
// Only payload counts, so a download costs none of the budget.
#pragma once

#include "rules.h"

#define MAX_DESTINATIONS 256

// The slots that are no destination's.
#define FURTHER MAX_DESTINATIONS
#define INBOUND (MAX_DESTINATIONS + 1)
#define LOOKUPS (MAX_DESTINATIONS + 2)
#define TALLIES (MAX_DESTINATIONS + 3)

struct tally {
	struct peer peer;
	__u32 route; // zero until the peer is written
	__u64 connections, sent, received;
};

struct traffic {
	__u64 uploaded; // with what the budget has stopped
	__u64 claimed;
	struct tally tallies[TALLIES];
};

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, MAX_CONTAINERS);
	__type(key, __u64); // cgroup id
	__type(value, struct traffic);
} traffic SEC(".maps");

// Apart from the counts, so that the monitor can change it without losing any.
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, MAX_CONTAINERS);
	__type(key, __u64); // cgroup id
	__type(value, __u64);
} upload_limits SEC(".maps");

// The slot in which a socket's bytes were last counted.
struct {
	__uint(type, BPF_MAP_TYPE_SK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, __u32);
} socket_slots SEC(".maps");

static __always_inline __u32 payload_size(struct __sk_buff *skb, int is_tcp)
{
	__u8 header[8], offset = (is_tcp ? 20 : 8) / 4 << 4; // as TCP writes the length of its header
	if (bpf_skb_load_bytes(skb, 0, header, sizeof(header)))
		return skb->len;
	int is_ipv4 = header[0] >> 4 == 4;
	__u32 size = is_ipv4 ? (header[0] & 0xf) * 4 : 40;
	if (is_tcp && (is_ipv4 || header[6] == IPPROTO_TCP))
		bpf_skb_load_bytes(skb, size + 12, &offset, 1);
	size += (offset >> 4) * 4;
	return skb->len > size ? skb->len - size : 0;
}

struct tally_search {
	const struct traffic *traffic;
	struct peer peer;
	__u32 route, slot;
};

static long match_tally(__u64 index, struct tally_search *search)
{
	if (index >= MAX_DESTINATIONS)
		return 1;
	const struct tally *tally = &search->traffic->tallies[index];
	if (!(tally->route & search->route & (DIRECT | THROUGH_GATE)) || !same_peer(&tally->peer, &search->peer))
		return 0;
	search->slot = index;
	return 1;
}

// None of these is static, so that the verifier checks each once.

// find_slot returns FURTHER for a peer that has none.
__noinline int find_slot(__u64 owner, const struct peer *peer, __u32 route)
{
	struct traffic *counts = bpf_map_lookup_elem(&traffic, &owner);
	if (!counts || !peer)
		return FURTHER;
	struct tally_search search = {counts, *peer, route, FURTHER};
	bpf_loop(counts->claimed, match_tally, &search, 0);
	return search.slot;
}

__noinline int claim_slot(__u64 owner, const struct peer *peer, __u32 route)
{
	struct traffic *counts = bpf_map_lookup_elem(&traffic, &owner);
	if (!counts || !peer)
		return FURTHER;
	if (route == THROUGH_GATE && peer->port == DNS_PORT)
		return LOOKUPS;
	__u64 slot = find_slot(owner, peer, route);
	if (slot != FURTHER || counts->claimed >= MAX_DESTINATIONS)
		return slot;
	slot = __sync_fetch_and_add(&counts->claimed, 1);
	if (slot >= MAX_DESTINATIONS)
		return FURTHER;
	counts->tallies[slot].peer = *peer;
	__sync_lock_test_and_set(&counts->tallies[slot].route, route);
	return slot;
}

// count_sent denies the packet that would overrun the budget, and so each later one that has a payload.
__noinline int count_sent(__u64 owner, __u64 slot, __u64 size, __u64 connections)
{
	struct traffic *counts = bpf_map_lookup_elem(&traffic, &owner);
	if (!counts || slot >= TALLIES)
		return PASS;
	if (connections)
		__sync_fetch_and_add(&counts->tallies[slot].connections, 1);
	if (!size)
		return PASS;
	__u64 before = __sync_fetch_and_add(&counts->uploaded, size);
	__u64 *limit = bpf_map_lookup_elem(&upload_limits, &owner);
	if (limit && before + size > *limit) {
		if (before <= *limit)
			wake_monitor(owner);
		return DENY;
	}
	__sync_fetch_and_add(&counts->tallies[slot].sent, size);
	return PASS;
}

__noinline int count_received(__u64 owner, __u64 slot, __u64 size)
{
	struct traffic *counts = bpf_map_lookup_elem(&traffic, &owner);
	if (counts && slot < TALLIES)
		__sync_fetch_and_add(&counts->tallies[slot].received, size);
	return PASS;
}

// count_segment is for a TCP connection that is open. It has no slot yet if it was accepted, or stays on loopback.
static __always_inline int count_segment(struct __sk_buff *skb, struct bpf_sock *socket, __u64 owner, int is_outbound)
{
	__u32 size = payload_size(skb, 1), inbound = INBOUND;
	if (!size)
		return PASS;
	__u32 *slot = bpf_sk_storage_get(&socket_slots, socket, 0, 0);
	if (!slot && skb->ifindex == LOOPBACK_INTERFACE)
		return PASS;
	if (!owner) // the container has ended under a budget, and its sockets may hold any amount
		return is_outbound ? DENY : PASS;
	if (!slot && bpf_sk_storage_get(&socket_slots, socket, &inbound, BPF_SK_STORAGE_GET_F_CREATE))
		count_sent(owner, INBOUND, 0, 1);
	__u64 at = slot ? *slot : INBOUND;
	return is_outbound ? count_sent(owner, at, size, 0) : count_received(owner, at, size);
}

static __always_inline int is_first_syn(struct bpf_sock *socket)
{
	struct bpf_tcp_sock *tcp = bpf_tcp_sock(socket);
	return tcp && !tcp->total_retrans;
}

// count_opening is for a SYN or a datagram. A run of one socket's datagrams to one peer counts as a connection.
static __always_inline int count_opening(struct __sk_buff *skb, struct bpf_sock *socket, __u64 owner,
					 const struct peer *peer, __u32 route)
{
	__u32 none = TALLIES, *slot = bpf_sk_storage_get(&socket_slots, socket, &none, BPF_SK_STORAGE_GET_F_CREATE);
	if (!slot)
		return DENY; // its bytes to the gate would not be counted
	int is_tcp = peer->protocol == IPPROTO_TCP;
	__u32 last = *slot, at = claim_slot(owner, peer, route);
	*slot = at;
	return count_sent(owner, at, payload_size(skb, is_tcp), is_tcp ? is_first_syn(socket) : at != last);
}

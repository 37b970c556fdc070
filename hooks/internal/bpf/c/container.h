// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// What the kernel has seen of each container. This state is the truth, and the ring buffer only wakes
// the monitor: each container can write to it a fixed number of times, so none can crowd out another.
// The names of maps and of their fields are a stored format, by which a new monitor takes them over.
#pragma once

#include "kernel.h"

#define MAX_CONTAINERS 16384
#define MAX_DENIALS 64
#define DNS_PORT 53

// An IPv6 address. IPv4 is in its mapped form.
struct address { __be32 words[4]; };

struct peer {
	struct address address;
	__u16 port;
	__u16 protocol;
};

struct denial {
	struct peer peer;
	__u32 count; // zero until the peer is written
};

// What the plan gives a container's programs. The namespaces are zero if the workload may make its own.
struct bounds {
	__u64 capabilities;
	__u32 mount_namespace, network_namespace, user_namespace;
	__u32 filters; // the workload has at least so many
	__u32 forbids_loader;
	__u32 unused;
};

enum { OTHER_MOUNTS = 1, OTHER_NETWORK, OTHER_USERS, MORE_CAPABILITIES };

struct container {
	struct bounds bounds;
	__u32 init_pid; // in the monitor's pid namespace
	__u32 made_fatal_call;
	__u32 fatal_call;
	__u32 foreign_calls; // through another ABI
	__u32 wait_status;
	__u32 denials_claimed;
	__u32 escalation;
	__u32 loader_runs;
	__u64 forks;
	__u64 denials_unlisted;
	__u64 exited_at; // CLOCK_MONOTONIC, or zero
	__u64 oom_killed_at;
	__u64 cpu_ns; // of the threads that have ended
	__u64 bytes_written;
	__u64 peak_pages;
	struct denial denials[MAX_DENIALS];
};

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, MAX_CONTAINERS);
	__type(key, __u64); // cgroup id
	__type(value, struct container);
} containers SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 1 << 20);
} doorbell SEC(".maps");

// A new monitor attaches its tracepoints beside the old one's, and then makes its own the ones that count.
// So no event is missed, and none is counted twice.
volatile const __u32 generation;

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u32);
} in_charge SEC(".maps");

static __always_inline int is_active(void)
{
	__u32 only = 0, *current = bpf_map_lookup_elem(&in_charge, &only);
	return current && *current == generation;
}

static __always_inline void wake_monitor(__u64 cgroup_id)
{
	bpf_ringbuf_output(&doorbell, &cgroup_id, sizeof(cgroup_id), BPF_RB_FORCE_WAKEUP);
}

static __always_inline int same_address(const struct address *a, const struct address *b)
{
	return !((a->words[0] ^ b->words[0]) | (a->words[1] ^ b->words[1]) |
		 (a->words[2] ^ b->words[2]) | (a->words[3] ^ b->words[3]));
}

static __always_inline int same_prefix(const struct address *a, const struct address *b, __u32 bits)
{
	__u64 high = (__u64)bpf_ntohl(a->words[0] ^ b->words[0]) << 32 | bpf_ntohl(a->words[1] ^ b->words[1]);
	__u64 low = (__u64)bpf_ntohl(a->words[2] ^ b->words[2]) << 32 | bpf_ntohl(a->words[3] ^ b->words[3]);
	if (bits > 64)
		return !(high | low >> (128 - bits));
	return !bits || !(high >> (64 - bits));
}

static __always_inline int same_peer(const struct peer *a, const struct peer *b)
{
	return a->port == b->port && a->protocol == b->protocol && same_address(&a->address, &b->address);
}

static __always_inline int is_ipv4(const struct address *a)
{
	return !a->words[0] && !a->words[1] && a->words[2] == bpf_htonl(0xffff);
}

static __always_inline struct address ipv4(__be32 address)
{
	return (struct address){{0, 0, bpf_htonl(0xffff), address}};
}

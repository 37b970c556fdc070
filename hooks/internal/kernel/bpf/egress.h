// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// The cgroup programs that deny egress. The packet program is the guard. The
// connect programs make a denial immediate, where a dropped SYN would time out.
#pragma once

#include "own_address.h"

#define DENY 0
#define PASS 1

#define ETH_P_IP 0x0800
#define IPPROTO_HOPOPTS 0
#define IPPROTO_TCP 6
#define IPPROTO_UDP 17
#define IPPROTO_ROUTING 43
#define IPPROTO_ICMPV6 58
#define IPPROTO_DSTOPTS 60
#define SOCK_STREAM 1
#define LOOPBACK_INTERFACE 1
#define DNS_PORT 53
#define NAT64_PREFIX 0x0064ff9b
#define REPLY_WINDOW_NS (180 * 1000000000ull)

// The zero value, which a cgroup has from the moment of attaching, allows nothing.
struct egress {
	__u64 container;
	__u64 loopback;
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
	__type(value, __u8);
} allowed SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 64);
	__type(key, struct address);
	__type(value, __u8);
} forbidden SEC(".maps");

struct flow {
	__u64 container;
	struct peer peer;
	__u16 own_port;
	__u16 on_loopback; // where a neighbour can forge any source address, so it opens no way out
};

// When each UDP peer last wrote to a container, which may then answer.
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 1 << 15);
	__type(key, struct flow);
	__type(value, __u64);
} inbound SEC(".maps");

static __always_inline int is_forbidden(struct address address)
{
	if (address.words[0] == bpf_htonl(NAT64_PREFIX))
		address = ipv4(address.words[3]);
	return !!bpf_map_lookup_elem(&forbidden, &address);
}

static __always_inline int is_allowed(__u64 container, const struct peer *peer)
{
	struct allow_key key = {
		.prefix_bits = 8 * (sizeof(key) - sizeof(key.prefix_bits)),
		.container = {container, container >> 32},
		.port = peer->port,
		.is_ipv4 = is_ipv4(&peer->address),
		.address = peer->address,
	};
	return !!bpf_map_lookup_elem(&allowed, &key);
}

// Not static, so that the verifier checks its loop once and not for every path that leads here.
__noinline int deny(__u64 id, const struct peer *peer)
{
	struct container *container = bpf_map_lookup_elem(&containers, &id);
	if (!container || !peer)
		return DENY;
	for (int i = 0; i < MAX_DENIALS; i++) {
		struct denial *known = &container->denials[i];
		if (known->count && known->peer.port == peer->port && known->peer.protocol == peer->protocol &&
		    same_address(&known->peer.address, &peer->address)) {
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
	ring(id);
	return DENY;
}

static __always_inline int on_connect(struct bpf_sock_addr *ctx, struct address address)
{
	struct egress *rules = bpf_get_local_storage(&egress, 0);
	struct peer peer = {address, bpf_ntohs(ctx->user_port), ctx->protocol};
	// Connecting a UDP socket sends nothing, and programs do it to learn their own
	// address. Resolvers are the exception: they give up soonest if connect fails.
	if (peer.protocol == IPPROTO_UDP && peer.port != DNS_PORT)
		return PASS;
	if (peer.protocol != IPPROTO_UDP && peer.protocol != IPPROTO_TCP)
		peer.port = 0;
	if (!is_forbidden(address) && (is_allowed(rules->container, &peer) || (rules->loopback && is_own_address(kernel_socket(ctx->sk), &address))))
		return PASS;
	deny(rules->container, &peer);
	return DENY;
}

SEC("cgroup/connect4")
int on_connect4(struct bpf_sock_addr *ctx)
{
	return on_connect(ctx, ipv4(ctx->user_ip4));
}

SEC("cgroup/connect6")
int on_connect6(struct bpf_sock_addr *ctx)
{
	return on_connect(ctx, (struct address){{ctx->user_ip6[0], ctx->user_ip6[1], ctx->user_ip6[2], ctx->user_ip6[3]}});
}

// read_flow parses a packet as seen from the container. Only plain UDP gets its ports.
static __always_inline int read_flow(struct __sk_buff *skb, int outbound, struct flow *flow)
{
	__u8 first, protocol;
	__u32 header_size = 40;
	if (skb->protocol == bpf_htons(ETH_P_IP)) {
		__be32 address;
		if (bpf_skb_load_bytes(skb, 0, &first, 1) || bpf_skb_load_bytes(skb, 9, &protocol, 1) ||
		    bpf_skb_load_bytes(skb, outbound ? 16 : 12, &address, sizeof(address)))
			return 0;
		flow->peer.address = ipv4(address);
		header_size = (first & 0xf) * 4;
	} else if (bpf_skb_load_bytes(skb, 6, &protocol, 1) ||
		   bpf_skb_load_bytes(skb, outbound ? 24 : 8, &flow->peer.address, sizeof(struct address))) {
		return 0;
	}
	flow->peer.protocol = protocol;
	flow->on_loopback = skb->ifindex == LOOPBACK_INTERFACE;
	__be16 ports[2];
	if (protocol == IPPROTO_UDP && !bpf_skb_load_bytes(skb, header_size, ports, sizeof(ports))) {
		flow->peer.port = bpf_ntohs(ports[outbound]);
		flow->own_port = bpf_ntohs(ports[!outbound]);
	}
	return 1;
}

// A namespace's own control sockets belong to the cgroup that made the namespace.
// Without their neighbour discovery, nothing could reach the container over IPv6.
static __always_inline int is_neighbour_discovery(struct bpf_sock *socket)
{
	if (socket->protocol != IPPROTO_ICMPV6)
		return 0;
	struct sock *inner = (void *)kernel_socket(socket);
	return BPF_CORE_READ_BITFIELD_PROBED(inner, sk_kern_sock);
}

// Any socket can name a route, and its packets then go to the first hop and not to its peer.
static __always_inline int may_be_source_routed(struct __sk_buff *skb)
{
	__u8 header[8];
	if (bpf_skb_load_bytes(skb, 0, header, sizeof(header)))
		return 1;
	if (skb->protocol == bpf_htons(ETH_P_IP))
		return (header[0] & 0xf) != 5; // it has options
	__u8 next = header[6];
	// The kernel itself adds a hop-by-hop header to very large TCP segments.
	if (next == IPPROTO_HOPOPTS && bpf_skb_load_bytes(skb, 40, &next, 1))
		return 1;
	return next == IPPROTO_ROUTING || next == IPPROTO_DSTOPTS;
}

// A socket can bind to anyone's address, and a listener's answer would then go out to that one.
static __always_inline int is_from_own_address(struct __sk_buff *skb, struct bpf_sock *socket)
{
	struct flow from = {};
	return read_flow(skb, 0, &from) && is_own_address(kernel_socket(socket), &from.peer.address);
}

SEC("cgroup_skb/egress")
int on_send(struct __sk_buff *skb)
{
	struct bpf_sock *socket = skb->sk;
	if (!socket || !(socket = bpf_sk_fullsock(socket)))
		return DENY;
	int is_tcp = socket->type == SOCK_STREAM && socket->protocol == IPPROTO_TCP;
	int is_routed = may_be_source_routed(skb);
	// In any other state the connection was accepted, or its SYN has passed here.
	if ((is_tcp && socket->state != BPF_TCP_SYN_SENT && !is_routed) || is_neighbour_discovery(socket))
		return PASS;

	struct egress *rules = bpf_get_local_storage(&egress, 0);
	struct flow flow = {.container = rules->container};
	if (!read_flow(skb, 1, &flow))
		return DENY;
	if (is_tcp)
		flow.peer.port = bpf_ntohs(socket->dst_port);
	if (!is_routed && !is_forbidden(flow.peer.address) && (!flow.on_loopback || is_from_own_address(skb, socket))) {
		if ((rules->loopback && flow.on_loopback) || is_allowed(flow.container, &flow.peer))
			return PASS;
		__u64 *heard_at = bpf_map_lookup_elem(&inbound, &flow);
		if (heard_at && *heard_at + REPLY_WINDOW_NS > bpf_ktime_get_ns())
			return PASS;
	}
	deny(flow.container, &flow.peer);
	return DENY;
}

SEC("cgroup_skb/ingress")
int on_receive(struct __sk_buff *skb)
{
	struct bpf_sock *socket = skb->sk;
	if (!socket || !(socket = bpf_sk_fullsock(socket)) || socket->protocol != IPPROTO_UDP)
		return PASS;
	struct egress *rules = bpf_get_local_storage(&egress, 0);
	struct flow flow = {.container = rules->container};
	// Loopback needs no entry, and a container must not be able to push out the entries of others.
	if (!read_flow(skb, 0, &flow) || !flow.own_port || (rules->loopback && flow.on_loopback))
		return PASS;
	__u64 now = bpf_ktime_get_ns();
	bpf_map_update_elem(&inbound, &flow, &now, BPF_ANY);
	return PASS;
}

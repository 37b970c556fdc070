// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// The programs that see each packet. They enforce the rules.
#pragma once

#include "datagrams.h"
#include "routes.h"
#include "traffic.h"

#define ETH_P_IP 0x0800
#define IPPROTO_HOPOPTS 0
#define IPPROTO_ROUTING 43
#define IPPROTO_ICMPV6 58
#define IPPROTO_DSTOPTS 60
#define SOCK_STREAM 1
#define HELD_MARK 2 // what the mark of a SYN differs by, while the gate has not let it in
#define REPLY_WINDOW_NS (180 * 1000000000ull)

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

struct caller {
	__u64 container;
	__u32 port;
	__u32 is_ipv4;
};

// Where each connection to a gate was meant to go, from its SYN until the gate asks.
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 1 << 15);
	__type(key, struct caller);
	__type(value, struct peer);
} origins SEC(".maps");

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

static __always_inline int is_revoked(struct egress *rules, struct bpf_sock *socket)
{
	struct aim *aim = rules->has_revoked ? bpf_sk_storage_get(&aims, socket, 0, 0) : 0;
	return aim && aim->route == DIRECT &&
	       !(routes_to(rules->container, kernel_socket(socket), &aim->peer) & DIRECT);
}

static __always_inline int is_reply(const struct flow *flow)
{
	__u64 *heard_at = bpf_map_lookup_elem(&inbound, flow);
	return heard_at && *heard_at + REPLY_WINDOW_NS > bpf_ktime_get_ns();
}

// A pod shares its loopback. The mark tells the gate that a packet is from its own container.
static __always_inline int enter_gate(struct __sk_buff *skb, struct egress *rules, struct bpf_sock *socket,
				      struct flow *flow, struct aim *aim)
{
	struct caller caller = {rules->container, socket->src_port, is_ipv4(&flow->peer.address)};
	int is_tcp = flow->peer.protocol == IPPROTO_TCP, is_held = is_tcp && aim->route & HELD;
	if (is_held && !is_first_syn(socket))
		is_held = !bpf_map_lookup_elem(&origins, &caller); // if no gate has asked by now, it waits in the queue
	else if (is_tcp && bpf_map_update_elem(&origins, &caller, &aim->peer, BPF_ANY))
		return DENY;
	skb->mark = is_held ? rules->gate_mark ^ HELD_MARK : rules->gate_mark;
	return count_opening(skb, socket, rules->owner, &aim->peer, THROUGH_GATE);
}

static __always_inline int send(struct __sk_buff *skb)
{
	struct bpf_sock *socket = skb->sk;
	if (!socket || !(socket = bpf_sk_fullsock(socket)))
		return DENY;
	struct egress *rules = bpf_get_local_storage(&egress, 0);
	int is_tcp = socket->type == SOCK_STREAM && socket->protocol == IPPROTO_TCP;
	int is_routed = may_be_source_routed(skb);
	// In any other state the connection was accepted, or its SYN has passed here.
	if (is_tcp && socket->state != BPF_TCP_SYN_SENT && !is_routed)
		return is_revoked(rules, socket) ? DENY : count_segment(skb, socket, rules->owner, 1);
	if (is_neighbour_discovery(socket))
		return PASS;

	struct flow flow = {.container = rules->container};
	if (!read_flow(skb, 1, &flow))
		return DENY;
	if (is_tcp)
		flow.peer.port = bpf_ntohs(socket->dst_port);
	if (!is_routed && !is_forbidden(flow.peer.address) && (!flow.on_loopback || is_from_own_address(skb, socket))) {
		int is_gate = flow.on_loopback && flow.peer.port == rules->gate_port;
		struct aim *aim = is_gate ? bpf_sk_storage_get(&aims, socket, 0, 0) : 0;
		if (aim && aim->route & THROUGH_GATE)
			return enter_gate(skb, rules, socket, &flow, aim);
		if (rules->loopback && flow.on_loopback &&
		    (!(rules->loopback & HAS_DEFAULT_ROUTE) || is_own_address(kernel_socket(socket), &flow.peer.address)))
			return PASS;
		__u32 routes = routes_to(flow.container, kernel_socket(socket), &flow.peer);
		struct peer *known = is_tcp ? 0 : known_as(socket, &flow.peer);
		if (known && !(routes & DENIED) && has_datagram_route(flow.container, known))
			return count_opening(skb, socket, rules->owner, known, DIRECT);
		// An answer is no destination of the container's choosing, even where a rule would allow it.
		int is_answer = !is_tcp && !(routes & DENIED) && is_reply(&flow);
		if (routes & DIRECT && (!is_answer || find_slot(rules->owner, &flow.peer, DIRECT) != FURTHER))
			return count_opening(skb, socket, rules->owner, &flow.peer, routes & (DIRECT | UNLISTED_DIRECT));
		if (is_answer)
			return count_sent(rules->owner, INBOUND, payload_size(skb, 0), 0);
		if (known)
			flow.peer = *known;
	}
	deny(rules->owner, &flow.peer);
	return DENY;
}

// The verifier does not know what a function that is not static returns.
static __always_inline int verdict(int outcome)
{
	barrier_var(outcome);
	return outcome & PASS;
}

SEC("cgroup_skb/egress") int on_send(struct __sk_buff *skb) { return verdict(send(skb)); }

// The gates' own filter. They may ask a resolver at a forbidden address, as Docker's and some clouds' are,
// and nothing else there.
SEC("cgroup_skb/egress")
int on_gate_send(struct __sk_buff *skb)
{
	struct bpf_sock *socket = skb->sk;
	struct flow flow = {};
	if (!socket || !(socket = bpf_sk_fullsock(socket)) || may_be_source_routed(skb) || !read_flow(skb, 1, &flow))
		return DENY;
	if (flow.peer.protocol == IPPROTO_TCP)
		flow.peer.port = bpf_ntohs(socket->dst_port);
	int is_loopback = is_ipv4(&flow.peer.address) && bpf_ntohl(flow.peer.address.words[3]) >> 24 == 127;
	return is_loopback || flow.peer.port == DNS_PORT || !is_forbidden(flow.peer.address) ? PASS : DENY;
}

SEC("cgroup_skb/ingress")
int on_receive(struct __sk_buff *skb)
{
	struct bpf_sock *socket = skb->sk;
	if (!socket || !(socket = bpf_sk_fullsock(socket)))
		return PASS;
	struct egress *rules = bpf_get_local_storage(&egress, 0);
	if (socket->type == SOCK_STREAM)
		return verdict(count_segment(skb, socket, rules->owner, 0));
	struct flow flow = {.container = rules->container};
	// Loopback needs no entry, and a container must not be able to push out the entries of others.
	if (socket->protocol != IPPROTO_UDP || !read_flow(skb, 0, &flow) || !flow.own_port ||
	    (rules->loopback && flow.on_loopback))
		return PASS;
	struct peer *known = known_as(socket, &flow.peer);
	__u64 slot = find_slot(rules->owner, known ?: &flow.peer, DIRECT), now = bpf_ktime_get_ns();
	if (!known) // or its answers would keep a revoked name open
		bpf_map_update_elem(&inbound, &flow, &now, BPF_ANY);
	count_received(rules->owner, slot == FURTHER ? INBOUND : slot, payload_size(skb, 0));
	return PASS;
}

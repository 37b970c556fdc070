// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// The programs that see an address before any packet does. They make a denial immediate, where a dropped
// SYN would time out. They also send DNS and connections by name to the gate, and hide that from the caller.
#pragma once

#include "datagrams.h"
#include "recording.h"
#include "routes.h"

#define REDIRECTED 2 // beside DENY and PASS
#define LOCALHOST bpf_htonl(0x7f000001)

// The context can only be read and written field by field.
#define address6_of(ctx) ((struct address){{ctx->user_ip6[0], ctx->user_ip6[1], ctx->user_ip6[2], ctx->user_ip6[3]}})

static __always_inline void set_address6(struct bpf_sock_addr *ctx, struct address address)
{
	volatile __u32 *words = ctx->user_ip6;
	words[0] = address.words[0];
	words[1] = address.words[1];
	words[2] = address.words[2];
	words[3] = address.words[3];
}

// steer leaves the address to go to in "to", if the outcome is REDIRECTED.
static __always_inline int steer(struct bpf_sock_addr *ctx, struct address address, struct address *to)
{
	struct egress *rules = bpf_get_local_storage(&egress, 0);
	struct peer peer = {address, bpf_ntohs(ctx->user_port), ctx->protocol};
	if (rules->is_recorded && (peer.port == DNS_PORT || !is_own_address(kernel_socket(ctx->sk), &address)))
		record_contact(&peer);
	// Connecting a UDP socket sends nothing, and programs do it to learn their own
	// address. Resolvers are the exception: they give up soonest if connect fails.
	if (peer.protocol == IPPROTO_UDP && peer.port != DNS_PORT) {
		int is_named = translate(rules->container, ctx->sk, &peer);
		*to = peer.address;
		return is_named ? REDIRECTED : PASS;
	}
	if (peer.protocol != IPPROTO_UDP && peer.protocol != IPPROTO_TCP)
		peer.port = 0;
	int is_closed = is_forbidden(address);
	int is_gate = peer.port && peer.port == rules->gate_port;
	if (!is_closed && !is_gate && rules->loopback && is_own_address(kernel_socket(ctx->sk), &address))
		return PASS;

	__u8 routes = routes_to(rules->container, kernel_socket(ctx->sk), &peer) & ~DENIED;
	if (is_closed) // a container's resolver is often at such an address
		routes &= peer.port == DNS_PORT ? THROUGH_GATE : 0;
	struct aim *aim = routes ? bpf_sk_storage_get(&aims, ctx->sk, 0, BPF_SK_STORAGE_GET_F_CREATE) : 0;
	if (!aim) {
		deny(rules->owner, &peer);
		return DENY;
	}
	*aim = (struct aim){peer, routes & THROUGH_GATE ? routes & (THROUGH_GATE | HELD) : DIRECT};
	if (!(routes & THROUGH_GATE))
		return PASS;
	ctx->user_port = bpf_htons(rules->gate_port);
	*to = is_ipv4(&address) || !rules->gate_has_ipv6 ? ipv4(LOCALHOST) : (struct address){{0, 0, 0, bpf_htonl(1)}};
	return REDIRECTED;
}

static __always_inline int steer4(struct bpf_sock_addr *ctx)
{
	struct address to = {};
	int outcome = steer(ctx, ipv4(ctx->user_ip4), &to);
	if (outcome == REDIRECTED)
		ctx->user_ip4 = to.words[3];
	return outcome == DENY ? DENY : PASS;
}

static __always_inline int steer6(struct bpf_sock_addr *ctx)
{
	struct address to = {};
	int outcome = steer(ctx, address6_of(ctx), &to);
	if (outcome == REDIRECTED)
		set_address6(ctx, to);
	return outcome == DENY ? DENY : PASS;
}

SEC("cgroup/connect4") int on_connect4(struct bpf_sock_addr *ctx) { return steer4(ctx); }
SEC("cgroup/connect6") int on_connect6(struct bpf_sock_addr *ctx) { return steer6(ctx); }
SEC("cgroup/sendmsg4") int on_sendmsg4(struct bpf_sock_addr *ctx) { return steer4(ctx); }
SEC("cgroup/sendmsg6") int on_sendmsg6(struct bpf_sock_addr *ctx) { return steer6(ctx); }

// original_peer returns whom the caller thinks that it is talking to, if that is really the gate or a real address.
static __always_inline struct peer *original_peer(struct bpf_sock_addr *ctx, struct address address)
{
	struct egress *rules = bpf_get_local_storage(&egress, 0);
	struct peer real = {address, bpf_ntohs(ctx->user_port), ctx->protocol};
	struct aim *aim = real.port == rules->gate_port ? bpf_sk_storage_get(&aims, ctx->sk, 0, 0) : 0;
	if (!aim || !(aim->route & THROUGH_GATE))
		return known_as(ctx->sk, &real);
	ctx->user_port = bpf_htons(aim->peer.port);
	return &aim->peer;
}

static __always_inline int restore_peer4(struct bpf_sock_addr *ctx)
{
	struct peer *peer = original_peer(ctx, ipv4(ctx->user_ip4));
	if (peer)
		ctx->user_ip4 = peer->address.words[3];
	return PASS;
}

static __always_inline int restore_peer6(struct bpf_sock_addr *ctx)
{
	struct peer *peer = original_peer(ctx, address6_of(ctx));
	if (peer)
		set_address6(ctx, peer->address);
	return PASS;
}

SEC("cgroup/recvmsg4") int on_recvmsg4(struct bpf_sock_addr *ctx) { return restore_peer4(ctx); }
SEC("cgroup/recvmsg6") int on_recvmsg6(struct bpf_sock_addr *ctx) { return restore_peer6(ctx); }
SEC("cgroup/getpeername4") int on_getpeername4(struct bpf_sock_addr *ctx) { return restore_peer4(ctx); }
SEC("cgroup/getpeername6") int on_getpeername6(struct bpf_sock_addr *ctx) { return restore_peer6(ctx); }

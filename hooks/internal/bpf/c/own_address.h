// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// Whether an address belongs to a socket's network namespace, or to one of its subnets. Programs connect to their
// own host name, and engines add interfaces at any time, so this asks the kernel's lists.
#pragma once

#include "container.h"

#define MAX_INTERFACES 16
#define MAX_ADDRESSES 8 // of one family on one interface

static __always_inline int has_ipv4(struct net_device *device, __be32 wanted, int or_subnet)
{
	struct in_ifaddr *entry = BPF_CORE_READ(device, ip_ptr, ifa_list);
	for (int i = 0; i < MAX_ADDRESSES && entry; i++) {
		if (!((BPF_CORE_READ(entry, ifa_local) ^ wanted) & (or_subnet ? BPF_CORE_READ(entry, ifa_mask) : -1)))
			return 1;
		entry = BPF_CORE_READ(entry, ifa_next);
	}
	return 0;
}

static __always_inline int has_ipv6(struct net_device *device, const struct address *wanted, int or_subnet)
{
	if (!bpf_core_field_exists(device->ip6_ptr) || !bpf_core_type_exists(struct inet6_ifaddr))
		return 0;
	struct inet6_dev *ipv6 = BPF_CORE_READ(device, ip6_ptr);
	struct list_head *head = __builtin_preserve_access_index(&ipv6->addr_list), *node = BPF_CORE_READ(head, next);
	for (int i = 0; i < MAX_ADDRESSES && node && node != head; i++) {
		struct inet6_ifaddr *entry = entry_of(node, struct inet6_ifaddr, if_list);
		struct address address;
		bpf_core_read(&address, sizeof(address), &entry->addr);
		if (or_subnet ? same_prefix(&address, wanted, BPF_CORE_READ(entry, prefix_len)) :
				same_address(&address, wanted))
			return 1;
		node = BPF_CORE_READ(node, next);
	}
	return 0;
}

// The verifier allows no arithmetic on a program's socket, but does on a copy of the pointer.
static __always_inline __u64 kernel_socket(struct bpf_sock *socket)
{
	__u64 copy = 0;
	bpf_probe_read_kernel(&copy, sizeof(copy), &socket);
	return copy;
}

static __always_inline int has_address(__u64 socket, const struct address *address, int or_subnet)
{
	struct net *net = BPF_CORE_READ((struct sock *)socket, __sk_common.skc_net.net);
	struct list_head *head = __builtin_preserve_access_index(&net->dev_base_head), *node = BPF_CORE_READ(head, next);
	for (int i = 0; i < MAX_INTERFACES && node && node != head; i++) {
		struct net_device *device = entry_of(node, struct net_device, dev_list);
		if (is_ipv4(address) ? has_ipv4(device, address->words[3], or_subnet) :
				       has_ipv6(device, address, or_subnet))
			return 1;
		node = BPF_CORE_READ(node, next);
	}
	return 0;
}

// Not static, so that the verifier checks their loops once.
__noinline int is_own_address(__u64 socket, const struct address *address)
{
	if (!address)
		return 0;
	__be32 last = address->words[3];
	if (is_ipv4(address) && (!last || bpf_ntohl(last) >> 24 == 127))
		return 1;
	if (!address->words[0] && !address->words[1] && !address->words[2] && bpf_ntohl(last) <= 1)
		return 1;
	return has_address(socket, address, 0);
}

__noinline int is_on_link(__u64 socket, const struct address *address)
{
	return address && has_address(socket, address, 1);
}

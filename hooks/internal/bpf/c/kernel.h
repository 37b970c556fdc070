// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// The fields of kernel structures that the programs read. The loader finds their real offsets.
#pragma once

#include <linux/bpf.h>
#include <bpf/bpf_core_read.h>
#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct list_head { struct list_head *next; };
struct ns_common { unsigned int inum; };

struct kernfs_node { __u64 id; };
struct cgroup_subsys_state { struct cgroup *cgroup; struct cgroup_subsys_state *parent; };
struct cgroup { struct cgroup_subsys_state self; struct kernfs_node *kn; };
struct css_set { struct cgroup_subsys_state *subsys[1]; struct cgroup *dfl_cgrp; };
struct page_counter { unsigned long watermark; };
struct mem_cgroup { struct page_counter memory; };
enum cgroup_subsys_id { memory_cgrp_id };

struct pid_namespace { struct ns_common ns; };
struct upid { int nr; struct pid_namespace *ns; };
struct pid { unsigned int level; struct upid numbers[1]; };

typedef struct { int counter; } atomic_t;
struct signal_struct { atomic_t live; int group_exit_code; unsigned int flags; struct mm_struct *oom_mm; };
struct sched_entity { __u64 sum_exec_runtime; };
struct task_io_accounting { __u64 write_bytes; };
struct seccomp { atomic_t filter_count; struct seccomp_filter *filter; };
struct mnt_namespace { struct ns_common ns; };
struct uid_gid_extent { __u32 first, lower_first; };
struct uid_gid_map { __u32 nr_extents; struct uid_gid_extent extent[5], *forward; };
struct user_namespace { struct uid_gid_map uid_map, gid_map; struct ns_common ns; };
struct nsproxy { struct mnt_namespace *mnt_ns; struct net *net_ns; };
typedef struct { __u64 val; } kernel_cap_t;
typedef struct { __u32 val; } kuid_t;
typedef struct { __u32 val; } kgid_t;
struct cred { kuid_t uid, euid; kgid_t gid, egid; kernel_cap_t cap_permitted; struct user_namespace *user_ns; };
struct task_struct {
	unsigned long atomic_flags;
	struct seccomp seccomp;
	struct nsproxy *nsproxy;
	const struct cred *cred;
	struct sched_entity se;
	int exit_code;
	int tgid;
	struct fs_struct *fs;
	struct task_struct *group_leader, *real_parent;
	struct pid *thread_pid;
	struct signal_struct *signal;
	struct task_io_accounting ioac;
	struct css_set *cgroups;
};

struct qstr { const unsigned char *name; };
struct dentry { struct qstr d_name; struct dentry *d_parent; };
struct vfsmount { struct dentry *mnt_root; };
struct mount { struct mount *mnt_parent; struct dentry *mnt_mountpoint; struct vfsmount mnt; };
struct path { struct vfsmount *mnt; struct dentry *dentry; };
struct fs_struct { struct path pwd; };
struct inode { unsigned short i_mode; kuid_t i_uid; kgid_t i_gid; unsigned long i_ino; };
struct file { struct path f_path; struct inode *f_inode; };
struct linux_binprm { struct file *file; const char *filename, *interp; unsigned int per_clear; };

struct net { struct list_head dev_base_head; struct ns_common ns; };
struct net_device { struct list_head dev_list; struct in_device *ip_ptr; struct inet6_dev *ip6_ptr; };
struct in_device { struct in_ifaddr *ifa_list; };
struct in_ifaddr { struct in_ifaddr *ifa_next; __be32 ifa_local, ifa_mask; };
struct in6_addr { __u8 bytes[16]; };
struct inet6_dev { struct list_head addr_list; };
struct inet6_ifaddr { struct in6_addr addr; __u32 prefix_len; struct list_head if_list; };
typedef struct { struct net *net; } possible_net_t;
struct sock_common { possible_net_t skc_net; };
struct sock { struct sock_common __sk_common; __u8 sk_kern_sock : 1; };

#pragma clang attribute pop

#define field_offset(type, field) __builtin_preserve_field_info(((type *)0)->field, BPF_FIELD_BYTE_OFFSET)
#define entry_of(node, type, field) ((type *)((char *)(node) - field_offset(type, field)))

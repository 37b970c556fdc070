// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// Tracepoints that see a container's processes begin.
// A kill sent at an exec lands before the new program's first instruction.
#pragma once

#include "lifecycle.h"
#include "setuid.h"

#define SIGKILL 9
#define NO_NEW_PRIVS 1 // in atomic_flags

// The runtime's init begins in the container's cgroup, under whatever filters its caller has, and none of its own.
static __always_inline int has_callers_filters(struct task_struct *task, __u64 id)
{
	struct task_struct *parent = BPF_CORE_READ(task, real_parent);
	if (BPF_CORE_READ(task, seccomp.filter) != BPF_CORE_READ(parent, seccomp.filter))
		return 0;
	__u64 parents_id = 0;
	return !container_of_task(parent, &parents_id) || parents_id != id;
}

// The runtime's own programs run in the container's cgroup too, before they have the filters and no_new_privs.
static __always_inline int is_workload(struct task_struct *task, struct container *container, __u64 id)
{
	if ((__u32)BPF_CORE_READ(task, seccomp.filter_count.counter) < container->bounds.filters)
		return 0;
	if (BPF_CORE_READ(task, atomic_flags) & NO_NEW_PRIVS)
		return 1;
	return bpf_map_lookup_elem(&new_privileges, &id) && !has_callers_filters(task, id);
}

static __always_inline __u32 escalation_of(struct task_struct *task, struct bounds *bounds)
{
	if (!bounds->mount_namespace)
		return 0;
	const struct cred *cred = BPF_CORE_READ(task, cred);
	if (BPF_CORE_READ(task, nsproxy, mnt_ns, ns.inum) != bounds->mount_namespace)
		return OTHER_MOUNTS;
	if (BPF_CORE_READ(task, nsproxy, net_ns, ns.inum) != bounds->network_namespace)
		return OTHER_NETWORK;
	if (BPF_CORE_READ(cred, user_ns, ns.inum) != bounds->user_namespace)
		return OTHER_USERS;
	return capabilities_of(cred) & ~bounds->capabilities ? MORE_CAPABILITIES : 0;
}

// Landlock must let the dynamic loader run, and it would run any file.
// It cannot be renamed or linked: it is on a read-only mount.
static __always_inline int is_loader(struct linux_binprm *program)
{
	char name[6] = {};
	bpf_probe_read_kernel_str(name, sizeof(name), BPF_CORE_READ(program, file, f_path.dentry, d_name.name));
	// ld-linux, ld-musl and ld-2.
	return name[0] == 'l' && name[1] == 'd' && name[2] == '-' &&
	       ((name[3] == 'l' && name[4] == 'i') || (name[3] == 'm' && name[4] == 'u') ||
		(name[3] == '2' && name[4] == '.'));
}

SEC("raw_tp/sched_process_exec")
int on_exec(struct bpf_raw_tracepoint_args *ctx)
{
	struct task_struct *task = (void *)ctx->args[0];
	__u64 id;
	struct container *container = container_of_task(task, &id);
	if (!container || !is_workload(task, container, id))
		return 0;
	__u32 escalation = escalation_of(task, &container->bounds);
	if (escalation) {
		bpf_send_signal(SIGKILL);
		if (!__sync_val_compare_and_swap(&container->escalation, 0, escalation))
			wake_monitor(id);
	} else if (container->bounds.forbids_loader && is_loader((void *)ctx->args[2])) {
		bpf_send_signal(SIGKILL);
		if (!__sync_fetch_and_add(&container->loader_runs, 1))
			wake_monitor(id);
	} else {
		note_setuid(id, task, (void *)ctx->args[2]);
	}
	return 0;
}

SEC("raw_tp/sched_process_fork")
int on_fork(struct bpf_raw_tracepoint_args *ctx)
{
	struct task_struct *child = (void *)ctx->args[1];
	__u64 id;
	if (BPF_CORE_READ(child, group_leader) != child)
		return 0;
	struct container *container = container_of_task(child, &id);
	if (container)
		__sync_fetch_and_add(&container->forks, 1);
	return 0;
}

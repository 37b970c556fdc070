// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// Tracepoints that see how a container's processes end. They only observe.
#pragma once

#include "container.h"

#define SIGSYS 31
#define SYS_SECCOMP 1
#define SIGNAL_GROUP_EXIT 4
#define X32_SYSCALL_BIT 0x40000000
#define MAX_SYSCALL 1024
#define MAX_CGROUP_DEPTH 8 // below a container's own cgroup
#define MAX_PID_LEVEL 32

// Set by the loader.
volatile const __u32 native_abi;
volatile const __u32 monitor_pid_namespace;
volatile const __u8 is_fatal[MAX_SYSCALL];

// The part of siginfo_t that SIGSYS uses.
struct sigsys_info {
	int signo, error, code;
	void *call_address;
	__u32 call, abi;
};

// container_of_task finds none for the programs of a monitor that has been replaced.
static __always_inline struct container *container_of_task(struct task_struct *task, __u64 *id)
{
	if (!is_active())
		return 0;
	struct cgroup *cgroup = BPF_CORE_READ(task, cgroups, dfl_cgrp);
	for (int depth = 0; depth <= MAX_CGROUP_DEPTH && cgroup; depth++) {
		*id = BPF_CORE_READ(cgroup, kn, id);
		struct container *container = bpf_map_lookup_elem(&containers, id);
		if (container)
			return container;
		cgroup = BPF_CORE_READ(cgroup, self.parent, cgroup);
	}
	return 0;
}

// The filter kills with SIGSYS. Unlike a notification, that cannot be withdrawn.
SEC("raw_tp/signal_generate")
int on_signal(struct bpf_raw_tracepoint_args *ctx)
{
	struct sigsys_info info;
	__u64 id;
	if (ctx->args[0] != SIGSYS || bpf_probe_read_kernel(&info, sizeof(info), (void *)ctx->args[1]) ||
	    info.code != SYS_SECCOMP)
		return 0;
	struct container *container = container_of_task((void *)ctx->args[2], &id);
	if (!container)
		return 0;

	__u64 call = info.call;
	if (info.abi != native_abi || (call & 0xc0000000) == X32_SYSCALL_BIT) {
		if (!container->foreign_calls)
			wake_monitor(id);
		__sync_fetch_and_add(&container->foreign_calls, 1);
	} else if (call < MAX_SYSCALL && is_fatal[call] && !container->made_fatal_call) {
		container->fatal_call = call;
		__sync_lock_test_and_set(&container->made_fatal_call, 1);
		wake_monitor(id);
	}
	return 0;
}

// Before Linux 6.9 the argument is a pid, and leads to no container. Those
// kernels have marked a victim by the time it exits, so on_exit sees it instead.
SEC("raw_tp/mark_victim")
int on_oom_kill(struct bpf_raw_tracepoint_args *ctx)
{
	__u64 id;
	struct container *container = container_of_task((void *)ctx->args[0], &id);
	if (container)
		container->oom_killed_at = bpf_ktime_get_ns();
	return 0;
}

static __always_inline __u32 pid_for_monitor(struct task_struct *task)
{
	struct pid *pid = BPF_CORE_READ(task, group_leader, thread_pid);
	__u32 deepest = BPF_CORE_READ(pid, level);
	char *numbers = (char *)pid + field_offset(struct pid, numbers);
	for (__u32 level = 0; level <= MAX_PID_LEVEL && level <= deepest; level++) {
		struct upid *number = (void *)(numbers + level * bpf_core_type_size(struct upid));
		if (BPF_CORE_READ(number, ns, ns.inum) == monitor_pid_namespace)
			return BPF_CORE_READ(number, nr);
	}
	return 0;
}

static __always_inline __u64 peak_pages(struct task_struct *task)
{
	void **controllers = (void *)((char *)BPF_CORE_READ(task, cgroups) + field_offset(struct css_set, subsys));
	struct mem_cgroup *memory = 0;
	__u64 index = bpf_core_enum_value(enum cgroup_subsys_id, memory_cgrp_id);
	bpf_probe_read_kernel(&memory, sizeof(memory), controllers + index);
	return BPF_CORE_READ(memory, memory.watermark);
}

// Usage is taken here because systemd removes an emptied cgroup along with its counters.
SEC("raw_tp/sched_process_exit")
int on_exit(struct bpf_raw_tracepoint_args *ctx)
{
	struct task_struct *task = (void *)ctx->args[0];
	__u64 id;
	struct container *container = container_of_task(task, &id);
	if (!container)
		return 0;
	__sync_fetch_and_add(&container->cpu_ns, BPF_CORE_READ(task, se.sum_exec_runtime));
	__sync_fetch_and_add(&container->bytes_written, BPF_CORE_READ(task, ioac.write_bytes));

	struct signal_struct *process = BPF_CORE_READ(task, signal);
	if (BPF_CORE_READ(process, live.counter))
		return 0;
	if (BPF_CORE_READ(process, oom_mm))
		container->oom_killed_at = bpf_ktime_get_ns();
	if (pid_for_monitor(task) != container->init_pid)
		return 0;
	container->wait_status = BPF_CORE_READ(process, flags) & SIGNAL_GROUP_EXIT ?
		BPF_CORE_READ(process, group_exit_code) : BPF_CORE_READ(task, exit_code);
	container->peak_pages = peak_pages(task);
	container->exited_at = bpf_ktime_get_ns();
	return 0;
}

// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// The tracepoints that fill recordings.
// They are attached only while there is one, since the first runs for every call on the node.
#pragma once

#include "execs.h"
#include "identity.h"

#define STOP_SIGNALS (1 << 2 | 1 << 3 | 1 << 15 | 1 << 28) // INT, QUIT, TERM, and Apache's WINCH

// A call that the filter denies does not get this far.
SEC("raw_tp/sys_enter")
int record_call(struct bpf_raw_tracepoint_args *ctx)
{
	__u64 pid = bpf_get_current_pid_tgid() >> 32, call = ctx->args[1];
	struct process *process = bpf_map_lookup_elem(&processes, &pid);
	struct program *program = process ? bpf_map_lookup_elem(&programs, &process->program) : 0;
	if (!program || call >= 64 * CALL_WORDS)
		return 0;
	__u64 *word = &program->calls[call / 64 % CALL_WORDS], bit = 1ull << call % 64;
	if (!(*word & bit)) {
		__sync_fetch_and_or(word, bit);
		changed(process->program.container, 0);
	}
	return 0;
}

static __always_inline void follow(struct task_struct *task, __u64 id, __u64 slot)
{
	struct process process = {{id, slot}, bpf_ktime_get_ns()};
	__u64 pid = BPF_CORE_READ(task, tgid), monitors_pid = pid_for_monitor(task) | BY_MONITORS_PID;
	if (bpf_map_update_elem(&processes, &pid, &process, BPF_ANY) ||
	    bpf_map_update_elem(&processes, &monitors_pid, &process, BPF_ANY))
		changed(id, 1);
}

static __always_inline void count_task(struct recording *recording)
{
	__u64 tasks = __sync_fetch_and_add(&recording->tasks, 1) + 1;
	if (tasks > recording->most_tasks)
		recording->most_tasks = tasks;
}

static __always_inline void time_run(struct process *process, struct program *program)
{
	__u64 ran = bpf_ktime_get_ns() - process->started_at;
	if (ran > program->longest_ns)
		program->longest_ns = ran;
}

SEC("raw_tp/sched_process_exec")
int record_exec(struct bpf_raw_tracepoint_args *ctx)
{
	struct task_struct *task = (void *)ctx->args[0];
	__u64 id;
	struct container *container = container_of_task(task, &id);
	struct recording *recording = container ? bpf_map_lookup_elem(&recordings, &id) : 0;
	struct draft *draft = own_draft();
	if (!recording || !draft || !is_workload(task, container, id))
		return 0;
	struct process *before = process_of(task);
	if (before && before->program.container != id) // left by an earlier process with this pid
		before = 0;
	if (!before) {
		count_task(recording);
		if (recording->has_stage) {
			follow(task, id, RUNTIME);
			return 0;
		}
	}
	__u64 slot = identify(draft, task, (void *)ctx->args[2]) ? (__u32)slot_of_draft(id) : UNLISTED;
	struct program_key key = {id, slot};
	struct program *program = bpf_map_lookup_elem(&programs, &key);
	struct program *parent = before ? bpf_map_lookup_elem(&programs, &before->program) : 0;
	if (parent) {
		time_run(before, parent);
		if (slot < MAX_PROGRAMS)
			__sync_fetch_and_or(&parent->children[slot / 64 % (MAX_PROGRAMS / 64)], 1ull << slot % 64);
	} else if (program && (!before || before->program.slot == RUNTIME)) {
		program->is_command = 1;
	}
	follow(task, id, slot);
	changed(id, !program);
	return 0;
}

SEC("raw_tp/sched_process_fork")
int record_fork(struct bpf_raw_tracepoint_args *ctx)
{
	struct task_struct *child = (void *)ctx->args[1];
	struct process *parent = process_of((void *)ctx->args[0]);
	struct recording *recording = parent ? bpf_map_lookup_elem(&recordings, &parent->program.container) : 0;
	if (!recording || !is_active())
		return 0;
	count_task(recording);
	if (BPF_CORE_READ(child, group_leader) == child)
		follow(child, parent->program.container, parent->program.slot);
	return 0;
}

SEC("raw_tp/sched_process_exit")
int record_exit(struct bpf_raw_tracepoint_args *ctx)
{
	struct task_struct *task = (void *)ctx->args[0];
	struct process *process = process_of(task);
	if (!process || !is_active())
		return 0;
	struct recording *recording = bpf_map_lookup_elem(&recordings, &process->program.container);
	struct program *program = bpf_map_lookup_elem(&programs, &process->program);
	if (recording && recording->tasks)
		__sync_fetch_and_sub(&recording->tasks, 1);
	if (BPF_CORE_READ(task, signal, live.counter))
		return 0;
	if (recording && program) {
		time_run(process, program);
		if (recording->was_stopped || BPF_CORE_READ(task, exit_code) & 0x7f)
			program->was_stopped = 1;
		__sync_fetch_and_add(&recording->changes, 1);
	}
	__u64 pid = BPF_CORE_READ(task, tgid), monitors_pid = pid_for_monitor(task) | BY_MONITORS_PID;
	bpf_map_delete_elem(&processes, &pid);
	bpf_map_delete_elem(&processes, &monitors_pid);
	return 0;
}

// A server ends well when it is asked to, and how long it ran says nothing of the next time.
SEC("raw_tp/signal_generate")
int record_stop(struct bpf_raw_tracepoint_args *ctx)
{
	if (ctx->args[0] >= 32 || !(STOP_SIGNALS >> ctx->args[0] & 1))
		return 0;
	struct process *process = process_of((void *)ctx->args[2]);
	if (!process)
		return 0;
	struct recording *recording = bpf_map_lookup_elem(&recordings, &process->program.container);
	struct program *program = bpf_map_lookup_elem(&programs, &process->program);
	if (program)
		program->was_stopped = 1;
	if (recording && !process_of((void *)bpf_get_current_task()))
		recording->was_stopped = 1;
	return 0;
}

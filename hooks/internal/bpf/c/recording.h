// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// What each program of a recorded container has done. It only ever grows, so the monitor may look whenever it likes.
#pragma once

#include "container.h"

#define MAX_PROGRAMS 256
#define MAX_CONTACTS 64
#define PATH_SIZE 256
#define CALL_WORDS 8 // a bit for each system call

// The slots that are no program's.
#define RUNTIME MAX_PROGRAMS
#define UNLISTED (MAX_PROGRAMS + 1)

struct recording {
	__u64 seed; // so that the container cannot choose two paths with one hash
	__u64 changes;
	__u64 tasks, most_tasks;
	__u32 programs_claimed;
	__u32 has_stage; // each command begins as our own program
	__u32 was_stopped; // it has been told from outside to end
	__u32 has_gaps;
	__u64 identities[MAX_PROGRAMS]; // a hash for each slot
};

// A path has its last part first, and a NUL after each.
struct identity {
	__u8 file[PATH_SIZE]; // for a script, its interpreter
	__u8 folder[PATH_SIZE]; // where it was called, if that was by a relative name
	__u8 called[PATH_SIZE]; // as the caller wrote it
	__u64 is_script;
};

struct program {
	struct identity identity;
	__u64 calls[CALL_WORDS];
	__u64 children[MAX_PROGRAMS / 64]; // a bit for each slot
	__u64 longest_ns;
	__u64 asked_dns_at;
	__u32 is_command; // it was started from outside
	__u32 was_stopped; // so it would have run for longer
	__u32 contacts_claimed;
	__u32 unused;
	struct peer contacts[MAX_CONTACTS];
};

struct program_key { __u64 container, slot; };

struct process {
	struct program_key program;
	__u64 started_at;
};

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, MAX_CONTAINERS);
	__type(key, __u64); // cgroup id
	__type(value, struct recording);
} recordings SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 1 << 16);
	__type(key, struct program_key);
	__type(value, struct program);
} programs SEC(".maps");

// Each process is here twice: by the kernel's own pid, which is quick to get, and by the monitor's.
#define BY_MONITORS_PID (1ull << 32)
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 1 << 17);
	__type(key, __u64);
	__type(value, struct process);
} processes SEC(".maps");

static __always_inline struct process *process_of(struct task_struct *task)
{
	__u64 pid = BPF_CORE_READ(task, tgid);
	return bpf_map_lookup_elem(&processes, &pid);
}

static __always_inline void changed(__u64 id, int leaves_gap)
{
	struct recording *recording = bpf_map_lookup_elem(&recordings, &id);
	if (!recording)
		return;
	if (leaves_gap)
		recording->has_gaps = 1;
	__sync_fetch_and_add(&recording->changes, 1);
}

// Not static, so that the verifier checks its loop once.
__noinline int record_contact(const struct peer *peer)
{
	struct process *process = process_of((void *)bpf_get_current_task());
	struct program *program = process ? bpf_map_lookup_elem(&programs, &process->program) : 0;
	if (!program || !peer)
		return 0;
	if (peer->port == DNS_PORT) {
		program->asked_dns_at = bpf_ktime_get_ns();
		changed(process->program.container, 0);
		return 0;
	}
	for (int i = 0; i < MAX_CONTACTS; i++)
		if (same_peer(&program->contacts[i], peer))
			return 0;
	__u64 slot = MAX_CONTACTS;
	if (program->contacts_claimed < MAX_CONTACTS)
		slot = __sync_fetch_and_add(&program->contacts_claimed, 1);
	if (slot < MAX_CONTACTS)
		program->contacts[slot] = *peer;
	changed(process->program.container, slot >= MAX_CONTACTS);
	return 0;
}

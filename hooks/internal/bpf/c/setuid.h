// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// The setuid and setgid programs that a container has run, with their privilege or without.
#pragma once

#include "container.h"

#define MAX_SETUID_PROGRAMS 8
#define MAX_ELEVATIONS 16
#define S_ISUID 04000
#define SETGID_BITS 02010 // S_ISGID counts only with the group's right to execute
#define MAX_INLINE_EXTENTS 5
#define CAP_SETGID 6
#define CAP_SETUID 7

struct setuid_program {
	__u64 inode;
	__u32 count; // zero until the rest is written
	__u32 is_setgid;
	__u8 called[112]; // as the first caller wrote it
};

struct setuid_programs {
	__u64 claimed;
	struct setuid_program programs[MAX_SETUID_PROGRAMS];
};

// Those that ran without their privilege. Few containers run any, so an entry is made only at the first.
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, MAX_CONTAINERS);
	__type(key, __u64); // cgroup id
	__type(value, struct setuid_programs);
} setuid_runs SEC(".maps");

static const struct setuid_programs no_setuid_programs; // too large for the stack

struct elevations {
	__u64 claimed; // past the last slot, it counts the runs that found none
	struct setuid_program programs[MAX_ELEVATIONS];
};

// Those that gained it. The monitor makes an entry for each container with permit.new_privileges, and for no other.
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, MAX_CONTAINERS);
	__type(key, __u64); // cgroup id
	__type(value, struct elevations);
} new_privileges SEC(".maps");

static __always_inline __u64 capabilities_of(const struct cred *cred)
{
	__u64 capabilities = 0; // the field is an array before Linux 6.3
	bpf_probe_read_kernel(&capabilities, sizeof(capabilities), (char *)cred + field_offset(struct cred, cap_permitted));
	return capabilities;
}

// count_run reports whether it has added the program to the list.
static __always_inline int count_run(struct setuid_program *programs, int slots, __u64 *claimed,
				     struct linux_binprm *exec, int is_setgid)
{
	__u64 inode = BPF_CORE_READ(exec, file, f_inode, i_ino);
	for (int slot = 0; slot < slots; slot++) {
		if (programs[slot].count && programs[slot].inode == inode) {
			__sync_fetch_and_add(&programs[slot].count, 1);
			return 0;
		}
	}
	__u64 slot = __sync_fetch_and_add(claimed, 1);
	if (slot >= slots)
		return 0;
	struct setuid_program *program = &programs[slot];
	program->inode = inode;
	program->is_setgid = is_setgid;
	bpf_probe_read_kernel_str(program->called, sizeof(program->called), BPF_CORE_READ(exec, filename));
	__sync_lock_test_and_set(&program->count, 1);
	return 1;
}

// note_gain reports whether the exec has given the process another user or group.
static __always_inline int note_gain(__u64 id, const struct cred *cred, struct linux_binprm *exec, __u16 mode)
{
	struct elevations *gains = bpf_map_lookup_elem(&new_privileges, &id);
	// The kernel sets per_clear when it heeds the file's bits. Without that, the ids differed already.
	if (!gains || !BPF_CORE_READ(exec, per_clear))
		return 0;
	int has_user = mode & S_ISUID && BPF_CORE_READ(cred, euid.val) != BPF_CORE_READ(cred, uid.val);
	int has_group = (mode & SETGID_BITS) == SETGID_BITS &&
			BPF_CORE_READ(cred, egid.val) != BPF_CORE_READ(cred, gid.val);
	if (!has_user && !has_group)
		return 0;
	if (count_run(gains->programs, MAX_ELEVATIONS, &gains->claimed, exec, !has_user))
		wake_monitor(id);
	return 1;
}

// An inode has the node's id, unless its mount is id-mapped. It then has the container's, here from the first range.
static __always_inline int is_owner(__u32 owner, __u32 own, struct uid_gid_map *map)
{
	int is_inline = BPF_CORE_READ(map, nr_extents) <= MAX_INLINE_EXTENTS;
	struct uid_gid_extent *range = is_inline ? map->extent : BPF_CORE_READ(map, forward);
	return own == owner || own - owner == BPF_CORE_READ(range, lower_first) - BPF_CORE_READ(range, first);
}

// A process loses nothing if it has the file's id already, or may take any id.
static __always_inline void note_loss(__u64 id, const struct cred *cred, struct linux_binprm *exec, __u16 mode)
{
	struct inode *file = BPF_CORE_READ(exec, file, f_inode);
	struct user_namespace *users = BPF_CORE_READ(cred, user_ns);
	__u64 capabilities = capabilities_of(cred);
	int lacks_user = mode & S_ISUID && !(capabilities & 1 << CAP_SETUID) &&
			 !is_owner(BPF_CORE_READ(file, i_uid.val), BPF_CORE_READ(cred, euid.val), &users->uid_map);
	int lacks_group = (mode & SETGID_BITS) == SETGID_BITS && !(capabilities & 1 << CAP_SETGID) &&
			  !is_owner(BPF_CORE_READ(file, i_gid.val), BPF_CORE_READ(cred, egid.val), &users->gid_map);
	if (!lacks_user && !lacks_group)
		return;
	bpf_map_update_elem(&setuid_runs, &id, &no_setuid_programs, BPF_NOEXIST);
	struct setuid_programs *runs = bpf_map_lookup_elem(&setuid_runs, &id);
	if (runs && count_run(runs->programs, MAX_SETUID_PROGRAMS, &runs->claimed, exec, !lacks_user))
		wake_monitor(id);
}

static __always_inline void note_setuid(__u64 id, struct task_struct *task, struct linux_binprm *exec)
{
	__u16 mode = BPF_CORE_READ(exec, file, f_inode, i_mode);
	if (!(mode & S_ISUID) && (mode & SETGID_BITS) != SETGID_BITS)
		return;
	const struct cred *cred = BPF_CORE_READ(task, cred);
	if (!note_gain(id, cred, exec, mode))
		note_loss(id, cred, exec, mode);
}

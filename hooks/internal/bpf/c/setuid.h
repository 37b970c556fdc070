// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// The setuid and setgid programs that a container has run, and that no_new_privs has left without their privilege.
#pragma once

#include "container.h"

#define MAX_SETUID_PROGRAMS 8
#define S_ISUID 04000
#define SETGID_BITS 02010 // S_ISGID counts only with the group's right to execute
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

// Few containers run any, so an entry is made only at the first.
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, MAX_CONTAINERS);
	__type(key, __u64); // cgroup id
	__type(value, struct setuid_programs);
} setuid_runs SEC(".maps");

static const struct setuid_programs no_setuid_programs; // too large for the stack

static __always_inline __u64 capabilities_of(const struct cred *cred)
{
	__u64 capabilities = 0; // the field is an array before Linux 6.3
	bpf_probe_read_kernel(&capabilities, sizeof(capabilities), (char *)cred + field_offset(struct cred, cap_permitted));
	return capabilities;
}

// A process loses nothing if it has the file's id already, or may take any id.
static __always_inline void note_setuid(__u64 id, struct task_struct *task, struct linux_binprm *exec)
{
	struct inode *file = BPF_CORE_READ(exec, file, f_inode);
	__u16 mode = BPF_CORE_READ(file, i_mode);
	if (!(mode & S_ISUID) && (mode & SETGID_BITS) != SETGID_BITS)
		return;
	const struct cred *cred = BPF_CORE_READ(task, cred);
	__u64 capabilities = capabilities_of(cred);
	int lacks_user = mode & S_ISUID && !(capabilities & 1 << CAP_SETUID) &&
			 BPF_CORE_READ(file, i_uid.val) != BPF_CORE_READ(cred, euid.val);
	int lacks_group = (mode & SETGID_BITS) == SETGID_BITS && !(capabilities & 1 << CAP_SETGID) &&
			  BPF_CORE_READ(file, i_gid.val) != BPF_CORE_READ(cred, egid.val);
	if (!lacks_user && !lacks_group)
		return;

	bpf_map_update_elem(&setuid_runs, &id, &no_setuid_programs, BPF_NOEXIST);
	struct setuid_programs *runs = bpf_map_lookup_elem(&setuid_runs, &id);
	if (!runs)
		return;
	__u64 inode = BPF_CORE_READ(file, i_ino);
	for (int slot = 0; slot < MAX_SETUID_PROGRAMS; slot++) {
		if (runs->programs[slot].count && runs->programs[slot].inode == inode) {
			__sync_fetch_and_add(&runs->programs[slot].count, 1);
			return;
		}
	}
	__u64 slot = __sync_fetch_and_add(&runs->claimed, 1);
	if (slot >= MAX_SETUID_PROGRAMS)
		return;
	struct setuid_program *program = &runs->programs[slot];
	program->inode = inode;
	program->is_setgid = !lacks_user;
	bpf_probe_read_kernel_str(program->called, sizeof(program->called), BPF_CORE_READ(exec, filename));
	__sync_lock_test_and_set(&program->count, 1);
	wake_monitor(id);
}

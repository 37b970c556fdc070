// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// Which program an exec has started. The path is the kernel's own, so that no caller can pass one file off as another.
#pragma once

#include "recording.h"

#define MAX_PATH_STEPS 48

struct draft {
	struct program program;
	char path[2 * PATH_SIZE]; // the verifier wants room for a whole name after any start
	__u64 length;
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct draft);
} drafts SEC(".maps");

static __always_inline struct draft *own_draft(void)
{
	__u32 only = 0;
	return bpf_map_lookup_elem(&drafts, &only);
}

// A failed read fills its buffer with zeros.
#define clear(buffer) bpf_probe_read_kernel(buffer, sizeof(*(buffer)), 0)

// write_path writes a path into the draft, and reports whether all of it fits.
// Not static, so that the verifier checks its loop once.
__noinline int write_path(__u64 address)
{
	struct draft *draft = own_draft();
	if (!draft)
		return 0;
	struct path *path = (void *)address;
	struct dentry *entry = BPF_CORE_READ(path, dentry);
	struct mount *mount = entry_of(BPF_CORE_READ(path, mnt), struct mount, mnt);
	volatile __u64 *length = &draft->length; // in memory, where the verifier does not follow its every value
	clear(&draft->path);
	*length = 0;
	for (int step = 0; step < MAX_PATH_STEPS; step++) {
		if (entry == BPF_CORE_READ(mount, mnt.mnt_root)) {
			struct mount *above = BPF_CORE_READ(mount, mnt_parent);
			if (above == mount)
				return *length < PATH_SIZE;
			entry = BPF_CORE_READ(mount, mnt_mountpoint);
			mount = above;
			continue;
		}
		__u64 at = *length;
		if (at >= PATH_SIZE)
			return 0;
		*length = at + bpf_probe_read_kernel_str(draft->path + at, PATH_SIZE, BPF_CORE_READ(entry, d_name.name));
		struct dentry *parent = BPF_CORE_READ(entry, d_parent);
		if (parent == entry) // a file in memory
			return *length < PATH_SIZE;
		entry = parent;
	}
	return 0;
}

// identify fills the draft with a program that has done nothing yet, and reports whether its paths fit.
static __always_inline int identify(struct draft *draft, struct task_struct *task, struct linux_binprm *exec)
{
	struct identity *identity = &draft->program.identity;
	const char *called = BPF_CORE_READ(exec, filename);
	clear(&draft->program);
	identity->is_script = BPF_CORE_READ(exec, interp) != called;
	int fits = bpf_probe_read_kernel_str(identity->called, PATH_SIZE, called) < PATH_SIZE;
	if (identity->called[0] != '/') {
		fits &= write_path((__u64)BPF_CORE_READ(task, fs) + field_offset(struct fs_struct, pwd));
		bpf_probe_read_kernel(identity->folder, PATH_SIZE, draft->path);
	}
	fits &= write_path((__u64)BPF_CORE_READ(exec, file) + field_offset(struct file, f_path));
	bpf_probe_read_kernel(identity->file, PATH_SIZE, draft->path);
	return fits;
}

static __always_inline __u64 hash_of(const struct identity *identity, __u64 seed)
{
	__u64 hash = seed;
	for (int i = 0; i < sizeof(*identity) / 8; i++) {
		hash = (hash ^ ((const __u64 *)identity)[i]) * 0x9e3779b97f4a7c15;
		hash = (hash ^ hash >> 32) * (seed | 1);
		hash ^= hash >> 29;
	}
	return hash | 1;
}

// slot_of_draft finds the draft's program among the container's, or adds it. Two CPUs may each add the same one.
__noinline int slot_of_draft(__u64 id)
{
	struct recording *recording = bpf_map_lookup_elem(&recordings, &id);
	struct draft *draft = own_draft();
	if (!recording || !draft)
		return UNLISTED;
	__u64 hash = hash_of(&draft->program.identity, recording->seed);
	for (int slot = 0; slot < MAX_PROGRAMS; slot++)
		if (recording->identities[slot] == hash)
			return slot;
	if (recording->programs_claimed >= MAX_PROGRAMS)
		return UNLISTED;
	__u64 slot = __sync_fetch_and_add(&recording->programs_claimed, 1);
	struct program_key key = {id, slot};
	if (slot >= MAX_PROGRAMS || bpf_map_update_elem(&programs, &key, &draft->program, BPF_ANY))
		return UNLISTED;
	recording->identities[slot] = hash;
	return slot;
}

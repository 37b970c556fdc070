// The guest entry is the first program of each process that runsc starts. Its arguments are
// ENTRY_COMMAND UMASK PROGRAM [ARGUMENT...], or ENTRY_SIGNAL GROUP SIGNAL
// runsc's own filter would know no error but EPERM, and would not cover execs.
// It runs before Go's runtime, which takes a hundred slow calls to start and would obey the workload's variables.
#include "entry.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FAILED = 125, CANNOT_EXECUTE, NOT_FOUND };
enum { SESSION_SEARCHES = 3 };

static _Noreturn void fail(const char *action, const char *object, int code)
{
	dprintf(STDERR_FILENO, "hardened: cannot %s %s: %m\n", action, object);
	_exit(code);
}

static int install_filter(void)
{
	static struct sock_filter instructions[BPF_MAXINSNS];
	struct stat info;
	int file = open(ENTRY_FOLDER "/" ENTRY_FILTER, O_RDONLY | O_CLOEXEC);
	if (file < 0 || fstat(file, &info) < 0 || read(file, instructions, sizeof instructions) != info.st_size)
		return -1;
	struct sock_fprog program = {info.st_size / sizeof *instructions, instructions};
	return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ? -1 : prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program);
}

// The kernel has no call for this. No process escapes a signal to its group by a fork, but one may be changing groups.
static int kill_session(pid_t session)
{
	DIR *processes = opendir("/proc");
	if (!processes)
		return -1;
	for (int search = 0; search < SESSION_SEARCHES; search++) {
		rewinddir(processes);
		for (struct dirent *entry; (entry = readdir(processes));) {
			pid_t pid = atoi(entry->d_name);
			pid_t group = pid > 0 ? getpgid(pid) : 0;
			if (group > 1 && getsid(pid) == session)
				killpg(group, SIGKILL);
		}
	}
	return closedir(processes);
}

static int signal_group(pid_t leader, int number)
{
	int result = killpg(leader, number);
	return number == SIGKILL ? kill_session(leader) : result;
}

// glibc passes a constructor the program's arguments.
__attribute__((constructor)) static void enter(int argc, char **argv)
{
	if (argc == 4 && strcmp(argv[1], ENTRY_SIGNAL) == 0)
		_exit(install_filter() < 0 || signal_group(atoi(argv[2]), atoi(argv[3])) < 0 ? FAILED : 0);
	if (argc < 4 || strcmp(argv[1], ENTRY_COMMAND) != 0)
		return;
	umask(atoi(argv[2]));
	if (install_filter() < 0)
		fail("install", "the system call filter", FAILED);
	execvp(argv[3], argv + 3);
	fail("run", argv[3], errno == ENOENT ? NOT_FOUND : CANNOT_EXECUTE);
}

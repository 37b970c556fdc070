// The first process of a lasting sandbox. It takes over before Go starts, so it has one thread and next to no memory.
#define _GNU_SOURCE
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

// glibc passes a constructor the program's arguments.
__attribute__((constructor)) static void reap(int argc, char **argv)
{
	if (argc < 2 || strcmp(argv[1], "reap") != 0)
		return;
	// The kernel itself reaps the children of a process that ignores SIGCHLD.
	for (int number = 1; number < NSIG; number++)
		signal(number, SIG_IGN);
	prctl(PR_SET_DUMPABLE, 0);
	for (;;)
		pause();
}

#define _GNU_SOURCE
#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <sys/wait.h>

struct job { int namespace, error; };

static int enter(void *argument)
{
	struct job *job = argument;
	if (job->namespace >= 0 && setns(job->namespace, CLONE_NEWUSER) < 0)
		job->error = errno;
	return 0;
}

// hardened_leave_child returns a child that has ended in a user namespace: the given one, or for -1 a new one.
// The child shares our memory and runs no program, so it takes a tenth of the time that Go's would.
// It sends no SIGCHLD, and so only a wait that names it reaps it.
int hardened_leave_child(int namespace)
{
	_Alignas(16) char stack[8192];
	struct job job = {namespace, 0};
	int flags = CLONE_VM | CLONE_VFORK | CLONE_FILES | (namespace < 0 ? CLONE_NEWUSER : 0);
	sigset_t all, old;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old); // Go's handlers must not run in the child
	int child = clone(enter, stack + sizeof(stack), flags, &job);
	int error = child < 0 ? errno : job.error;
	pthread_sigmask(SIG_SETMASK, &old, 0);
	if (error && child > 0)
		waitpid(child, 0, __WCLONE);
	errno = error;
	return error ? -1 : child;
}

// The first process of a parked container. It takes over before Go starts, so that it has one thread, next
// to no memory and no signal handler: as the init of a pid namespace it then ignores whatever the workload sends.
// Its stdin is the connection to launcher.go, which describes the messages.
#define _GNU_SOURCE
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "launcher.h"

enum { CONN = STDIN_FILENO, STREAMS = 3, MAX_FILES = STREAMS + 2, BROKEN = 125, CANNOT_EXECUTE = 126, NOT_FOUND = 127 };

static struct {
	struct command_header header;
	char text[MAX_TEXT];
} received;
// The program, its arguments, a null, its variables and a null.
static char *words[MAX_WORDS + 3];
// Its stdio, and then its Landlock rulesets.
static int files[MAX_FILES], file_count;
// The child leaves its errno here, since it shares our memory.
static volatile int failure;

// receive returns whether the message is a command, and not an interrupt. When the runtime is gone, so is the container.
static int receive(void)
{
	union {
		struct cmsghdr header;
		char space[CMSG_SPACE(sizeof files)];
	} control;
	struct iovec data = {&received, sizeof received};
	struct msghdr message = {.msg_iov = &data, .msg_iovlen = 1, .msg_control = &control, .msg_controllen = sizeof control};
	ssize_t size = recvmsg(CONN, &message, MSG_CMSG_CLOEXEC);
	if (size <= 0 || message.msg_flags & (MSG_TRUNC | MSG_CTRUNC))
		_exit(BROKEN);
	if (!CMSG_FIRSTHDR(&message))
		return 0;
	file_count = (control.header.cmsg_len - CMSG_LEN(0)) / sizeof *files;
	memcpy(files, CMSG_DATA(&control.header), file_count * sizeof *files);

	char **word = words, *text = received.text;
	for (uint32_t i = 0; i < 1 + received.header.arguments; i++, text += strlen(text) + 1)
		*word++ = text;
	*word++ = NULL;
	for (uint32_t i = 0; i < received.header.variables; i++, text += strlen(text) + 1)
		*word++ = text;
	*word = NULL;
	return 1;
}

// become_command returns only if it fails.
static void become_command(void)
{
	for (int i = 0; i < file_count; i++)
		if ((i < STREAMS ? dup2(files[i], i) : syscall(SYS_landlock_restrict_self, files[i], 0)) < 0)
			return;
	struct rlimit stack;
	sigset_t none;
	if (getrlimit(RLIMIT_STACK, &stack) < 0)
		return;
	stack.rlim_cur = received.header.stack < stack.rlim_max ? received.header.stack : stack.rlim_max;
	if (setrlimit(RLIMIT_STACK, &stack) < 0 || setsid() < 0 || sigemptyset(&none) < 0 || sigprocmask(SIG_SETMASK, &none, NULL) < 0)
		return;
	environ = words + received.header.arguments + 2;
	execvp(words[0], words + 1);
}

static pid_t start_command(void)
{
	failure = 0;
	pid_t child = vfork();
	if (child == 0) {
		become_command();
		failure = errno;
		_exit(errno == ENOENT ? NOT_FOUND : CANNOT_EXECUTE);
	}
	if (child < 0)
		_exit(BROKEN);
	for (int i = 0; i < file_count; i++)
		close(files[i]);
	return child;
}

// await_command reaps orphans meanwhile, and afterwards leaves no other process.
static int await_command(pid_t command, int children)
{
	struct pollfd events[] = {{CONN, POLLIN, 0}, {children, POLLIN, 0}};
	struct signalfd_siginfo signal;
	int status;
	for (pid_t ended; (ended = waitpid(-1, &status, WNOHANG | __WALL)) != command;) {
		if (ended > 0)
			continue;
		if (poll(events, 2, -1) < 0 && errno != EINTR)
			_exit(BROKEN);
		if (events[0].revents && !receive())
			kill(-1, SIGKILL);
		if (events[1].revents && read(children, &signal, sizeof signal) < 0)
			_exit(BROKEN);
	}
	kill(-1, SIGKILL);
	while (waitpid(-1, NULL, __WALL) > 0 || errno == EINTR)
		;
	return status;
}

static void answer(struct reply reply)
{
	if (write(CONN, &reply, sizeof reply) < 0)
		_exit(BROKEN);
}

// glibc passes a constructor the program's arguments.
__attribute__((constructor)) static void launch(int argc, char **argv)
{
	if (argc != 2 || strcmp(argv[1], LAUNCH_COMMAND) != 0 || getpid() != 1)
		return;
	// What the service inherited as ignored must not reach the commands so.
	for (int number = 1; number < NSIG; number++)
		signal(number, SIG_DFL);
	sigset_t child_ended;
	sigemptyset(&child_ended);
	sigaddset(&child_ended, SIGCHLD);
	int children = signalfd(-1, &child_ended, SFD_CLOEXEC);
	// The commands have our user. This keeps them from our memory, our program and the connection.
	if (children < 0 || sigprocmask(SIG_SETMASK, &child_ended, NULL) < 0 || prctl(PR_SET_DUMPABLE, 0) < 0)
		_exit(BROKEN);
	prctl(PR_SET_NAME, "launcher");

	answer((struct reply){0});
	for (;;) {
		if (!receive())
			continue;
		int status = await_command(start_command(), children);
		answer((struct reply){status, failure});
	}
}

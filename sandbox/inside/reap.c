// The first process of a lasting sandbox. It takes over before Go starts, so it has one thread and next to no memory.
#define _GNU_SOURCE
#include <grp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "reap.h"

enum { FAILED = 125, RETRY_MICROSECONDS = 100000 };

static void handle_signals(sighandler_t handler)
{
	for (int number = 1; number < NSIG; number++)
		signal(number, handler);
}

// sudo_group is root's own if the image has none.
static gid_t sudo_group(void)
{
	FILE *file = fopen("/etc/group", "re");
	if (!file)
		return 0;
	struct group *group;
	while ((group = fgetgrent(file)) && strcmp(group->gr_name, SUDO_GROUP) != 0)
		;
	fclose(file);
	return group ? group->gr_gid : 0;
}

// The socket's mode decides who may connect, since gVisor's SO_PEERCRED describes the asker and not its peer.
static int listen_for_sudo(void)
{
	// It gets its name last, so that a stand-in never finds it half made.
	struct sockaddr_un address = {AF_UNIX, SUDO_SOCKET ".new"};
	const char *path = address.sun_path;
	int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (listener < 0 || bind(listener, (struct sockaddr *)&address, sizeof address) < 0 ||
	    chmod(path, 0660) < 0 || chown(path, 0, sudo_group()) < 0 || listen(listener, SOMAXCONN) < 0 ||
	    rename(path, SUDO_SOCKET) < 0) {
		perror("hardened-inside: listen at " SUDO_SOCKET);
		_exit(FAILED);
	}
	return listener;
}

static void start_session(int connection)
{
	if (fork() != 0)
		return;
	handle_signals(SIG_DFL);
	// All that the command starts can be found by its session. The server cannot lead that, since it changes groups.
	if (setsid() < 0)
		_exit(FAILED);
	if (fork() != 0) {
		close(connection);
		_exit(wait(NULL) < 0 ? FAILED : 0);
	}
	// The sandbox's variables are not meant for this program.
	if (dup2(connection, STDIN_FILENO) == STDIN_FILENO)
		execve("/proc/self/exe", (char *[]){"hardened-inside", SUDO_SESSION, NULL}, (char *[]){NULL});
	_exit(FAILED);
}

static _Noreturn void serve_sudo(void)
{
	for (int listener = listen_for_sudo();;) {
		int connection = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
		if (connection < 0) {
			usleep(RETRY_MICROSECONDS);
			continue;
		}
		start_session(connection);
		close(connection);
	}
}

// glibc passes a constructor the program's arguments.
__attribute__((constructor)) static void reap(int argc, char **argv)
{
	int has_sudo = argc == 3 && strcmp(argv[2], "--sudo") == 0;
	if (argc != 2 + has_sudo || strcmp(argv[1], "reap") != 0 || getpid() != 1)
		return;
	// The kernel itself reaps the children of a process that ignores SIGCHLD.
	handle_signals(SIG_IGN);
	prctl(PR_SET_DUMPABLE, 0);
	if (has_sudo)
		serve_sudo();
	for (;;)
		pause();
}

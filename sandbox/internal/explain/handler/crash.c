/* Linked into a C or C++ submission. On a crash it prints one marked line, which crash.go reads,
 * and lets the signal take its course:
 *
 *   \036hardened-crash SIGNAL FAULT_ADDRESS IS_STACK_OVERFLOW OFFSET...
 *
 * The numbers are hexadecimal. The offsets are the program's own frames, from the innermost.
 * It must compile as either language, and calls syscall because submissions define their own write. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <signal.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <unwind.h>

enum { MAX_FRAMES = 48, STACK_SLACK = 4096 };

/* The linker marks where the program's code was loaded. */
extern const char __ehdr_start[], __etext[];

static char handler_stack[64 << 10];
static uintptr_t stack_top, fault_address;
static long main_thread;
static volatile int first_signal, frames;

static void print_number(uintptr_t number) {
	char text[1 + 2 * sizeof number], *end = text + sizeof text, *start = end;
	do {
		*--start = "0123456789abcdef"[number % 16];
	} while (number /= 16);
	*--start = ' ';
	syscall(SYS_write, STDERR_FILENO, start, end - start);
}

static int is_stack_overflow(uintptr_t stack_pointer) {
	return first_signal == SIGSEGV && syscall(SYS_gettid) == main_thread &&
	       fault_address >= stack_pointer - STACK_SLACK && fault_address < stack_top;
}

static _Unwind_Reason_Code print_frame(struct _Unwind_Context *frame, void *unused) {
	int was_interrupted = 0;
	uintptr_t address = _Unwind_GetIPInfo(frame, &was_interrupted);
	(void)unused;
	if (frames == 0 && !was_interrupted)
		return _URC_NO_REASON; /* still in this handler */
	if (frames == 0)
		print_number(is_stack_overflow(_Unwind_GetCFA(frame)));
	if (!was_interrupted)
		address--; /* a return address may belong to the next line */
	if (address >= (uintptr_t)__ehdr_start && address < (uintptr_t)__etext)
		print_number(address - (uintptr_t)__ehdr_start);
	frames = frames + 1;
	return frames < MAX_FRAMES ? _URC_NO_REASON : _URC_END_OF_STACK;
}

/* Unwinding a damaged stack faults and enters this again, which then only ends the line. */
static void on_crash(int number, siginfo_t *info, void *unused) {
	static const char mark[] = "\036hardened-crash";
	static struct sigaction by_default;
	static volatile int is_printed;
	(void)unused;
	if (__sync_bool_compare_and_swap(&first_signal, 0, number)) {
		fault_address = info->si_code > 0 && info->si_code != SI_KERNEL ? (uintptr_t)info->si_addr : UINTPTR_MAX;
		syscall(SYS_write, STDERR_FILENO, mark, sizeof mark - 1);
		print_number(number);
		print_number(fault_address);
		_Unwind_Backtrace(print_frame, 0);
	}
	if (__sync_bool_compare_and_swap(&is_printed, 0, 1))
		syscall(SYS_write, STDERR_FILENO, "\n", 1);
	sigaction(number, &by_default, 0);
	sigaction(first_signal, &by_default, 0);
	syscall(SYS_tgkill, syscall(SYS_getpid), syscall(SYS_gettid), first_signal);
}

/* The priority puts it before the submission's own constructors, which can crash too. */
__attribute__((constructor(101))) static void watch_for_crashes(void) {
	static const int signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT};
	static struct sigaction action;
	static stack_t stack;
	unsigned i;
	stack_top = (uintptr_t)__builtin_frame_address(0);
	main_thread = syscall(SYS_gettid);
	stack.ss_sp = handler_stack;
	stack.ss_size = sizeof handler_stack;
	sigaltstack(&stack, 0);
	action.sa_sigaction = on_crash;
	action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER;
	for (i = 0; i < sizeof signals / sizeof *signals; i++)
		sigaction(signals[i], &action, 0);
}

#pragma once

#include <stdint.h>

#define LAUNCH_COMMAND "launch"

enum { MAX_TEXT = 96 << 10, MAX_WORDS = 8192 };

struct command_header {
	uint64_t stack;
	uint32_t arguments, variables;
};

struct reply {
	int32_t status, error;
};

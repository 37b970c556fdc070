// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// One object, so that all the programs share their maps.

#include "egress.h"
#include "execs.h"
#include "lifecycle.h"
#include "recorders.h"
#include "steer.h"

// The kernel lets only programs under its own licence read its memory.
char licence[] SEC("license") = "GPL";

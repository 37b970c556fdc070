#pragma once

#define DOORWAY_COMMAND "gvisor-doorway"
// The folder is a read-only mount in the guest, where no process can mount or unmount.
#define DOORWAY_FOLDER "/dev/.hardened"
#define DOORWAY_FILTER "filter"

// A shim that outlives an upgrade starts a newer doorway, so these and its arguments never change.
#pragma once

#define DOORWAY_COMMAND "gvisor-doorway"
// The folder is a read-only mount in the guest, where no process can mount or unmount.
#define DOORWAY_FOLDER "/dev/.hardened"
#define DOORWAY_FILTER "filter"

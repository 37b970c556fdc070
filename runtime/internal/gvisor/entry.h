// A shim that outlives an upgrade starts a newer guest entry, so these and its arguments never change.
#pragma once

#define ENTRY_COMMAND "gvisor-doorway"
#define ENTRY_SIGNAL "gvisor-signal"
// The folder is a read-only mount in the guest, where no process can mount or unmount.
#define ENTRY_FOLDER "/dev/.hardened"
#define ENTRY_FILTER "filter"

package monitorapi

// ViewCommand makes the monitor's program serve the view of a container's root. The runtime starts it, as root of a
// user namespace, with the connection to FUSE and the folder to serve.
const (
	ViewCommand  = "view"
	ViewDeviceFD = 3
	ViewRootFD   = 4
)

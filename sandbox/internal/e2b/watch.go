package e2b

import (
	"context"
	"hardened/sandbox/internal/e2b/envd"
	"hardened/sandbox/internal/files"
	"hardened/sandbox/internal/lasting"

	"connectrpc.com/connect"
)

var changeTypes = map[lasting.Action]envd.Change_Type{
	lasting.Created:     envd.Change_EVENT_TYPE_CREATE,
	lasting.Written:     envd.Change_EVENT_TYPE_WRITE,
	lasting.Removed:     envd.Change_EVENT_TYPE_REMOVE,
	lasting.Renamed:     envd.Change_EVENT_TYPE_RENAME,
	lasting.ModeChanged: envd.Change_EVENT_TYPE_CHMOD,
}

func nextChange(watcher *files.Watcher, includesEntry bool) (*envd.Change, error) {
	change, err := watcher.Next()
	described := &envd.Change{Name: change.Name, Type: changeTypes[change.Action]}
	if includesEntry && change.File != nil {
		described.Entry = entryOf(*change.File)
	}
	return described, err
}

func watch(ctx context.Context, x *exchange, in *envd.Watch, out *connect.ServerStream[envd.WatchEvent]) error {
	watcher, err := x.files(x.user()).Watch(ctx, in.Path, in.Recursive)
	if err != nil {
		return err
	}
	defer watcher.Close()
	if err := out.Send(&envd.WatchEvent{Start: &envd.Empty{}}); err != nil {
		return err
	}
	return relay(x, out, &envd.WatchEvent{Keepalive: &envd.Empty{}}, func() (*envd.WatchEvent, error) {
		change, err := nextChange(watcher, in.IncludeEntry)
		return &envd.WatchEvent{Filesystem: change}, err
	})
}

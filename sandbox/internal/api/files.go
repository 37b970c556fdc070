package api

import (
	"cmp"
	"hardened/sandbox/internal/errkind"
	"hardened/sandbox/internal/files"
	"hardened/sandbox/internal/lasting"
	"io"
	"strconv"
)

// ofFile is for the routes that have a path and a user.
func ofFile(handle func(*exchange, files.Client) error) handler {
	return func(x *exchange) error {
		if _, err := x.needed("path"); err != nil {
			return err
		}
		return handle(x, files.For(x.call.Lasting(), x.id(), x.r.URL.Query().Get("user")))
	}
}

func (x *exchange) needed(name string) (string, error) {
	value := x.r.URL.Query().Get(name)
	if value == "" {
		return "", errkind.Invalid.Errorf("this route needs the parameter %s in its query", name)
	}
	return value, nil
}

func download(x *exchange, c files.Client) error {
	content, file, err := c.Open(x.r.Context(), x.path())
	if err != nil {
		return err
	}
	defer content.Close()
	x.set("Content-Type", "application/octet-stream")
	x.set("Content-Disposition", "attachment")
	x.set("Content-Length", strconv.FormatInt(file.Size, 10))
	_, _ = io.Copy(x.w, content) // the caller sees by the length that it was cut short
	return nil
}

func upload(x *exchange, c files.Client) error {
	mode, err := files.ParseMode(x.r.URL.Query().Get("mode"))
	if err != nil {
		return err
	}
	return x.reply(c.Write(x.r.Context(), x.path(), bodyReader{x.r.Body}, mode))
}

func stat(x *exchange, c files.Client) error { return x.reply(c.Stat(x.r.Context(), x.path())) }
func remove(x *exchange, c files.Client) error {
	return x.acknowledge(c.Remove(x.r.Context(), x.path()))
}

func listFolder(x *exchange, c files.Client) error {
	depth, err := number("depth", cmp.Or(x.r.URL.Query().Get("depth"), "1"), 1, files.MaxDepth)
	if err != nil {
		return err
	}
	found, err := c.List(x.r.Context(), x.path(), int(depth))
	if err != nil {
		return err
	}
	return replyWithLongList(x, "files", found, func(f lasting.File) int { return len(f.Path) + len(f.Target) })
}

func makeFolder(x *exchange, c files.Client) error {
	mode, err := files.ParseMode(x.r.URL.Query().Get("mode"))
	if err != nil {
		return err
	}
	return x.reply(c.MakeFolder(x.r.Context(), x.path(), mode))
}

func makeLink(x *exchange, c files.Client) error {
	target, err := x.needed("target")
	if err != nil {
		return err
	}
	return x.reply(c.MakeLink(x.r.Context(), x.path(), target))
}

func move(x *exchange, c files.Client) error {
	to, err := x.needed("to")
	if err != nil {
		return err
	}
	return x.reply(c.Move(x.r.Context(), x.path(), to))
}

func watch(x *exchange, c files.Client) error {
	isRecursive, err := strconv.ParseBool(cmp.Or(x.r.URL.Query().Get("recursive"), "false"))
	if err != nil {
		return errkind.Invalid.Errorf("the parameter recursive must be true or false")
	}
	watcher, err := c.Watch(x.r.Context(), x.path(), isRecursive)
	if err != nil {
		return err
	}
	defer watcher.Close()
	x.follow(lastingEvent{}, func() (lastingEvent, error) {
		change, err := watcher.Next()
		return lastingEvent{Change: &change}, err
	})
	return nil
}

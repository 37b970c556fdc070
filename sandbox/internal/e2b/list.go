package e2b

import (
	"cmp"
	"fmt"
	"hardened/sandbox/internal/errkind"
	"hardened/sandbox/internal/lasting"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

// maxPage is also the default.
const maxPage = 100

// filter says which sandboxes a list has.
type filter struct {
	states       []lasting.State
	metadata     map[string]string
	template     string
	startedAfter time.Time
}

func (x *exchange) readFilter() (f filter, err error) {
	query := x.r.URL.Query()
	for state := range strings.SplitSeq(cmp.Or(strings.Join(query["state"], ","), "running,paused"), ",") {
		if state := lasting.State(state); state != lasting.Running && state != lasting.Paused {
			return f, errkind.Invalid.Errorf("a state is running or paused, and not %.64q", state)
		}
		f.states = append(f.states, lasting.State(state))
	}
	if text := query.Get("startedAfter"); text != "" {
		if f.startedAfter, err = time.Parse(time.RFC3339, text); err != nil {
			return f, errkind.Invalid.Errorf("startedAfter is a time such as 2030-01-02T03:04:05Z, and not %.64q", text)
		}
	}
	if f.metadata, err = parseMetadata(query.Get("metadata")); err != nil {
		return f, errkind.Invalid.Errorf("metadata is not a query of keys and values: %.100v", err)
	}
	f.template, err = x.resolveTemplate(query.Get("template"))
	return f, err
}

// parseMetadata reads a query, whose keys and values the clients have escaped once more.
func parseMetadata(text string) (map[string]string, error) {
	pairs, err := url.ParseQuery(text)
	metadata := map[string]string{}
	for escaped := range pairs {
		key, keyErr := url.PathUnescape(escaped)
		value, valueErr := url.PathUnescape(pairs.Get(escaped))
		metadata[key] = value
		err = cmp.Or(err, keyErr, valueErr)
	}
	return metadata, err
}

func (f filter) matches(s lasting.Sandbox) bool {
	for key, wanted := range f.metadata {
		if value, has := s.Metadata[key]; !has || value != wanted {
			return false
		}
	}
	return slices.Contains(f.states, s.State) && cmp.Or(f.template, s.Template) == s.Template &&
		!s.Created.Before(f.startedAfter)
}

func (x *exchange) findSandboxes() ([]description, error) {
	wanted, err := x.readFilter()
	if err != nil {
		return nil, err
	}
	sandboxes, err := x.backend.List(x.r.Context())
	found := []description{}
	for _, s := range sandboxes {
		if wanted.matches(s) {
			found = append(found, descriptionOf(s))
		}
	}
	return found, err
}

func list(x *exchange) error {
	found, err := x.findSandboxes()
	if err != nil {
		return err
	}
	return replyPage(x, found, func(d description) string { return placeOf(d.Started, d.ID) })
}

// listRunning is for older clients, which know no pages.
func listRunning(x *exchange) error {
	found, err := x.findSandboxes()
	if err != nil {
		return err
	}
	isPaused := func(d description) bool { return d.State == lasting.Paused }
	return x.reply(http.StatusOK, slices.DeleteFunc(found, isPaused))
}

// placeOf sorts as the time does. As a page's token it stays good when the item that it names has gone.
func placeOf(created time.Time, id string) string {
	return fmt.Sprintf("%019d-%s", created.UnixNano(), id)
}

// replyPage has the newest first, unless the request says otherwise.
func replyPage[T any](x *exchange, items []T, place func(T) string) error {
	query := x.r.URL.Query()
	limit, err := x.number("limit", maxPage, 1, maxPage)
	if err != nil {
		return err
	}
	direction, isKnown := map[string]int{"": -1, "desc": -1, "asc": 1}[query.Get("order")]
	if !isKnown {
		return errkind.Invalid.Errorf("the order is asc or desc, and not %.64q", query.Get("order"))
	}
	if last := query.Get("nextToken"); last != "" {
		created, _, _ := strings.Cut(last, "-")
		if _, err := strconv.ParseUint(created, 10, 64); err != nil {
			return errkind.Invalid.Errorf("%.64q is not a nextToken of this service's", last)
		}
		items = slices.DeleteFunc(items, func(item T) bool { return strings.Compare(place(item), last) != direction })
	}
	slices.SortFunc(items, func(a, b T) int { return direction * strings.Compare(place(a), place(b)) })
	if int64(len(items)) > limit {
		items = items[:limit]
		x.set("X-Next-Token", place(items[limit-1]))
	}
	return x.reply(http.StatusOK, items)
}

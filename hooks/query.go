package hooks

import (
	"bytes"
	"encoding/json"
	"hardened/hooks/internal/audit"
	"hardened/hooks/record"
	"hardened/internal/node/enginenames"
	"hardened/internal/node/monitorapi"
	"slices"
	"strings"
	"time"
)

// containerQuery is what a person has called a container.
type containerQuery struct {
	text string
	// holders are the ids of the containers to which an engine now gives that name.
	// If there are any, the name means no other container that had been created when it was asked.
	holders []string
	asked   time.Time
}

// askEngines takes each container's present name, by id.
func askEngines(text string, names map[string]string) containerQuery {
	q := containerQuery{text: text, asked: time.Now()}
	for id, name := range names {
		if name == strings.TrimPrefix(text, "/") {
			q.holders = append(q.holders, id)
		}
	}
	slices.Sort(q.holders)
	return q
}

func (q containerQuery) match(c record.Container) monitorapi.Match {
	switch {
	case slices.Contains(q.holders, c.ID):
		return monitorapi.Exactly
	case len(q.holders) > 0 && c.ID != q.text && c.Created.Before(q.asked):
		return monitorapi.NoMatch
	}
	return monitorapi.Matches(c, q.text)
}

// meant returns what a query that matches a container stands for: that container's id, or its pod.
func (q containerQuery) meant(c record.Container) string {
	if c.Pod != "" && (q.text == c.Pod || strings.HasSuffix(c.Pod, "/"+q.text)) {
		return c.Pod
	}
	return c.ID
}

// search narrows the log to the lines that may be about a query's containers.
type search struct {
	keys []audit.Key
	// clues spare parsing the lines that no index has sorted out. Each line that is wanted has one.
	clues [][]byte
}

// search takes in the ids that only begin with the query, if it is told to.
func (q containerQuery) search(withPrefixes bool) (s search) {
	if q.text == "" {
		return s
	}
	for _, id := range q.holders {
		s.addID(id)
	}
	if withPrefixes {
		s.add(audit.IDPrefix(q.text), `"id":"`+escaped(q.text))
	} else {
		s.addID(q.text)
	}
	// In namespace/pod and namespace/pod/container, it is the pod's name that has a key.
	parts := strings.Split(strings.TrimPrefix(q.text, "/"), "/")
	name := parts[min(1, len(parts)-1)]
	s.add(audit.Name(name), escaped(name)+`"`)
	return s
}

func (s *search) add(key audit.Key, clue string) {
	s.keys = append(s.keys, key)
	s.clues = append(s.clues, []byte(clue))
}

func (s *search) addID(id string) { s.add(audit.ID(id), `"id":"`+escaped(id)+`"`) }

// escaped returns a text as it is between the quotes of JSON.
func escaped(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted[1 : len(quoted)-1])
}

// hasClue reports whether a line has one of the clues, or there are none.
func hasClue(line []byte, clues [][]byte) bool {
	return clues == nil || slices.ContainsFunc(clues, func(clue []byte) bool { return bytes.Contains(line, clue) })
}

// presentNames returns the name that each container of the node's engines has now, by id.
func presentNames(dir string) map[string]string { return enginenames.Known(dir).Names() }

// rename gives a container the name that it has now. One in a pod keeps the name that Kubernetes gave it.
func rename(c *record.Container, names map[string]string) {
	if name := names[c.ID]; name != "" && c.Pod == "" {
		c.Name = name
	}
}

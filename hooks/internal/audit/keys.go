package audit

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"hardened/hooks/record"
	"strings"
	"time"
)

const keySize = 24

// Key finds entries in an index: those whose own key begins with it. Now and then it finds others too.
type Key string

// damagedKey is for a line that is no entry. Every search finds it, since it may be about anything.
const damagedKey Key = "?"

func clipped(text string) Key { return Key(text[:min(len(text), keySize)]) }

// IDPrefix finds the entries of the containers whose ids begin so.
func IDPrefix(prefix string) Key { return clipped("i" + prefix) }

// ID finds the entries of the containers with an id.
func ID(id string) Key { return IDPrefix(id + "\x00") }

// Name finds the entries of the containers with a name, or in a pod that has it, in whatever namespace.
func Name(name string) Key {
	sum := sha256.Sum256([]byte(name))
	return clipped("n" + string(sum[:]))
}

// Severity finds the indicators of a severity.
func Severity(severity string) Key { return Key(fitted("s"+severity, keySize-8)) }

// indicatorKey sorts those of one severity by time.
func indicatorKey(severity string, at time.Time) Key {
	return Key(binary.BigEndian.AppendUint64([]byte(Severity(severity)), uint64(max(at.UnixMicro(), 0))))
}

// fitted cuts or pads a text to a size.
func fitted(text string, size int) []byte {
	field := make([]byte, size)
	copy(field, text)
	return field
}

// summary is the part of an entry that keys are made of.
type summary struct {
	Time      time.Time         `json:"time"`
	Event     record.Event      `json:"event"`
	Container *record.Container `json:"container"`
	Indicator *record.Indicator `json:"indicator"`
}

func keysOf(line []byte) (keys []Key) {
	var entry summary
	if json.Unmarshal(line, &entry) != nil || entry.Event == "" {
		return []Key{damagedKey}
	}
	if entry.Indicator != nil {
		keys = append(keys, indicatorKey(entry.Indicator.Severity, entry.Time))
	}
	c := entry.Container
	if c == nil {
		return keys
	}
	keys = append(keys, ID(c.ID))
	if _, pod, isInPod := strings.Cut(c.Pod, "/"); isInPod {
		keys = append(keys, Name(pod))
	} else if c.Name != "" {
		keys = append(keys, Name(c.Name))
	}
	return keys
}

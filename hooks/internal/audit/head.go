package audit

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"
)

// Head is the newest entry of a log.
type Head struct {
	Sequence uint64
	Hash     string
}

func (h Head) String() string { return fmt.Sprintf("%d:%s", h.Sequence, h.Hash) }

// ParseHead reads what [Head.String] writes.
func ParseHead(text string) (Head, error) {
	number, hash, _ := strings.Cut(text, ":")
	sequence, numberErr := strconv.ParseUint(number, 10, 64)
	sum, hashErr := hex.DecodeString(hash)
	if numberErr != nil || hashErr != nil || sequence == 0 || len(sum) != sha256.Size {
		return Head{}, fmt.Errorf("%.100q is not a head: an entry's number, a colon, and its hash of 64 digits", text)
	}
	return Head{sequence, hex.EncodeToString(sum)}, nil
}

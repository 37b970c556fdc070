package files

import (
	"hardened/sandbox/internal/errkind"
	"strconv"
)

// ParseMode takes one in octal. It returns nil for no text.
func ParseMode(text string) (*uint32, error) {
	if text == "" {
		return nil, nil
	}
	mode, err := strconv.ParseUint(text, 8, 32)
	if err != nil || mode > maxMode {
		return nil, errkind.Invalid.Errorf("the mode must be in octal, from 0 to 7777, and not %.32q", text)
	}
	return new(uint32(mode)), nil
}
